"""A region of the sample model tiny_bert."""
import torch
from math import inf, nan
from torch import device

class Repro(torch.nn.Module):
    def forward(self, x_1: "bf16[2, 64, 512]"):
        convert_element_type: "f32[2, 64, 512]" = torch.ops.prims.convert_element_type.default(x_1, torch.float32);  x_1 = None
        mul: "f32[2, 64, 512]" = torch.ops.aten.mul.Tensor(convert_element_type, 0.5)
        mul_1: "f32[2, 64, 512]" = torch.ops.aten.mul.Tensor(convert_element_type, 0.7071067811865476);  convert_element_type = None
        erf: "f32[2, 64, 512]" = torch.ops.aten.erf.default(mul_1);  mul_1 = None
        add: "f32[2, 64, 512]" = torch.ops.aten.add.Tensor(erf, 1);  erf = None
        mul_2: "f32[2, 64, 512]" = torch.ops.aten.mul.Tensor(mul, add);  mul = add = None
        convert_element_type_1: "bf16[2, 64, 512]" = torch.ops.prims.convert_element_type.default(mul_2, torch.bfloat16);  mul_2 = None
        return convert_element_type_1


def make_inputs():
    return [
    torch.randn([2, 64, 512], dtype=torch.bfloat16, device='cuda'),
    ]
