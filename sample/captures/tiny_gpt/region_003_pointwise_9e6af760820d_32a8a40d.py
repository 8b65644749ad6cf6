"""A region of the sample model tiny_gpt."""
import torch
from math import inf, nan
from torch import device

class Repro(torch.nn.Module):
    def forward(self, x_1: "bf16[2, 128, 1024]"):
        convert_element_type: "f32[2, 128, 1024]" = torch.ops.prims.convert_element_type.default(x_1, torch.float32);  x_1 = None
        mul: "f32[2, 128, 1024]" = torch.ops.aten.mul.Tensor(convert_element_type, convert_element_type)
        mul_1: "f32[2, 128, 1024]" = torch.ops.aten.mul.Tensor(mul, convert_element_type);  mul = None
        mul_2: "f32[2, 128, 1024]" = torch.ops.aten.mul.Tensor(mul_1, 0.044715);  mul_1 = None
        add: "f32[2, 128, 1024]" = torch.ops.aten.add.Tensor(convert_element_type, mul_2);  mul_2 = None
        mul_3: "f32[2, 128, 1024]" = torch.ops.aten.mul.Tensor(add, 0.7978845608028654);  add = None
        mul_4: "f32[2, 128, 1024]" = torch.ops.aten.mul.Tensor(convert_element_type, 0.5);  convert_element_type = None
        tanh: "f32[2, 128, 1024]" = torch.ops.aten.tanh.default(mul_3);  mul_3 = None
        add_1: "f32[2, 128, 1024]" = torch.ops.aten.add.Tensor(tanh, 1);  tanh = None
        mul_5: "f32[2, 128, 1024]" = torch.ops.aten.mul.Tensor(mul_4, add_1);  mul_4 = add_1 = None
        convert_element_type_1: "bf16[2, 128, 1024]" = torch.ops.prims.convert_element_type.default(mul_5, torch.bfloat16);  mul_5 = None
        return convert_element_type_1


def make_inputs():
    return [
    torch.randn([2, 128, 1024], dtype=torch.bfloat16, device='cuda'),
    ]
