"""
One region of a compiled graph.
Label: tiny_llama
Pattern hash: cf194165e893
Shape hash: 7fa5127a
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
    def forward(self, arg0_1: "bf16[192, 192]", arg1_1: "bf16[2, 96, 32]", _shape_param_0, _shape_param_1, _shape_param_2, _shape_param_3):
        # File: models.py:44 in <genexpr>, code: q, kv = (layer(x).unflatten(-1, (-1, 32)).transpose(1, 2) for layer in (self.q, self.kv))
        view: "bf16[2, 96, 192]" = torch.ops.aten.view.default(arg0_1, _shape_param_0);  arg0_1 = _shape_param_0 = None
        view_1: "bf16[2, 96, 6, 32]" = torch.ops.aten.view.default(view, _shape_param_1);  view = _shape_param_1 = None
        permute: "bf16[2, 6, 96, 32]" = torch.ops.aten.permute.default(view_1, [0, 2, 1, 3]);  view_1 = None

        # File: models.py:45 in forward, code: q = q * self.angles[0] + torch.cat([-q[..., 16:], q[..., :16]], -1) * self.angles[1]
        select: "bf16[96, 32]" = torch.ops.aten.select.int(arg1_1, 0, 0)
        mul: "bf16[2, 6, 96, 32]" = torch.ops.aten.mul.Tensor(permute, select);  select = None
        slice_1: "bf16[2, 6, 96, 16]" = torch.ops.aten.slice.Tensor(permute, 3, 16, 9223372036854775807)
        neg: "bf16[2, 6, 96, 16]" = torch.ops.aten.neg.default(slice_1);  slice_1 = None
        slice_2: "bf16[2, 6, 96, 16]" = torch.ops.aten.slice.Tensor(permute, 3, 0, 16);  permute = None
        cat: "bf16[2, 6, 96, 32]" = torch.ops.aten.cat.default([neg, slice_2], -1);  neg = slice_2 = None
        select_1: "bf16[96, 32]" = torch.ops.aten.select.int(arg1_1, 0, 1);  arg1_1 = None
        mul_1: "bf16[2, 6, 96, 32]" = torch.ops.aten.mul.Tensor(cat, select_1);  cat = select_1 = None
        add: "bf16[2, 6, 96, 32]" = torch.ops.aten.add.Tensor(mul, mul_1);  mul = mul_1 = None

        # File: models.py:15 in attention, code: scores = q @ k.transpose(-1, -2) / q.shape[-1] ** 0.5
        expand: "bf16[2, 6, 96, 32]" = torch.ops.aten.expand.default(add, _shape_param_2);  add = _shape_param_2 = None
        clone: "bf16[2, 6, 96, 32]" = torch.ops.aten.clone.default(expand, memory_format = torch.contiguous_format);  expand = None
        view_2: "bf16[12, 96, 32]" = torch.ops.aten.view.default(clone, _shape_param_3);  clone = _shape_param_3 = None
        return view_2


def _default_make_inputs():
    return make_inputs_from_config(next(iter(load_shape_configs(__file__).values())))


def make_inputs(shape_config=None):
    return _default_make_inputs() if shape_config is None else make_inputs_from_config(shape_config)


if __name__ == "__main__":
    benchmark_repro(__file__, Repro, make_inputs)
