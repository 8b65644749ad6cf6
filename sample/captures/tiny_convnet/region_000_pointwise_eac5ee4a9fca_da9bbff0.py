"""
One region of a compiled graph.
Label: tiny_convnet
Pattern hash: eac5ee4a9fca
Shape hash: da9bbff0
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
    def forward(self, arg0_1: "f32[16]", arg1_1: "f32[4, 16, 32, 32]", arg2_1: "f32[16]", arg3_1: "f32[16]", arg4_1: "f32[16]"):
        unsqueeze: "f32[16, 1]" = torch.ops.aten.unsqueeze.default(arg0_1, -1);  arg0_1 = None
        unsqueeze_1: "f32[16, 1, 1]" = torch.ops.aten.unsqueeze.default(unsqueeze, -1);  unsqueeze = None
        sub: "f32[4, 16, 32, 32]" = torch.ops.aten.sub.Tensor(arg1_1, unsqueeze_1);  arg1_1 = unsqueeze_1 = None
        add: "f32[16]" = torch.ops.aten.add.Tensor(arg2_1, 1e-05);  arg2_1 = None
        sqrt: "f32[16]" = torch.ops.aten.sqrt.default(add);  add = None
        reciprocal: "f32[16]" = torch.ops.aten.reciprocal.default(sqrt);  sqrt = None
        mul: "f32[16]" = torch.ops.aten.mul.Tensor(reciprocal, 1);  reciprocal = None
        unsqueeze_2: "f32[16, 1]" = torch.ops.aten.unsqueeze.default(mul, -1);  mul = None
        unsqueeze_3: "f32[16, 1, 1]" = torch.ops.aten.unsqueeze.default(unsqueeze_2, -1);  unsqueeze_2 = None
        mul_1: "f32[4, 16, 32, 32]" = torch.ops.aten.mul.Tensor(sub, unsqueeze_3);  sub = unsqueeze_3 = None
        unsqueeze_4: "f32[16, 1]" = torch.ops.aten.unsqueeze.default(arg3_1, -1);  arg3_1 = None
        unsqueeze_5: "f32[16, 1, 1]" = torch.ops.aten.unsqueeze.default(unsqueeze_4, -1);  unsqueeze_4 = None
        mul_2: "f32[4, 16, 32, 32]" = torch.ops.aten.mul.Tensor(mul_1, unsqueeze_5);  mul_1 = unsqueeze_5 = None
        unsqueeze_6: "f32[16, 1]" = torch.ops.aten.unsqueeze.default(arg4_1, -1);  arg4_1 = None
        unsqueeze_7: "f32[16, 1, 1]" = torch.ops.aten.unsqueeze.default(unsqueeze_6, -1);  unsqueeze_6 = None
        add_1: "f32[4, 16, 32, 32]" = torch.ops.aten.add.Tensor(mul_2, unsqueeze_7);  mul_2 = unsqueeze_7 = None
        relu: "f32[4, 16, 32, 32]" = torch.ops.aten.relu.default(add_1);  add_1 = None
        return relu


def _default_make_inputs():
    return make_inputs_from_config(next(iter(load_shape_configs(__file__).values())))


def make_inputs(shape_config=None):
    return _default_make_inputs() if shape_config is None else make_inputs_from_config(shape_config)


if __name__ == "__main__":
    benchmark_repro(__file__, Repro, make_inputs)
