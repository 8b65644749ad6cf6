"""
One region of a compiled graph.
Label: tiny_bert
Pattern hash: 826ea0b5f6e4
Shape hash: 3213bad8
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
    def forward(self, arg0_1: "bf16[128, 512]", _shape_param_0, _shape_param_1):
        # File: models.py:31 in forward, code: result: Tensor = self.mlp(x)
        view: "bf16[2, 64, 512]" = torch.ops.aten.view.default(arg0_1, _shape_param_0);  arg0_1 = _shape_param_0 = None
        convert_element_type: "f32[2, 64, 512]" = torch.ops.prims.convert_element_type.default(view, torch.float32);  view = None
        mul: "f32[2, 64, 512]" = torch.ops.aten.mul.Tensor(convert_element_type, 0.5)
        mul_1: "f32[2, 64, 512]" = torch.ops.aten.mul.Tensor(convert_element_type, 0.7071067811865476);  convert_element_type = None
        erf: "f32[2, 64, 512]" = torch.ops.aten.erf.default(mul_1);  mul_1 = None
        add: "f32[2, 64, 512]" = torch.ops.aten.add.Tensor(erf, 1);  erf = None
        mul_2: "f32[2, 64, 512]" = torch.ops.aten.mul.Tensor(mul, add);  mul = add = None
        convert_element_type_1: "bf16[2, 64, 512]" = torch.ops.prims.convert_element_type.default(mul_2, torch.bfloat16);  mul_2 = None
        view_1: "bf16[128, 512]" = torch.ops.aten.view.default(convert_element_type_1, _shape_param_1);  convert_element_type_1 = _shape_param_1 = None
        return view_1


def _default_make_inputs():
    return make_inputs_from_config(next(iter(load_shape_configs(__file__).values())))


def make_inputs(shape_config=None):
    return _default_make_inputs() if shape_config is None else make_inputs_from_config(shape_config)


if __name__ == "__main__":
    benchmark_repro(__file__, Repro, make_inputs)
