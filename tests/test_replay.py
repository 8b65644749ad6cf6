"""Replays what Triton has compiled, on a GPU."""

import json
import os
import subprocess

import pytest
import torch
from conftest import RECANON
from safetensors.torch import load_file

triton = pytest.importorskip("triton")
tl = triton.language
pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
SIZE = 128


@triton.jit
def square(a, out, N: tl.constexpr):
    i = tl.arange(0, N)[:, None] * N + tl.arange(0, N)[None, :]
    tile = tl.load(a + i)
    tl.store(out + i, tl.dot(tile, tile, input_precision="ieee"))


def write_trace(path, compiled):
    metadata = compiled.metadata._asdict() | {"target": None, "src_constants": {"(2,)": SIZE}}
    stages = {f"square.{stage}": compiled.asm[stage] for stage in ("ttir", "ptx")}
    tensor = {"type": "tensor", "dtype": "torch.float16", "shape": [SIZE, SIZE]}
    arguments = {"a": tensor, "out": tensor | {"dtype": "torch.float32"}, "N": {"type": "int", "value": SIZE}}
    events = [
        {"event_type": "compilation", "payload": {"metadata": metadata, "file_content": stages}},
        {"event_type": "launch", "name": "square", "grid": [1], "extracted_args": arguments},
    ]
    path.write_text("".join(json.dumps(event) + "\n" for event in events))


@pytest.mark.parametrize("sees_triton", [True, False])
def test_a_kernel_with_options_gives_the_product(tmp_path, sees_triton):
    options = {"ptx_options": "-O2 --maxrregcount 200", "enable_fp_fusion": False}
    trace, saved = tmp_path / "t.ndjson", tmp_path / "out.safetensors"
    write_trace(trace, square.warmup(torch.float16, torch.float32, SIZE, grid=(1,), **options))
    environment = {"HOME": str(tmp_path), "LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", "")}
    if sees_triton:
        environment["TRITON_PTXAS_PATH"] = triton.knobs.nvidia.ptxas.path
    command = [RECANON, "trace", "replay", trace, "--json", "--out", saved]
    run = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    [launch] = json.loads(run.stdout)["launches"]
    print(launch["assembled_by"])
    if sees_triton:
        assert launch["assembled_by"] == f"ptxas {triton.knobs.nvidia.ptxas.version}"
    tensors = load_file(saved)
    torch.testing.assert_close(tensors["out"], tensors["a"].float() @ tensors["a"].float(), atol=1e-2, rtol=0)
