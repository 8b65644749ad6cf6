"""
One region of a compiled graph.
Label: tiny_llama
Pattern hash: 2656aec15b7e
Shape hash: 7815e6bc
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
    def forward(self, arg0_1: "bf16[2, 96, 192]", arg1_1: "bf16[192]", _shape_param_0, _shape_param_1):
        # File: models.py:42 in forward, code: wide = x.float()
        convert_element_type: "f32[2, 96, 192]" = torch.ops.prims.convert_element_type.default(arg0_1, torch.float32);  arg0_1 = None

        # File: models.py:43 in forward, code: x = self.weight * (wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + 1e-6)).to(x.dtype)
        pow_1: "f32[2, 96, 192]" = torch.ops.aten.pow.Tensor_Scalar(convert_element_type, 2)
        mean: "f32[2, 96, 1]" = torch.ops.aten.mean.dim(pow_1, [-1], True);  pow_1 = None
        add: "f32[2, 96, 1]" = torch.ops.aten.add.Tensor(mean, 1e-06);  mean = None
        rsqrt: "f32[2, 96, 1]" = torch.ops.aten.rsqrt.default(add);  add = None
        mul: "f32[2, 96, 192]" = torch.ops.aten.mul.Tensor(convert_element_type, rsqrt);  convert_element_type = rsqrt = None
        convert_element_type_1: "bf16[2, 96, 192]" = torch.ops.prims.convert_element_type.default(mul, torch.bfloat16);  mul = None
        mul_1: "bf16[2, 96, 192]" = torch.ops.aten.mul.Tensor(arg1_1, convert_element_type_1);  arg1_1 = convert_element_type_1 = None

        # File: models.py:44 in <genexpr>, code: q, kv = (layer(x).unflatten(-1, (-1, 32)).transpose(1, 2) for layer in (self.q, self.kv))
        view: "bf16[192, 192]" = torch.ops.aten.view.default(mul_1, _shape_param_0);  _shape_param_0 = None
        view_1: "bf16[192, 192]" = torch.ops.aten.view.default(mul_1, _shape_param_1);  mul_1 = _shape_param_1 = None
        return (view, view_1)


def _default_make_inputs():
    return make_inputs_from_config(next(iter(load_shape_configs(__file__).values())))


def make_inputs(shape_config=None):
    return _default_make_inputs() if shape_config is None else make_inputs_from_config(shape_config)


if __name__ == "__main__":
    benchmark_repro(__file__, Repro, make_inputs)
