"""A region of the sample model tiny_llama."""
import torch
from math import inf, nan
from torch import device

class Repro(torch.nn.Module):
    def forward(self, x_1: "bf16[2, 96, 192]", weight_1: "bf16[192]") -> _Tensor_:
        convert_element_type: "f32[2, 96, 192]" = torch.ops.prims.convert_element_type.default(x_1, torch.float32);  x_1 = None
        pow_1: "f32[2, 96, 192]" = torch.ops.aten.pow.Tensor_Scalar(convert_element_type, 2)
        mean: "f32[2, 96, 1]" = torch.ops.aten.mean.dim(pow_1, [-1], True);  pow_1 = None
        add: "f32[2, 96, 1]" = torch.ops.aten.add.Tensor(mean, 1e-06);  mean = None
        rsqrt: "f32[2, 96, 1]" = torch.ops.aten.rsqrt.default(add);  add = None
        mul: "f32[2, 96, 192]" = torch.ops.aten.mul.Tensor(convert_element_type, rsqrt);  convert_element_type = rsqrt = None
        convert_element_type_1: "bf16[2, 96, 192]" = torch.ops.prims.convert_element_type.default(mul, torch.bfloat16);  mul = None
        mul_1: "bf16[2, 96, 192]" = torch.ops.aten.mul.Tensor(weight_1, convert_element_type_1);  weight_1 = convert_element_type_1 = None
        return mul_1


def make_inputs():
    return [
    torch.randn([2, 96, 192], dtype=torch.bfloat16, device='cuda'),
    torch.randn([192], dtype=torch.bfloat16, device='cuda'),
    ]
