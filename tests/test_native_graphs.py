"""Whole graphs, compiled natively, against eager PyTorch. `RECANON_SEEDS=100:600` picks other random ones."""

import os

import pytest
import torch
from conftest import RECANON, ROOT, recanon, region
from corpus_points import exported, graph_and_inputs
from native_check import class_of, programs_for, run_guarded, target_called, verdicts
from random_graphs import random_graph
from recanon._native.runtime import Refused, graph_of
from test_bench import X, bench, by_model, corpus_of

SEEDS = range(*map(int, os.environ.get("RECANON_SEEDS", "0:12").split(":")))
# Of their 130 patterns, each takes half a second.
EVERY_CAPTURE = int(os.environ.get("RECANON_EVERY_CAPTURE", 3))
CAPTURES = ROOT.parent / "shared/data/output"


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_graph_matches_eager(seed, device):
    random_graph(seed).assert_matches_eager(device)


def check_patterns(corpus, device, every=1, **options):
    """The share that compiles and can be judged."""
    names = sorted(folder.name for folder in (corpus / "canonical").iterdir())[::every]
    wrong, shown = [], 0
    for name in names:
        source, inputs = graph_and_inputs(
            exported(RECANON, corpus, name, **options), "cuda" if device == "cuda" else "cpu"
        )
        try:
            (verdict,) = verdicts(source, inputs, device)
        except Refused:
            continue
        wrong += [f"{name}: {verdict.wrong}"] * bool(verdict.wrong)
        shown += not verdict.unjudged
    assert not wrong, "\n".join(wrong)
    return shown / len(names)


def test_the_sample_matches_eager(sample, device):
    assert check_patterns(sample, device) == 1


@pytest.mark.skipif(not CAPTURES.exists(), reason="the captures are kept beside the checkout")
def test_captured_models_match_eager_at_small_sizes(tmp_path):
    corpus = tmp_path / "repros"
    recanon(
        "canonicalize", "--aten-dir", CAPTURES / "captures", "--out-dir", corpus, "--group-by", "structure"
    )
    assert check_patterns(corpus, "cpu", EVERY_CAPTURE, elements=20_000) > 0.9


def test_bench_verifies_native_kernels(tmp_path):
    stored = [
        "total = aten.sum.dim_IntList(x, [1], True)",
        "z = aten.copy_.default(y, total)",
        "return (total,)",
    ]
    corpus = corpus_of(
        tmp_path,
        stored=region(["x", "y"], stored, [X, "torch.randn(64, 40, device='cuda')[:, 3:35]"]),
        refused=region(["x"], ["y = aten.kthvalue.default(x, 1)[0]", "return (y,)"], [X]),
    )
    place, sweep = "cuda" if torch.cuda.is_available() else "cpu", tmp_path / "sweep.json"
    bench(corpus, sweep, "--backend", "native", "--verify", "--workers", 1, device=place, status=1)
    results = by_model(corpus, sweep)
    assert results["stored"]["verified"] and results["stored"]["n_kernels"] >= 1
    assert results["refused"]["category"] == "unsupported" and "kthvalue" in results["refused"]["reason"]


def test_an_address_beyond_32_bits(device):
    # Only the pages that are touched take memory.
    place, step = "cuda" if device == "cuda" else "cpu", 2**31 + 8
    x = torch.empty(2 * step + 40, dtype=torch.uint8, device=place).as_strided([3, 40], [step, 1])
    x.copy_(torch.arange(120).view(3, 40))
    body = ["y = aten.add.Tensor(x, 1)", "z = aten.sum.dim_IntList(x, [1])", "return (y, z)"]
    (program,) = programs_for(class_of(region(["x"], body, [])), [x], device)
    y, z = run_guarded(program)
    assert torch.equal(y, x + 1) and torch.equal(z, x.sum(1))


def test_a_graph_tells_new_arguments_from_those_it_has_met():
    body = [
        "y = aten.mul.Tensor(aten.flip.default(x, [0]), n)",
        "z = aten.copy_.default(into, y)",
        "return (y,)",
    ]
    graph = graph_of(class_of(region(["x", "into", "n"], body, [])), target_called("cpu"))
    makers = [
        lambda whole: (whole[:16].view(4, 4), whole[16:32].view(4, 4), 2),
        lambda whole: (whole[:16].view(4, 4), whole[16:32].view(4, 4), 3),
        lambda whole: (whole[:16].view(4, 4).T, whole[16:32].view(4, 4), 2),
        lambda whole: (whole[1:17].view(4, 4), whole[20:36].view(4, 4), 2),
        lambda whole: (whole[:16].view(4, 4), whole[8:24].view(4, 4), 2),
        lambda whole: (whole[:16].view(4, 4).double(), whole[16:32].view(4, 4), 2),
        lambda whole: (whole[:12].view(3, 4), whole[16:28].view(3, 4), 2),
    ]
    for make in (it for other in makers for it in (makers[0], other)):
        ours, theirs = torch.arange(40.0), torch.arange(40.0)
        x, into, n = make(theirs)
        into.copy_(expected := x.flip(0) * n)
        torch.testing.assert_close((graph(make(ours))[0], ours), (expected, theirs))
