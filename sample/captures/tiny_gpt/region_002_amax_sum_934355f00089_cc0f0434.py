"""A region of the sample model tiny_gpt."""
import torch
from math import inf, nan
from torch import device

class Repro(torch.nn.Module):
    def forward(self, scores_1: "bf16[2, 4, 128, 128]"):
        div: "bf16[2, 4, 128, 128]" = torch.ops.aten.div.Tensor(scores_1, 8.0);  scores_1 = None
        convert_element_type: "f32[2, 4, 128, 128]" = torch.ops.prims.convert_element_type.default(div, torch.float32);  div = None
        amax: "f32[2, 4, 128, 1]" = torch.ops.aten.amax.default(convert_element_type, [-1], True)
        sub: "f32[2, 4, 128, 128]" = torch.ops.aten.sub.Tensor(convert_element_type, amax);  convert_element_type = amax = None
        exp: "f32[2, 4, 128, 128]" = torch.ops.aten.exp.default(sub);  sub = None
        sum_1: "f32[2, 4, 128, 1]" = torch.ops.aten.sum.dim_IntList(exp, [-1], True)
        div_1: "f32[2, 4, 128, 128]" = torch.ops.aten.div.Tensor(exp, sum_1);  exp = sum_1 = None
        convert_element_type_1: "bf16[2, 4, 128, 128]" = torch.ops.prims.convert_element_type.default(div_1, torch.bfloat16);  div_1 = None
        return convert_element_type_1


def make_inputs():
    return [
    torch.randn([2, 4, 128, 128], dtype=torch.bfloat16, device='cuda'),
    ]
