"""
One region of a compiled graph.
Label: tiny_bert
Pattern hash: a37c38e6fb90
Shape hash: e9700ffc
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
    def forward(self, arg0_1: "bf16[8, 64, 64]", _shape_param_0, _shape_param_1, _shape_param_2):
        # File: models.py:15 in attention, code: scores = q @ k.transpose(-1, -2) / q.shape[-1] ** 0.5
        view: "bf16[2, 4, 64, 64]" = torch.ops.aten.view.default(arg0_1, _shape_param_0);  arg0_1 = _shape_param_0 = None

        # No stacktrace found for following nodes
        convert_element_type: "f32[2, 4, 64, 64]" = torch.ops.prims.convert_element_type.default(view, torch.float32);  view = None
        mul: "f32[2, 4, 64, 64]" = torch.ops.aten.mul.Tensor(convert_element_type, 1);  convert_element_type = None
        amax: "f32[2, 4, 64, 1]" = torch.ops.aten.amax.default(mul, [-1], True)
        sub: "f32[2, 4, 64, 64]" = torch.ops.aten.sub.Tensor(mul, amax);  mul = amax = None
        div: "f32[2, 4, 64, 64]" = torch.ops.aten.div.Tensor(sub, 5.656854249492381);  sub = None

        # File: models.py:16 in attention, code: return (scores.softmax(-1) @ v).transpose(1, 2).flatten(2)
        exp: "f32[2, 4, 64, 64]" = torch.ops.aten.exp.default(div);  div = None
        sum_1: "f32[2, 4, 64, 1]" = torch.ops.aten.sum.dim_IntList(exp, [-1], True)
        div_1: "f32[2, 4, 64, 64]" = torch.ops.aten.div.Tensor(exp, sum_1);  exp = sum_1 = None
        convert_element_type_1: "bf16[2, 4, 64, 64]" = torch.ops.prims.convert_element_type.default(div_1, torch.bfloat16);  div_1 = None
        expand: "bf16[2, 4, 64, 64]" = torch.ops.aten.expand.default(convert_element_type_1, _shape_param_1);  convert_element_type_1 = _shape_param_1 = None
        view_1: "bf16[8, 64, 64]" = torch.ops.aten.view.default(expand, _shape_param_2);  expand = _shape_param_2 = None
        return view_1


def _default_make_inputs():
    return make_inputs_from_config(next(iter(load_shape_configs(__file__).values())))


def make_inputs(shape_config=None):
    return _default_make_inputs() if shape_config is None else make_inputs_from_config(shape_config)


if __name__ == "__main__":
    benchmark_repro(__file__, Repro, make_inputs)
