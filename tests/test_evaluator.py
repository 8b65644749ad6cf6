"""Inputs that are read without running them have the layouts and values that running them gives."""

import json
import random

import torch
from conftest import load, placed, point_inputs, recanon, region, write_model

FACTORIES = [
    "torch.randn(2, 3, 4)",
    "torch.rand(size=(4, 6), dtype=torch.half) * 2 - 1",
    "torch.arange(24).view(2, 3, 2, 2)",
    "torch.arange(1, 13, 0.5)",
    "torch.tensor([[1, 2, 3], [4, 5, 6]])",
    "torch.randint(high=9, size=[6, 1, 2])",
    "torch.full([2, 2 * 2], 1.5)",
    "torch.ones(*(2, 4), **dict(dtype=torch.bool))",
    "torch.empty(2, 4, 3, 2, memory_format=torch.channels_last).normal_(1, 2)",
    "torch.zeros_like(torch.empty_strided((4, 3), (1, 8)), dtype=torch.int32)",
    "torch.eye(3, 4, dtype=int).mul(2)",
    "torch.linspace(0, 1, 9).view(3, 3).div(2)",
    "torch.ones(1).half().new_full((2, 3), 4)",
    "torch.randperm(12).reshape(3, 4)",
]
STEPS = [
    *[
        ".t()",
        ".unsqueeze(0).unsqueeze(2).mT",
        ".transpose(0, -1)",
        ".permute(2, 0, 1)",
        ".reshape(-1, 2)",
        ".view(2, -1)",
        ".flatten(1)",
    ],
    *[
        ".unsqueeze(dim=1)",
        ".squeeze()",
        ".squeeze(0)",
        "[None].expand(3, -1, -1)",
        ".narrow(-1, 1, 1)",
        "[1:]",
    ],
    *[
        "[..., ::2]",
        "[:, None, -1]",
        ".select(0, 1)",
        ".chunk(2, -1)[1]",
        ".split([1, 1])[1]",
        ".unbind()[-1]",
    ],
    *[
        ".contiguous()",
        ".clone()",
        ".double()",
        ".to(torch.int16)",
        ".to('cpu', torch.bfloat16)",
        ".detach()",
    ],
    *[
        ".as_strided([2, 2], [1, 2], 1)",
        ".diagonal()",
        ".unfold(0, 2, 1)",
        ".to(memory_format=torch.channels_last)",
    ],
]


def layout(tensor):
    strides = [s for s, n in zip(tensor.stride(), tensor.shape, strict=True) if n > 1]
    return tensor.dtype, tensor.shape, (strides, tensor.storage_offset()) if tensor.numel() else None


def read(tmp_path, harness, texts):
    """The inputs that the corpus makes for each region, and its point."""
    write_model(tmp_path / "in/m", texts)
    recanon("canonicalize", "--aten-dir", tmp_path / "in", "--out-dir", tmp_path / "out")
    for _, _, repro, point in placed(tmp_path / "out"):
        points = json.loads(repro.with_name("shapes.json").read_text())["points"]
        yield point_inputs(harness, repro, point), next(p for p in points if p["shape_hash"] == point)


def test_chains_of_views_and_casts(tmp_path, harness):
    rng, cases = random.Random(1), {}
    while len(cases) < 600:
        code = f"({rng.choice(FACTORIES)})" + "".join(rng.choices(STEPS, k=rng.randint(0, 3)))
        try:
            cases[code] = eval(code)
        except (RuntimeError, IndexError):
            continue
    texts = [region(["x"], ["return aten.clone.default(x)"], [code]) for code in cases]
    for (code, expected), ((made,), _) in zip(cases.items(), read(tmp_path, harness, texts), strict=True):
        assert layout(made) == layout(expected), code
        # What a copy holds in another order is known only as far as its own elements go.
        if not any(word in code for word in ("rand", "normal_", "as_strided")):
            assert torch.equal(made, expected), code


def test_views_of_one_buffer_are_an_alias_group(tmp_path, harness):
    text = region(["q", "k", "v"], ["return (q, k, v)"], ["*qkv.split(4, 1)[:2]", "qkv[:, 8:].clone()"])
    text = text.replace("    return [", "    qkv = torch.randn(3, 12).half()\n    return [")
    (((q, k, v), point),) = read(tmp_path, harness, [text])
    assert point["alias_group_nbytes"] == [72]
    assert k.data_ptr() - q.data_ptr() == 8
    assert v.untyped_storage().data_ptr() != q.untyped_storage().data_ptr()


def test_the_runnable_script_that_pytorch_writes_gives_a_repro_that_runs(tmp_path, harness):
    from torch._dynamo.repro.after_aot import save_graph_repro
    from torch.fx.experimental.proxy_tensor import make_fx

    def model(x, left, right, ids):
        scaled = x * torch.tensor([1.0, 2.0, 3.0]) / x.shape[0]
        return (scaled.reshape(-1)[ids] + left.sum() * right.mean(),)

    shared = torch.randn(6, 4).half()
    inputs = [torch.randn(3, 5).t(), shared[:3], shared[3:].t(), torch.tensor([0, 1])]
    (tmp_path / "in/m").mkdir(parents=True)
    with open(tmp_path / "in/m/fx_graph_runnable_0.txt", "w") as file:
        save_graph_repro(file, make_fx(model)(*inputs), inputs, "inductor")
    recanon("canonicalize", "--aten-dir", tmp_path / "in", "--out-dir", tmp_path / "out")
    recanon("check", "--corpus", tmp_path / "out")

    ((_, _, repro, point),) = placed(tmp_path / "out")
    made = point_inputs(harness, repro, point)
    assert [layout(tensor) for tensor in made] == [layout(tensor) for tensor in [*inputs, torch.empty(3)]]
    assert load(repro).Repro()(*made)[0].shape == (2,)
