"""The hook and the Python package, on programs that Inductor really compiles."""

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

IN_CODE = """
import sys
import recanon

assert "torch" not in sys.modules
# virtualenv and uv put a finder of this name here.
sys.meta_path.insert(0, type("_Finder", (), {"find_spec": lambda *arguments: None})())


def run():
    import torch

    torch._dynamo.reset()
    torch.compile(lambda x: x.cos())(torch.ones(3))


with recanon.capture(model="first"):
    run()
run()
with recanon.capture(model="second"):
    run()
"""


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
    assert "aten.cos.default" in second["node_accounting"]["ops"]["fusible"]
    assert "File: train.py:" in (folder / "full_graph_000.py").read_text()
    inputs = json.dumps([it["inputs"] for it in json.loads((folder / "index.json").read_text())["captured"]])
    for expected in ['"off": 3', '"alias": 0', '"data": [2.0, 3.0, 4.0]', '["index", -3, 42]']:
        assert expected in inputs
    run_recanon("check", "--corpus", tmp_path / "repros")


def test_a_block_is_captured_though_the_cache_is_warm(tmp_path):
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "python")}
    subprocess.run([sys.executable, "-c", IN_CODE], cwd=tmp_path, env=environment, check=True)
    ((point,),) = (pattern.points for pattern in recanon.load(tmp_path / "repros"))
    assert point.models == {"first": 1, "second": 1}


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


def test_the_list_of_fusible_operators_is_pytorchs():
    folder = ROOT / "crates/partition"
    script = "from generate_fusible import fusible; print(fusible(), end='')"
    listed = subprocess.check_output([sys.executable, "-B", "-c", script], cwd=folder, text=True)
    assert listed == (folder / "src/fusible.txt").read_text()
