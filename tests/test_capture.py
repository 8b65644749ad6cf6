"""The hook and the Python package, on programs that Inductor really compiles."""

import collections
import importlib.util
import json
import os
import subprocess
import sys

import pytest
import recanon
import torch
from conftest import RECANON, ROOT
from conftest import recanon as run_recanon

PROGRAM = """
import subprocess, sys, torch

seen = []
torch._inductor.config.post_grad_custom_pre_pass = lambda graph: seen.append(graph)


@torch.compile(dynamic=True)
def f(low, high, ids):
    x = (low * high * torch.tensor([2.0, 3.0, 4.0])).sum(1)
    torch._dynamo.graph_break()
    return x.cos() + (ids // 2).sum()


table = torch.ones(6, 6)
print(f(table[:, :3], table[:, 3:], torch.tensor([-3, 41])).sum().item(), len(seen), flush=True)
sys.exit(7)
"""

BLOCKS = """
import os, sys
import recanon

assert "torch" not in sys.modules
# virtualenv and uv put a finder of this name here.
sys.meta_path.insert(0, type("_Finder", (), {"find_spec": lambda *arguments: None})())


def save(*operators):
    for number, operator in enumerate(operators):
        with open(f"{os.environ['RECANON_GRAPH_DIR']}/full_graph_{number}.py", "w") as file:
            print("class GraphModule(torch.nn.Module):", file=file)
            print('    def forward(self, x: "f32[4][1]cpu"):', file=file)
            print(f'        y: "f32[4][1]cpu" = torch.ops.aten.{operator}.default(x)', file=file)
            print("        return (y,)", file=file)


with recanon.capture():
    save("sin")
with recanon.capture():
    save("cos")
with recanon.capture(model="named"):
    save("exp", "neg")
with recanon.capture(model="named"):
    save("exp")
    raise MemoryError
"""


def operators(folder):
    """How often a captured model runs each operator in a region."""
    counts = collections.Counter()
    for region in json.loads((folder / "index.json").read_text())["captured"]:
        for name in set(region["origin_ops"]):
            counts[name.split(".")[1] if "." in name else name] += region["occurrences"]
    return counts


def python(*arguments, cwd, **variables):
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "python"), **variables}
    return subprocess.run(
        [sys.executable, *arguments], cwd=cwd, env=environment, capture_output=True, text=True
    )


def captures_of(program, folder, **variables):
    run = python(ROOT / "tests/capture_programs.py", program, cwd=folder, **variables)
    assert run.returncode == 0, run.stderr
    return folder / "captures"


@pytest.fixture(scope="module")
def graphs(tmp_path_factory):
    return captures_of("graphs", tmp_path_factory.mktemp("graphs"))


@pytest.fixture(scope="module")
def cached(tmp_path_factory):
    forced = {"TORCHINDUCTOR_FX_GRAPH_CACHE": "1", "TORCHINDUCTOR_AUTOGRAD_CACHE": "1"}
    return captures_of("caches", tmp_path_factory.mktemp("caches"), RANK="0", **forced)


def needs(module, name):
    return pytest.mark.skipif(
        not hasattr(importlib.import_module(module), name), reason=f"needs {module}.{name}"
    )


def test_an_unchanged_program_is_captured_whole(tmp_path):
    (tmp_path / "train.py").write_text(PROGRAM)
    # The shell makes it a child process.
    command = [RECANON, "capture", "--model", "net", "--", "sh", "-c", f"{sys.executable} train.py; exit $?"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    total, passes = run.stdout.split()
    assert (run.returncode, passes) == (7, "2"), run.stderr
    assert float(total) == pytest.approx(6 * (torch.tensor(9.0).cos().item() + 18))

    folder = tmp_path / "captures/net"
    first, second = (json.loads((folder / f"full_graph_00{n}.meta.json").read_text()) for n in (0, 1))
    assert 6 in [symbol["hint"] for symbol in first["symbols"].values()] and first["guards"]
    assert len(first["storage_groups"]) == 1
    if importlib.util.find_spec("torch._inductor.fx_passes.fusion_regions"):
        assert "aten.cos.default" in second["node_accounting"]["ops"]["fusible"]
    assert "File: train.py:" in (folder / "full_graph_000.py").read_text()
    inputs = json.dumps([it["inputs"] for it in json.loads((folder / "index.json").read_text())["captured"]])
    for expected in ['"off": 3', '"alias": 0', '"data": [2.0, 3.0, 4.0]', '["index", -3, 42]']:
        assert expected in inputs
    run_recanon("check", "--corpus", tmp_path / "repros")


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("nested", {"sin": 6}),
        ("cond", {"sin": 1, "cos": 1}),
        ("while_loop", {"erf": 1}),
        ("scan", {"erf": 8}),
        ("effect", {"sin": 1, "_make_token": 0}),
        ("jagged", {"sin": 1}),
        ("flex", {"cos": 1, "tanh": 0}),
        ("associative_scan", {"exp": 1, "mul": 0}),
        ("ahead_of_time", {"embedding": 1, "rsqrt": 1}),
        pytest.param("lite", {"sin": 1}, marks=needs("torch._inductor.config", "use_post_grad_passes")),
        pytest.param(
            "passes",
            {"cos": 1, "sin": 0},
            marks=needs("torch._inductor.custom_graph_pass", "get_custom_graph_passes"),
        ),
    ],
)
def test_a_kernel_counts_as_often_as_it_runs(graphs, model, expected):
    counts = operators(graphs / model)
    assert {name: counts[name] for name in expected} == expected


def test_an_exported_model_has_the_ranges_of_its_examples_and_not_its_weights(graphs):
    sidecar = json.loads((graphs / "ahead_of_time/full_graph_000.meta.json").read_text())
    assert sidecar["inputs"][0][2]["x"] == {"observed": {"min": 3, "max": 17}}
    assert [("data" in options) for _, _, options in sidecar["tensor_attrs"].values()] == [False] * 3


@pytest.mark.parametrize(
    "model",
    [
        "artifacts",
        "warm",
        "standalone",
        "subprocess",
        pytest.param("aot_compile", marks=needs("torch.compiler", "load_compiled_function")),
        pytest.param("precompiled", marks=needs("torch._dynamo.config", "caching_precompile")),
    ],
)
def test_no_cache_hides_a_graph(cached, model):
    (graph,) = (cached / model).glob("full_graph_*.py")
    assert "aten.mm.default" in graph.read_text()


def test_a_graph_for_a_subprocess_has_its_ranges_and_its_rank(cached):
    sidecar = json.loads((cached / "subprocess/full_graph_000.meta.json").read_text())
    assert sidecar["inputs"][0][2]["x"] == {"observed": {"min": 2, "max": 7}}
    assert sidecar["source"]["rank"] == "0"


def test_blocks_do_not_replace_each_other_nor_does_one_that_fails(tmp_path):
    (tmp_path / "train.py").write_text(BLOCKS)
    for _ in range(2):
        assert "MemoryError" in python("train.py", cwd=tmp_path).stderr
    found = {folder.name: set(operators(folder)) for folder in (tmp_path / "captures").iterdir()}
    assert found == {"train": {"sin"}, "train-2": {"cos"}, "named": {"exp", "neg"}}
    points = [point for pattern in recanon.load(tmp_path / "repros") for point in pattern.points]
    assert sorted(model for point in points for model in point.models) == [
        "named",
        "named",
        "train",
        "train-2",
    ]


def test_the_package_finds_a_point_and_runs_it(sample):
    (found,) = recanon.load(sample).find("rmsnorm", model="*llama")
    point, state = found.pattern.points[0], torch.get_rng_state()
    x, weight = sorted(point.tensors("cpu"), key=torch.numel, reverse=True)
    assert torch.equal(state, torch.get_rng_state())
    result = point.module("cpu")(*point.tensors("cpu"))
    expected = torch.nn.functional.rms_norm(x, weight.shape, weight, 1e-6)
    result = result[0] if isinstance(result, tuple) else result
    torch.testing.assert_close(result.view(x.shape), expected, atol=0.05, rtol=0.05)
    with pytest.raises(recanon.RecanonError, match="did you mean `exp`"):
        recanon.load(sample).find("epx(_)")


@pytest.mark.skipif(not torch.__version__.startswith("2.11."), reason="the list is that of PyTorch 2.11")
def test_the_list_of_fusible_operators_is_pytorchs():
    folder = ROOT / "crates/corpora/partition"
    script = "from generate_fusible import fusible; print(fusible(), end='')"
    listed = subprocess.check_output([sys.executable, "-B", "-c", script], cwd=folder, text=True)
    assert listed == (folder / "src/fusible.txt").read_text()
