"""`recanon bench` on the CPU, with real workers. Each run starts PyTorch anew, so a test asks much of one."""

import json
import os
import subprocess
import sys

import pytest
import torch
from conftest import RECANON, ROOT, needs_gpu, placed, recanon, region, write_model
from recanon._bench.backends import inductor_options
from recanon._bench.worker import failure
from safetensors.torch import load_file

X = "torch.randn(64, 32, device='cuda')"

# Inductor's cache keys do not cover a change to its own lowerings.
WRONG_LOWERING = """
import torch
from torch._inductor.lowering import lowerings

lowerings[torch.ops.aten.mul.Tensor] = lowerings[torch.ops.aten.add.Tensor]
"""


def unary(op):
    return region(["x"], [f"y = aten.{op}.default(x)", "return (y,)"], [X])


def faulty(kind):
    lines = [f"y = torch.ops.planted.fault.default(x, '{kind}')", "return (y,)"]
    return "import planted\n" + region(["x"], lines, [X])


def corpus_of(folder, **models):
    for name, regions in models.items():
        write_model(folder / "captures" / name, regions if isinstance(regions, list) else [regions])
    recanon("canonicalize", "--aten-dir", folder / "captures", "--out-dir", folder / "repros")
    return folder / "repros"


def bench(corpus, out, *flags, device="cpu", status=0, **environment):
    command = [
        RECANON,
        "bench",
        "--corpus",
        corpus,
        "-o",
        out,
        "--device",
        device,
        "--python",
        sys.executable,
    ]
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "tests"), "RAY_ADDRESS": "", **environment}
    run = subprocess.run(
        [*command, "--all-shapes", *map(str, flags)], capture_output=True, text=True, env=environment
    )
    assert run.returncode == status, run.stderr
    return run.stderr


def by_model(corpus, out):
    """Each model's result or failure. A model here has one point."""
    sweep, found = json.loads(out.read_text()), {}
    for model, _, repro, point in placed(corpus):
        end = f"/{repro.parent.name}/repro.py"
        timed = [it for key in sweep if key.endswith(end) for it in sweep[key].values()]
        failures = [it for key, it in sweep.get("__failures__", {}).items() if f"{end}::SHAPE::" in key]
        for result in timed + failures:
            if result["point"] == point:
                found[model] = result
    return found


def categories(corpus, out):
    return {model: result.get("category") for model, result in by_model(corpus, out).items()}


def test_inductor_is_verified_compared_and_reported(tmp_path):
    def scaled(factor):
        lines = [f"a = aten.mul.Tensor(x, {factor})", "b = aten.sum.dim_IntList(a, [1])", "return (b,)"]
        return region(["x"], lines, [X])

    # Eager makes a kernel for each operator, so one kernel shows that Inductor ran.
    corpus = corpus_of(tmp_path, half=scaled(0.5), twice=scaled(2.0), broken=faulty("error"))
    base, head = tmp_path / "base.json", tmp_path / "head.json"
    options = ["--inductor-config", "cpp.vec_isa_ok=False"]
    bench(corpus, base, "--verify", "--workers", 1, *options, status=1)
    results = by_model(corpus, base)
    assert results["broken"]["reason"] == "ValueError: planted"
    for result in (results["half"], results["twice"]):
        assert (result["n_kernels"], result["total_bytes"], result["verified"]) == (1, 64 * 33 * 4, True)
        assert 0 < result["min_us"] <= result["compiled_us"] and result["samples"] >= 15
        assert result["gap_default"] == pytest.approx(
            result["compiled_us"] / result["memcopy_sol_us"], rel=1e-3
        )
    sweep = json.loads(base.read_text())
    assert sweep["_metadata"]["machines"][0]["torch"] == torch.__version__
    assert sweep["__summary__"]["points"] == {"total": 3, "ok": 2, "failed": 1, "skipped": 0}
    assert "half" in recanon("top", "--corpus", corpus, "--timings", base)

    (tmp_path / "sitecustomize.py").write_text(WRONG_LOWERING)
    changed = {"PYTHONPATH": str(tmp_path), "TORCHINDUCTOR_FX_GRAPH_CACHE": "1"}
    bench(corpus, tmp_path / "changed.json", "--verify", "--model", "half", *options, status=1, **changed)
    assert categories(corpus, tmp_path / "changed.json") == {"half": "verification"}

    bench(corpus, head, "--backend", "eager", "--model", "half")
    assert list(by_model(corpus, head)) == ["half"]
    comparison = subprocess.run(
        [RECANON, "compare", base, head, "--corpus", corpus], capture_output=True, text=True
    )
    assert results["twice"]["point"] in comparison.stdout, comparison.stderr
    recanon("report", "--corpus", corpus, base, "-o", tmp_path / "report.html")
    assert results["half"]["point"] in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_each_fault_costs_one_point(tmp_path, device):
    kinds = ["illegal_address", "timeout", "out_of_memory", "crash", "error"]
    corpus = corpus_of(tmp_path, exp=unary("exp"), sin=unary("sin"), **{kind: faulty(kind) for kind in kinds})
    errors = bench(
        corpus,
        tmp_path / "sweep.json",
        "--backend",
        "eager",
        "--timeout",
        6,
        "--verify",
        device=device,
        status=1,
    )
    assert categories(corpus, tmp_path / "sweep.json") == {
        "exp": None,
        "sin": None,
        **{it: it for it in kinds},
    }
    assert len(errors.splitlines()) == len(kinds)


@needs_gpu
def test_a_broken_capture_costs_one_point(tmp_path):
    # The longer program is taken first.
    corpus = corpus_of(tmp_path, waits=faulty("synchronize"), random=unary("rand_like"))
    bench(corpus, tmp_path / "sweep.json", "--backend", "eager", "--workers", 1, device="cuda", status=1)
    results = by_model(corpus, tmp_path / "sweep.json")
    assert "CUDA graph forbids" in results["waits"]["reason"] and results["random"]["cuda_graph"]


@needs_gpu
def test_kernels_are_tuned_by_several_workers_at_once(tmp_path):
    rows = ["a = aten.exp.default(x)", "b = aten.sum.dim_IntList(a, [1])", "return (b,)"]
    product = region(
        ["x"], ["y = aten.permute.default(x, [1, 0])", "z = aten.mm.default(x, y)", "return (z,)"], [X]
    )
    corpus = corpus_of(tmp_path, rows=region(["x"], rows, [X]), product=product, plain=unary("sin"))
    flags = ["--tuned", "--verify", "--workers", 3, "--inductor-config", "max_autotune=True"]
    assert bench(corpus, tmp_path / "sweep.json", *flags, device="cuda") == ""
    for result in by_model(corpus, tmp_path / "sweep.json").values():
        assert 0 < result["coord_descent_us"] < 2 * result["compiled_us"] and result["gap_cd"] > 0


def test_an_interrupted_sweep_resumes(tmp_path):
    # The longest program is taken first.
    longest = region(["x"], ["y = aten.exp.default(x)", "z = aten.sin.default(y)", "return (z,)"], [X])
    corpus, out = corpus_of(tmp_path, first=longest, second=faulty("once")), tmp_path / "sweep.json"
    planted = {"PLANTED_MARKER": str(tmp_path / "marker"), "PLANTED_SIGNAL": "SIGINT"}
    assert "--resume" in bench(corpus, out, "--backend", "eager", "--workers", 1, status=1, **planted)
    before = by_model(corpus, out)
    assert set(before) == {"first"}

    assert "unfinished" in bench(corpus, out, "--backend", "eager", status=2)
    assert "seed 0, not 1" in bench(corpus, out, "--backend", "eager", "--resume", "--seed", 1, status=2)
    bench(corpus, out, "--backend", "eager", "--resume", **planted)
    after = by_model(corpus, out)
    assert set(after) == {"first", "second"} and before.items() <= after.items()


def test_ray_retries_a_task_that_is_killed(tmp_path):
    corpus = corpus_of(tmp_path, exp=unary("exp"), once=faulty("once"), crash=faulty("crash"))
    out, marker = tmp_path / "sweep.json", tmp_path / "marker"
    planted = {"PLANTED_MARKER": str(marker), "PLANTED_SIGNAL": "SIGKILL"}
    bench(corpus, out, "--backend", "eager", "--executor", "ray", status=1, **planted)
    assert marker.exists() and categories(corpus, out) == {"exp": None, "once": None, "crash": "crash"}
    assert "exp" in recanon("compare", out, out, "--corpus", corpus, status=0)
    recanon("report", "--corpus", corpus, out, "-o", tmp_path / "report.html")


# Stands in for `recanon bench-batch`. It dies after one report, and its retry has another order.
UNSTEADY_BATCH = """#!/bin/sh
cd "$(dirname "$0")" && read -r batch
if [ -e seen ]; then printf '{"job": %s}\\n' 0 1 2; exit; fi
echo '{"job": 1}'
for _ in $(seq 300); do [ -e seen ] || sleep 0.1; done
"""


def test_ray_holds_back_no_report_and_loses_none_in_a_retry(tmp_path):
    binary = tmp_path / "recanon"
    binary.write_text(UNSTEADY_BATCH)
    binary.chmod(0o755)
    request = {"binary": str(binary), "device": "cpu", "jobs": [{}] * 3}
    # As recanon starts it, on loopback.
    environment = {**os.environ, "RAY_ADDRESS": "", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    command, pipe = [sys.executable, ROOT / "python/recanon/_bench/cluster.py"], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=environment) as driver:
        print(json.dumps(request), file=driver.stdin, flush=True)
        assert json.loads(driver.stdout.readline()) == {"job": 1}
        (tmp_path / "seen").touch()
        assert sorted(driver.stdout) == ['{"job": 0}\n', '{"job": 2}\n']


ORACLES = {
    "right": """
import os
from oracle_harness import oracle_impl

@oracle_impl(hardware="B200", point="00000000", scale=9)
@oracle_impl(hardware="B200", point="{point}", scale=1)
def oracle_forward(inputs, scale):
    if not os.path.exists("{saved}"):
        torch.save([it.clone() for it in inputs], "{saved}")
    assert inputs[1].stride() == (1, 64)
    return scale * (inputs[0] + inputs[1]),
""",
    "wrong": "def oracle_forward(inputs):\n    y = inputs[0].exp()\n    y[-1, -1] += 1\n    return (y,)",
    "zeros": "def oracle_forward(inputs):\n    return (inputs[0] * 0,)",
    "nan": "def oracle_forward(inputs):\n    return (inputs[0] * torch.nan,)",
    "blank": "def oracle_forward(inputs):\n    return (torch.zeros(64, 32),)",
    "idle": "def oracle_forward(inputs):\n    return ()",
}


def test_oracles_get_our_inputs_and_are_verified(tmp_path):
    add = region(
        ["x", "y"], ["z = aten.add.Tensor(x, y)", "return (z,)"], [X, "torch.randn(32, 64).t().cuda()"]
    )
    zero = region(["x"], ["y = aten.zeros_like.default(x)", "return (y,)"], [X])
    update = region(["x"], ["y = aten.neg.default(x)", "z = aten.copy_.default(x, y)", "return ()"], [X])
    others = {"wrong": "exp", "zeros": "sin", "nan": "cos", "without": "tanh"}
    corpus = corpus_of(
        tmp_path, right=add, blank=zero, idle=update, **{k: unary(op) for k, op in others.items()}
    )
    saved = tmp_path / "seen.pt"
    for model, _, repro, point in placed(corpus):
        if model in ORACLES:
            repro.with_name("oracle.py").write_text(
                "import torch\n" + ORACLES[model].format(point=point, saved=saved)
            )
        if model == "right":
            recanon(
                "inputs",
                repro.parent,
                "--device",
                "cpu",
                "--seed",
                7,
                "--out",
                tmp_path / "inputs.safetensors",
            )
    bench(corpus, tmp_path / "sweep.json", "--backend", "oracle", "--verify", "--seed", 7, status=1)
    assert categories(corpus, tmp_path / "sweep.json") == {
        "right": None,
        **dict.fromkeys(["wrong", "zeros", "nan", "idle"], "verification"),
        "blank": "unverifiable",
        "without": "unsupported",
    }
    generated = load_file(tmp_path / "inputs.safetensors")
    for position, seen in enumerate(torch.load(saved)):
        assert torch.equal(seen, generated[f"arg{position}"])


def test_a_worker_that_cannot_start_ends_the_sweep(tmp_path):
    corpus, out = corpus_of(tmp_path, exp=unary("exp")), tmp_path / "sweep.json"
    assert "no option nonsense" in bench(corpus, out, "--inductor-config", "nonsense=1", status=2)
    assert not out.exists()


def test_an_option_takes_a_string_only_if_it_is_no_flag_or_number():
    written = {"max_autotune": "false", "cpp.threads": "4", "max_autotune_gemm_backends": "ATEN"}
    assert list(inductor_options(written).values()) == [False, 4, "ATEN"]
    for name in ["max_autotune", "cpp.threads"]:
        with pytest.raises(ValueError, match=f"{name} takes a value such as .*, not off"):
            inductor_options({name: "off"})


def test_the_reason_is_the_first_line_with_words():
    assert failure(RuntimeError("\n  no kernel\nat all"))["reason"] == "RuntimeError: no kernel"


def test_a_worker_that_cannot_start_ends_a_sweep_on_ray(tmp_path):
    corpus, out = corpus_of(tmp_path, exp=unary("exp")), tmp_path / "sweep.json"
    (tmp_path / "torch.py").write_text("raise ImportError('a broken PyTorch')")
    assert "a broken PyTorch" in bench(corpus, out, "--executor", "ray", status=2, PYTHONPATH=str(tmp_path))
    assert not out.exists()
