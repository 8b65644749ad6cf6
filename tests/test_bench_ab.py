"""`recanon ab` with real workers. `crates/cli/tests/cli/ab.rs` has what needs none."""

import json
import sys

import pytest
from conftest import needs_gpu, recanon, region, write_model

X = "torch.randn(256, 512, device='cuda')"
PASS = """
import torch
from torch._inductor import config

aten = torch.ops.aten

def rewrite(graph):
    for node in graph.nodes:
        if node.target is aten.neg.default:
            print("rewrote", node.name)
            node.target = aten.abs.default
        if node.target is aten.mul.Tensor:
            with graph.inserting_before(node):
                waste = node.args[0]
                for _ in range(24):
                    waste = graph.call_function(aten.atan.default, (waste,))
                size = graph.call_function(aten.abs.default, (waste,))
                zero = graph.call_function(aten.floor.default, (size,))
                node.args = (graph.call_function(aten.sub.Tensor, (node.args[0], zero)), node.args[1])

config.post_grad_custom_post_pass = rewrite
"""


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_a_pass_that_slows_one_point_spoils_another_and_leaves_a_third(tmp_path, device):
    calls = {"slowed": "mul.Tensor(x, 3)", "spoiled": "neg.default(x)", "left": "sin.default(x)"}
    for model, call in calls.items():
        write_model(tmp_path / "captures" / model, [region(["x"], [f"y = aten.{call}", "return (y,)"], [X])])
    recanon("canonicalize", "--aten-dir", tmp_path / "captures", "--out-dir", tmp_path / "repros")
    (tmp_path / "pass.py").write_text(PASS)
    flags = ["--corpus", tmp_path / "repros", "-o", tmp_path / "ab", "--python", sys.executable]
    said = recanon("ab", *flags, "--device", device, "--head-setup", tmp_path / "pass.py", "--json", status=1)
    points = {it["models"][0]: it for it in json.loads(said)["points"]}

    assert {model: (it["code"], it["change"], it["numerics"]) for model, it in points.items()} == {
        "slowed": ("changed", "slower", "same"),
        "spoiled": ("changed", "broken", "wrong"),
        "left": ("same", "same", "same"),
    }
    assert points["slowed"]["head"]["peak_bytes"] == 256 * 512 * 4
    assert "abs" in points["spoiled"]["diff"] and not points["spoiled"]["causes"]
    assert "rewrote neg" in (tmp_path / "ab/head.log").read_text()
