"""Bytes moved, against the sizes of PyTorch's own results."""

import json

import torch
from conftest import load, placed, point_inputs, recanon


def bytes_by_point(corpus):
    rows = json.loads(recanon("top", "--corpus", corpus, "--limit", 0, "--json"))["points"]
    return {(row["dir"], row["point"]): row["bytes"] for row in rows}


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
        storages = [tensor.untyped_storage() for tensor in [*inputs, *outputs] if torch.is_tensor(tensor)]
        expected = sum({storage.data_ptr(): storage.nbytes() for storage in storages}.values())
        assert counted[repro.parent.name, point] == expected, repro
        compared += 1
    assert compared > 10
