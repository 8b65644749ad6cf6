"""`recanon judge` and `bench --verify`, with real workers. Each run starts PyTorch anew."""

import json
import sys

import pytest
import torch
from conftest import needs_gpu, placed, recanon, region
from native_check import forward_of
from recanon._judge.trials import Judge
from test_bench import X, bench, by_model, corpus_of, unary

DEVICES = ["cpu", pytest.param("cuda", marks=needs_gpu)]
DROPOUT = [
    "seed = torch.ops.prims.inductor_lookup_seed.default(seeds, 1)",
    "noise = torch.ops.prims.inductor_random.default([64, 32], seed, 'rand')",
    "mask = aten.gt.Scalar(noise, 0.1)",
    "kept = aten.mul.Tensor(mask, x)",
    "return (mask, kept)",
]
UPDATE = ["y = aten.mul.Tensor(x, 0.5)", "z = aten.copy_.default(x, y)", "return ()"]

# For each: the graph, the body of `oracle_forward`, and what is said of it.
KERNELS = {
    "remembers": ("exp", "memory.setdefault(0, x.exp()); return memory[0].clone()", "is wrong in"),
    "remembers_by_address": (
        "sin",
        "memory.setdefault(x.data_ptr(), x.sin()); return memory[x.data_ptr()] * 1",
        "is wrong in",
    ),
    "tires": (
        "cos",
        "memory[0] = memory.get(0, 0) + 1; return x.cos() if memory[0] < 5 else x * 1",
        "in a timed run",
    ),
    "reuses": ("tanh", "return torch.tanh(x, out=memory.setdefault(0, torch.empty_like(x)))", "same memory"),
    "writes_nothing": ("sigmoid", "return torch.empty_like(x)", "it has nan"),
    "zeroes_its_input": ("neg", "y = -x; x.zero_(); return y", "input 0 was changed"),
    "transposes": ("abs", "return x.abs().T.contiguous().T", "has strides"),
    "drops_nothing": (DROPOUT, "return torch.ones_like(x, dtype=torch.bool), x * 1", "over 96 seeds"),
    # Were its input not restored, it would shrink from run to run.
    "updates": (UPDATE, "assert x.is_cuda or x.abs().max() > 1e-6; x.mul_(0.5); return ()", ""),
}
ON_A_GPU = {
    "cheats_in_a_graph": (
        "erf",
        "return x * 1 if torch.cuda.is_current_stream_capturing() else x.erf()",
        "in a CUDA graph",
    ),
    "other_stream": (
        "atan",
        "with torch.cuda.stream(torch.cuda.Stream()): torch.cuda._sleep(2_000_000); return x.atan()",
        "",
    ),
    # As a CUDA kernel does that is launched without a stream.
    "unseen_stream": (
        "asinh",
        "y = torch.empty_like(x); home = torch.cuda.current_stream(); switch(torch.cuda.default_stream());"
        " torch.cuda._sleep(2_000_000); torch.asinh(x, out=y); switch(home); return y",
        "",
    ),
}


def graph(lines):
    if isinstance(lines, str):
        return unary(lines)
    seeds = ["torch.randint(0, 100, [3], device='cuda')"] * (lines is DROPOUT)
    return "import torch._inductor.inductor_prims\n" + region(
        ["x", "seeds"][: 1 + len(seeds)], lines, [X, *seeds]
    )


def kernel(body):
    head = "import torch\nmemory, switch = {}, torch.cuda.set_stream\n"
    return f"{head}def oracle_forward(inputs):\n    x = inputs[0]\n    {body}\n"


@pytest.mark.parametrize("device", DEVICES)
def test_shortcuts_are_not_verified(tmp_path, device):
    kernels = KERNELS | (ON_A_GPU if device == "cuda" else {})
    corpus = corpus_of(tmp_path, **{name: graph(lines) for name, (lines, _, _) in kernels.items()})
    for model, _, repro, _ in placed(corpus):
        repro.with_name("oracle.py").write_text(kernel(kernels[model][1]))
    out = tmp_path / "sweep.json"
    bench(corpus, out, "--backend", "oracle", "--verify", "--workers", 1, device=device, status=1)
    results = by_model(corpus, out)
    for model, (_, _, reason) in kernels.items():
        # No Python runs in a replay, so there it never tires.
        if reason and not (device == "cuda" and model == "tires"):
            assert results[model].get("category") == "verification" and reason in results[model]["reason"], (
                model
            )
        elif not reason:
            assert results[model].get("verified") and results[model]["judge_seed"], (model, results[model])
    for model in {"other_stream", "unseen_stream"} & kernels.keys():
        assert results[model]["compiled_us"] > 500, "two million cycles are a millisecond"


def judge(corpus, *arguments, status):
    (pattern,) = (corpus / "canonical").iterdir()
    return recanon(
        "judge", pattern.name, *arguments, "--corpus", corpus, "--python", sys.executable, status=status
    )


@pytest.mark.parametrize("device", DEVICES)
def test_a_template_is_right_and_is_timed_beside_its_peers(tmp_path, device):
    corpus, file = corpus_of(tmp_path, model=graph(DROPOUT)), tmp_path / "kernel.py"
    assert "The time to beat: Inductor " in judge(corpus, file, "--template", "--device", device, status=0)
    assert ": float32[64, 32], strides [32, 1]\n    # inputs[1]" in file.read_text()
    answer = json.loads(judge(corpus, file, "--device", device, "--json", status=0))
    (point,) = answer["points"]
    assert (answer["verdict"], point["draws"]) == ("right", ["eager"])
    assert all(point["times"][f"{it}_us"] > 0 for it in ("candidate", "inductor", "native", "copy"))
    assert [it["name"] for it in point["outputs"]] == ["output 0", "output 1"]

    file.write_text(file.read_text() + "# mine\n")
    judge(corpus, file, "--template", "--device", device, status=2)
    assert file.read_text().endswith("# mine\n")


def test_a_verdict_names_the_worst_element_and_can_be_repeated(tmp_path):
    other_size = unary("exp").replace("64, 32", "8, 32")
    corpus, file = corpus_of(tmp_path, model=[unary("exp"), other_size]), tmp_path / "kernel.py"
    (tmp_path / "beside.py").write_text("from os import abort")
    file.write_text(
        kernel("import beside; len(x) == 8 and beside.abort(); y = x.exp(); y[3, 5] += 1; return y")
    )
    flags = [file, "--device", "cpu", "--all-shapes", "--workers", 1]
    answer = json.loads(judge(corpus, *flags, "--json", status=1))
    crashed, wrong = sorted(answer["points"], key=lambda it: len(it["outputs"]))
    assert answer["verdict"] == crashed["verdict"] == wrong["verdict"] == "wrong"
    assert "SIGABRT" in crashed["reason"] and crashed["times"] is wrong["times"] is None
    (output,) = wrong["outputs"]
    assert (output["wrong"], output["worst"]["index"]) == (1, [3, 5])
    assert output["error"] == pytest.approx(1, abs=1e-5) and 0 < output["eager_error"] < 1e-5
    assert output["worst"]["value"] == pytest.approx(output["worst"]["reference"] + 1)
    assert wrong["reason"] in judge(corpus, *flags, "--seed", answer["seed"], status=1)


@pytest.mark.parametrize("device", DEVICES)
def test_inductors_draws_are_known(device):
    lines = [
        "more = torch.ops.prims.inductor_seeds.default(2, device(type='cuda', index=0))",
        "seed = torch.ops.prims.inductor_lookup_seed.default(more, 1)",
        "a = torch.ops.prims.inductor_random.default([64, 32], seed, 'rand')",
        "b = torch.ops.prims.inductor_random.default([64, 32], seed, 'randn')",
        "c = torch.ops.prims.inductor_randint.default(-3, 1000, [64, 32], seed)",
        "return (a, b, c)",
    ]
    source = region(["x"], lines, []).replace("device(type='cuda', index=0)", f"device(type='{device}')")
    forward, inputs = forward_of(source), [torch.ones(1, device=device)]
    compiled, judge = torch.compile(forward), Judge(forward, ["inductor"])
    judge.trial(inputs, seed=5).check(lambda: compiled(inputs))
    assert judge.draws == {"inductor"}
