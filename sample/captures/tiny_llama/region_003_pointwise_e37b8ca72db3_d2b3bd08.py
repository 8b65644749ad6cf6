"""A region of the sample model tiny_llama."""
import torch
from math import inf, nan
from torch import device

class Repro(torch.nn.Module):
    def forward(self, gate_1: "bf16[2, 96, 576]", up_1: "bf16[2, 96, 576]"):
        convert_element_type: "f32[2, 96, 576]" = torch.ops.prims.convert_element_type.default(gate_1, torch.float32);  gate_1 = None
        neg: "f32[2, 96, 576]" = torch.ops.aten.neg.default(convert_element_type)
        exp: "f32[2, 96, 576]" = torch.ops.aten.exp.default(neg);  neg = None
        add: "f32[2, 96, 576]" = torch.ops.aten.add.Tensor(exp, 1);  exp = None
        div: "f32[2, 96, 576]" = torch.ops.aten.div.Tensor(convert_element_type, add);  convert_element_type = add = None
        convert_element_type_1: "bf16[2, 96, 576]" = torch.ops.prims.convert_element_type.default(div, torch.bfloat16);  div = None
        mul: "bf16[2, 96, 576]" = torch.ops.aten.mul.Tensor(convert_element_type_1, up_1);  convert_element_type_1 = up_1 = None
        return mul


def make_inputs():
    return [
    torch.randn([2, 96, 576], dtype=torch.bfloat16, device='cuda'),
    torch.randn([2, 96, 576], dtype=torch.bfloat16, device='cuda'),
    ]
