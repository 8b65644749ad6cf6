"""
One region of a compiled graph.
Label: tiny_gpt
Pattern hash: 171d4489f7ed
Shape hash: 050ad249
"""
import sys
from pathlib import Path

import torch
import torch._inductor.inductor_prims  # noqa: F401
from math import inf, nan
from torch import device

# A tool that imports this file may bring a harness of its own.
sys.path.insert(0 if __name__ == "__main__" else len(sys.path), str(Path(__file__).resolve().parents[3]))
from repro_harness import benchmark_repro, make_inputs_from_config, load_shape_configs

_repro_version = 3


class Repro(torch.nn.Module):
    def forward(self, arg0_1: "bf16[256, 768]", _shape_param_0, _shape_param_1, _shape_param_2, _shape_param_3, _shape_param_4, _shape_param_5, _shape_param_6, _shape_param_7):
        # File: models.py:30 in forward, code: x = self.norm(x + attention(*self.qkv(x).unflatten(-1, (3, 4, -1)).permute(2, 0, 3, 1, 4)))
        view: "bf16[2, 128, 768]" = torch.ops.aten.view.default(arg0_1, _shape_param_0);  arg0_1 = _shape_param_0 = None
        view_1: "bf16[2, 128, 3, 4, 64]" = torch.ops.aten.view.default(view, _shape_param_1);  view = _shape_param_1 = None
        permute: "bf16[3, 2, 4, 128, 64]" = torch.ops.aten.permute.default(view_1, [2, 0, 3, 1, 4]);  view_1 = None
        select: "bf16[2, 4, 128, 64]" = torch.ops.aten.select.int(permute, 0, 0)

        # File: models.py:15 in attention, code: scores = q @ k.transpose(-1, -2) / q.shape[-1] ** 0.5
        expand: "bf16[2, 4, 128, 64]" = torch.ops.aten.expand.default(select, _shape_param_2);  select = _shape_param_2 = None
        clone: "bf16[2, 4, 128, 64]" = torch.ops.aten.clone.default(expand, memory_format = torch.contiguous_format);  expand = None
        view_2: "bf16[8, 128, 64]" = torch.ops.aten.view.default(clone, _shape_param_3);  clone = _shape_param_3 = None

        # File: models.py:30 in forward, code: x = self.norm(x + attention(*self.qkv(x).unflatten(-1, (3, 4, -1)).permute(2, 0, 3, 1, 4)))
        select_1: "bf16[2, 4, 128, 64]" = torch.ops.aten.select.int(permute, 0, 1)

        # File: models.py:15 in attention, code: scores = q @ k.transpose(-1, -2) / q.shape[-1] ** 0.5
        permute_1: "bf16[2, 4, 64, 128]" = torch.ops.aten.permute.default(select_1, [0, 1, 3, 2]);  select_1 = None
        expand_1: "bf16[2, 4, 64, 128]" = torch.ops.aten.expand.default(permute_1, _shape_param_4);  permute_1 = _shape_param_4 = None
        clone_1: "bf16[2, 4, 64, 128]" = torch.ops.aten.clone.default(expand_1, memory_format = torch.contiguous_format);  expand_1 = None
        view_3: "bf16[8, 64, 128]" = torch.ops.aten.view.default(clone_1, _shape_param_5);  clone_1 = _shape_param_5 = None

        # File: models.py:30 in forward, code: x = self.norm(x + attention(*self.qkv(x).unflatten(-1, (3, 4, -1)).permute(2, 0, 3, 1, 4)))
        select_2: "bf16[2, 4, 128, 64]" = torch.ops.aten.select.int(permute, 0, 2);  permute = None

        # File: models.py:16 in attention, code: return (scores.softmax(-1) @ v).transpose(1, 2).flatten(2)
        expand_2: "bf16[2, 4, 128, 64]" = torch.ops.aten.expand.default(select_2, _shape_param_6);  select_2 = _shape_param_6 = None
        clone_2: "bf16[2, 4, 128, 64]" = torch.ops.aten.clone.default(expand_2, memory_format = torch.contiguous_format);  expand_2 = None
        view_4: "bf16[8, 128, 64]" = torch.ops.aten.view.default(clone_2, _shape_param_7);  clone_2 = _shape_param_7 = None
        return (view_2, view_3, view_4)


def _default_make_inputs():
    return make_inputs_from_config(next(iter(load_shape_configs(__file__).values())))


def make_inputs(shape_config=None):
    return _default_make_inputs() if shape_config is None else make_inputs_from_config(shape_config)


if __name__ == "__main__":
    benchmark_repro(__file__, Repro, make_inputs)
