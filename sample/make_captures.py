"""Writes sample/captures: the fusible regions of four tiny models, as v1 capture folders."""

from __future__ import annotations

import hashlib
import json
import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch._inductor.decomposition import select_decomp_table
from torch.fx.experimental.proxy_tensor import make_fx

Region = tuple[Callable[..., Tensor], list[Tensor]]

HEADER = '"""A region of the sample model {model}."""\nimport torch\nfrom math import inf, nan\n'


def half(*shape: int) -> Tensor:
    return torch.empty(shape, dtype=torch.bfloat16)


def transformer(tokens: int, width: int, eps: float, approximate: str) -> list[Region]:
    ids = torch.zeros(2, tokens, dtype=torch.int64)
    hidden = [half(2 * tokens, width), half(2, tokens, width), half(width), half(width)]
    return [
        (lambda table, ids, at: F.embedding(ids, table) + at, [half(500, width), ids, half(tokens, width)]),
        (lambda x, skip, w, b: F.layer_norm(x.view(2, tokens, width) + skip, [width], w, b, eps), hidden),
        (lambda scores: (scores / (width // 4) ** 0.5).softmax(-1), [half(2, 4, tokens, tokens)]),
        (lambda x: F.gelu(x, approximate=approximate), [half(2, tokens, 4 * width)]),
    ]


def llama(tokens: int, width: int) -> list[Region]:
    def rms_norm(x: Tensor, weight: Tensor) -> Tensor:
        wide = x.float()
        return weight * (wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + 1e-6)).to(x.dtype)

    def rope(q: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        return q * cos + torch.cat([-q[..., 16:], q[..., :16]], -1) * sin

    heads = half(2, tokens, width // 32, 32).transpose(1, 2)
    return [
        (rms_norm, [half(2, tokens, width), half(width)]),
        (rope, [heads, half(tokens, 32), half(tokens, 32)]),
        (lambda scores: (scores / 32**0.5).softmax(-1), [half(2, width // 32, tokens, tokens)]),
        (lambda gate, up: F.silu(gate) * up, [half(2, tokens, 3 * width), half(2, tokens, 3 * width)]),
    ]


def convnet() -> list[Region]:
    def stage(channels: int, side: int) -> list[Tensor]:
        image = torch.empty(4, channels, side, side, memory_format=torch.channels_last)
        return [image, *(torch.empty(channels) for _ in range(4))]

    def norm_relu(x: Tensor, mean: Tensor, var: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        return F.batch_norm(x, mean, var, weight, bias).relu()

    return [
        (norm_relu, stage(16, 32)),
        (norm_relu, stage(32, 16)),
        (lambda x: x.mean([2, 3]), stage(32, 16)[:1]),
    ]


def digest(value: object, digits: int) -> str:
    return hashlib.md5(json.dumps(value).encode()).hexdigest()[:digits]


def input_code(tensor: Tensor) -> str:
    factory = "torch.randn(" if tensor.is_floating_point() else "torch.randint(0, 500, "
    size = list(tensor.shape) if tensor.is_contiguous() else tensor.numel()
    view = "" if tensor.is_contiguous() else f".as_strided({list(tensor.shape)}, {list(tensor.stride())})"
    return f"    {factory}{size}, dtype={tensor.dtype}, device='cuda'){view},\n"


def capture(model: str, number: int, region: Region) -> tuple[dict[str, Any], str]:
    """The index entry and the text of one region."""
    function, inputs = region
    module = make_fx(function, select_decomp_table(), tracing_mode="fake")(*inputs)
    module.graph.eliminate_dead_code()
    module.recompile()
    targets = [node.target for node in module.graph.nodes if node.op == "call_function"]
    ops = sorted(map(str, targets))
    reductions = [
        op.__name__.split(".")[0] for op in targets if torch.Tag.reduction in getattr(op, "tags", [])
    ]
    pattern_hash = digest({"ops": ops}, 12)
    shape_hash = digest(sorted(f"{list(tensor.shape)}:{tensor.dtype}" for tensor in inputs), 8)
    label = "_".join(sorted(set(reductions))) or "pointwise"
    entry = {
        "file": f"{model}/region_{number:03}_{label}_{pattern_hash}_{shape_hash}.py",
        "kind": "reduction" if reductions else "pointwise",
        "pattern_hash": pattern_hash,
        "shape_hash": shape_hash,
        "reduction_types": reductions,
        "n_ops": len(ops),
        "origin_ops": ops,
    }
    code = re.sub(r"class \S+\(", "class Repro(", module.print_readable(print_output=False)).rstrip()
    code = re.sub(r" *# .*\n", "", code).replace("device(type='cpu')", "device(type='cuda', index=0)")
    footer = f"\n\n\ndef make_inputs():\n    return [\n{''.join(map(input_code, inputs))}    ]\n"
    return entry, HEADER.format(model=model) + "from torch import device\n\n" + code + footer


def main() -> None:
    root = Path(__file__).with_name("captures")
    shutil.rmtree(root, ignore_errors=True)
    models = {
        "tiny_bert": transformer(64, 128, 1e-12, "none"),
        "tiny_gpt": transformer(128, 256, 1e-5, "tanh"),
        "tiny_llama": llama(96, 192),
        "tiny_convnet": convnet(),
    }
    for model, regions in models.items():
        (root / model).mkdir(parents=True)
        captures = [capture(model, number, region) for number, region in enumerate(regions)]
        for entry, text in captures:
            (root / entry["file"]).write_text(text)
        (root / model / "index.json").write_text(
            json.dumps([entry for entry, _ in captures], indent=2) + "\n"
        )


if __name__ == "__main__":
    main()
