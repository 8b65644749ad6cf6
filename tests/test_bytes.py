"""Bytes moved, against figures worked out from the rules and against the sizes of PyTorch's own results."""

import json

import torch
from conftest import load, placed, point_inputs, recanon, region, write_model

# x is 320 bytes, v is 96 and i is 24.
PARAMS = ["x", "v", "i"]
INPUTS = ["torch.randn(10, 8)", "torch.randn(3, 8)", "torch.randint(0, 8, [3], dtype=torch.int64)"]
CASES = {
    "return aten.exp.default(x)": 320 + 320,
    "y = aten.exp.default(x); return aten.sum.default(y)": 320 + 4,
    "y = aten.select.int(x, 0, 1); return aten.add.Tensor(y, v)": 32 + 96 + 96,
    "a = aten.slice.Tensor(x, 0, 0, 2); b = aten.select.int(x, 0, 5); return aten.mul.Tensor(a, b)": 64 + 64,
    "y = aten.expand.default(v, [5, 3, 8]); return aten.neg.default(y)": 96 + 480,
    "return aten.embedding.default(x, i)": 96 + 24 + 96,
    "a = aten.index.Tensor(x, [i]); b = aten.index_select.default(x, 1, i); return (a, b)": 216 + 24 + 216,
    "a = aten.index.Tensor(x, [i]); b = aten.sum.default(x); return (a, b)": 320 + 24 + 100,
    "return aten.index_put.default(x, [i], v)": 320 + 24 + 96 + 96,
    "y = aten.index_put.default(x, [i], v); return aten.neg.default(y)": 320 + 24 + 96 + 320,
    "j = aten.view.default(i, [1, 3]); return aten.scatter.value(x, 1, j, 1.0)": 320 + 24 + 12,
    "y = aten.neg.default(v); z = aten.t.default(y); return (y, z, y, x)": 96 + 96,
    "y = aten.neg.default(v); z = aten.select.int(y, 0, 1); return (y, z)": 96 + 96 + 32,
    "r = aten.var_mean.correction(x, [1]); a = r[0]; b = r[1]; return (a, b)": 320 + 40 + 40,
    "y = aten.t.default(v); return aten.reshape.default(y, [24])": 96 + 96,
    "y = aten.neg.default(v); return aten.copy_.default(v, y)": 96 + 96,
    "return aten.nonzero.default(x)": None,
}


def bytes_by_point(corpus):
    rows = json.loads(recanon("top", "--corpus", corpus, "--limit", 0, "--json"))["points"]
    return {(row["dir"], row["point"]): row["bytes"] for row in rows}


def test_each_rule(tmp_path):
    write_model(tmp_path / "in/m", [region(PARAMS, body.split("; "), INPUTS) for body in CASES])
    recanon("canonicalize", "--aten-dir", tmp_path / "in", "--out-dir", tmp_path / "repros")
    counted = bytes_by_point(tmp_path / "repros")
    found = [counted.get((repro.parent.name, point)) for _, _, repro, point in placed(tmp_path / "repros")]
    assert dict(zip(CASES, found, strict=True)) == CASES


def test_dense_points_move_their_inputs_and_outputs(sample, harness):
    counted, compared = bytes_by_point(sample), 0
    special = [
        "slice",
        "select",
        "index",
        "embedding",
        "gather",
        "scatter",
        "as_strided",
        "copy_",
        "inductor_",
    ]
    for repro, point in {(repro, point) for _, _, repro, point in placed(sample)}:
        forward = repro.read_text().split("def forward")[1].split("\ndef ")[0]
        if any(word in forward for word in [*special, "cuda"]):
            continue
        inputs = point_inputs(harness, repro, point)
        outputs = torch.utils._pytree.tree_leaves(load(repro).Repro()(*inputs))
        written = {(tensor.data_ptr(), tensor.nbytes) for tensor in outputs}
        expected = sum(t.nbytes for t in inputs if torch.is_tensor(t)) + sum(size for _, size in written)
        assert counted[repro.parent.name, point] == expected, repro
        compared += 1
    assert compared > 10
