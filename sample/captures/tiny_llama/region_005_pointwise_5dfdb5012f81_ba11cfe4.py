"""
One region of a compiled graph.
Label: tiny_llama
Pattern hash: 5dfdb5012f81
Shape hash: ba11cfe4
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
    def forward(self, arg0_1: "bf16[192, 576]", arg1_1: "bf16[192, 576]", _shape_param_0, _shape_param_1):
        # File: models.py:47 in forward, code: result: Tensor = F.silu(self.gate(x)) * self.up(x)
        view: "bf16[2, 96, 576]" = torch.ops.aten.view.default(arg0_1, _shape_param_0);  arg0_1 = _shape_param_0 = None
        convert_element_type: "f32[2, 96, 576]" = torch.ops.prims.convert_element_type.default(view, torch.float32);  view = None
        neg: "f32[2, 96, 576]" = torch.ops.aten.neg.default(convert_element_type)
        exp: "f32[2, 96, 576]" = torch.ops.aten.exp.default(neg);  neg = None
        add: "f32[2, 96, 576]" = torch.ops.aten.add.Tensor(exp, 1);  exp = None
        div: "f32[2, 96, 576]" = torch.ops.aten.div.Tensor(convert_element_type, add);  convert_element_type = add = None
        convert_element_type_1: "bf16[2, 96, 576]" = torch.ops.prims.convert_element_type.default(div, torch.bfloat16);  div = None
        view_1: "bf16[2, 96, 576]" = torch.ops.aten.view.default(arg1_1, _shape_param_1);  arg1_1 = _shape_param_1 = None
        mul: "bf16[2, 96, 576]" = torch.ops.aten.mul.Tensor(convert_element_type_1, view_1);  convert_element_type_1 = view_1 = None
        return mul


def _default_make_inputs():
    return make_inputs_from_config(next(iter(load_shape_configs(__file__).values())))


def make_inputs(shape_config=None):
    return _default_make_inputs() if shape_config is None else make_inputs_from_config(shape_config)


if __name__ == "__main__":
    benchmark_repro(__file__, Repro, make_inputs)
