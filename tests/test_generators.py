"""With mended generators, eager PyTorch gives results that are finite and not all zeros."""

import re

import pytest
import torch
from conftest import RECANON, placed, recanon, region, write_model
from corpus_points import exported
from torch._dynamo.backends.common import aot_autograd
from torch.utils._pytree import tree_leaves

FLOATS = ["torch.randn(64, 8)"] * 2
# The lines of a graph of `x` and `y`, and inputs that spoil it.
SPOILED = {
    "entropy": (
        ["return aten.add.Tensor(aten.log.default(x), aten.log.default(aten.sub.Tensor(1, x)))"],
        FLOATS,
    ),
    "difference": (["return aten.sqrt.default(aten.sub.Tensor(x, y))"], FLOATS),
    "arcs": (["return (aten.acos.default(x), aten.acosh.default(y))"], FLOATS),
    "product": (["return aten.log.default(aten.mm.default(x, aten.t.default(y)))"], FLOATS),
    "exponential": (["return aten.exp.default(aten.mul.Tensor(x, 100))"], FLOATS),
    "slope": (
        [
            "low = aten.sub.Tensor(aten.clamp_max.default(y, 0), 1e-20)",
            "return aten.pow.Tensor_Scalar(aten.div.Tensor(x, low), 2)",
        ],
        FLOATS,
    ),
    "recorded_variance": (["return aten.rsqrt.default(y)"], [FLOATS[0], "torch.empty(64).uniform_(-1, 1)"]),
    "zero_divisor": (["return aten.div.Tensor(x, y)"], [FLOATS[0], "torch.zeros(64, 8)"]),
    "closed_mask": (
        ["return aten.mul.Tensor(x, y)"],
        [FLOATS[0], "torch.zeros(64, 8, dtype=torch.bool)"],
    ),
    "absent_token": (
        ["return aten.mul.Tensor(x, aten.eq.Scalar(y, 50256))"],
        [FLOATS[0], "torch.randint(0, 100, [64, 8])"],
    ),
    "ignored_labels": (
        ["return aten.div.Tensor(x, aten.sum.default(aten.ne.Scalar(y, -100)))"],
        [FLOATS[0], "torch.full([64], -100, dtype=torch.int64)"],
    ),
    "rare_count": (
        ["return aten.div.Tensor(x, aten.sum.dim_IntList(aten.eq.Scalar(y, 7), [0]))"],
        [FLOATS[0], "torch.randint(0, 100, [64, 8])"],
    ),
    "small_table": (
        [
            "mask = aten.unsqueeze.default(aten.lt.Scalar(y, 2), -1)",
            "zeros = aten.full.default([2, 8], 0.0)",
            "return aten._unsafe_masked_index_put_accumulate.default(zeros, mask, [y], x)",
        ],
        [FLOATS[0], "torch.randint(0, 30000, [64])"],
    ),
}
OPTIMIZERS = [
    (torch.optim.AdamW, {"amsgrad": True, "foreach": True}),
    (torch.optim.Adam, {"lr": torch.tensor(0.01), "foreach": False}),
    (torch.optim.RMSprop, {"centered": True, "foreach": True}),
    (torch.optim.NAdam, {"foreach": True}),
]


def results(module, is_in_place):
    names = {"__name__": "point"}
    exec(module, names)
    inputs = names["make_inputs"]()
    outputs = names["Repro"]()(*inputs)
    return inputs if is_in_place else tree_leaves(outputs)


def is_telling(tensors):
    return all(it.isfinite().all() and it.any() for it in tensors)


def assert_mended(tmp_path, text, is_in_place=False):
    torch.manual_seed(0)
    assert not is_telling(results(text, is_in_place))
    write_model(tmp_path / "captures/model", [text])
    corpus = tmp_path / "corpus"
    recanon("canonicalize", "--aten-dir", tmp_path / "captures", "--out-dir", corpus)
    [(_, _, repro, _)] = placed(corpus)
    assert is_telling(results(exported(RECANON, corpus, repro.parent.name), is_in_place))


@pytest.mark.parametrize("name", SPOILED)
def test_a_spoiled_point_is_mended(tmp_path, name):
    assert_mended(tmp_path, region(["x", "y"], *SPOILED[name]))


@pytest.mark.parametrize(("optimizer", "options"), OPTIMIZERS, ids=[it.__name__ for it, _ in OPTIMIZERS])
def test_the_step_of_an_optimizer_is_mended(tmp_path, optimizer, options):
    graphs = []

    def keep(module, inputs):
        graphs.append((module.code, [f"torch.randn({list(it.shape)})" for it in inputs]))
        return module

    weight = torch.nn.Parameter(torch.randn(64, 8))
    weight.grad = torch.randn(64, 8)
    torch._dynamo.reset()
    backend = aot_autograd(fw_compiler=keep, keep_inference_input_mutations=True)
    torch.compile(optimizer([weight], **options).step, backend=backend)()
    [(code, inputs)] = graphs
    signature, *lines = code.replace("torch.ops.aten.", "aten.").strip().splitlines()
    text = region(re.findall(r"arg\w+", signature), [line.strip() for line in lines], inputs)
    assert_mended(tmp_path, text, is_in_place=True)
