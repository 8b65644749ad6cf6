"""A region of the sample model tiny_llama."""
import torch
from math import inf, nan
from torch import device

class Repro(torch.nn.Module):
    def forward(self, q_1: "bf16[2, 6, 96, 32]", cos_1: "bf16[96, 32]", sin_1: "bf16[96, 32]") -> _Tensor_:
        mul: "bf16[2, 6, 96, 32]" = torch.ops.aten.mul.Tensor(q_1, cos_1);  cos_1 = None
        slice_1: "bf16[2, 6, 96, 16]" = torch.ops.aten.slice.Tensor(q_1, 3, 16, 9223372036854775807)
        neg: "bf16[2, 6, 96, 16]" = torch.ops.aten.neg.default(slice_1);  slice_1 = None
        slice_2: "bf16[2, 6, 96, 16]" = torch.ops.aten.slice.Tensor(q_1, 3, 0, 16);  q_1 = None
        cat: "bf16[2, 6, 96, 32]" = torch.ops.aten.cat.default([neg, slice_2], -1);  neg = slice_2 = None
        mul_1: "bf16[2, 6, 96, 32]" = torch.ops.aten.mul.Tensor(cat, sin_1);  cat = sin_1 = None
        add: "bf16[2, 6, 96, 32]" = torch.ops.aten.add.Tensor(mul, mul_1);  mul = mul_1 = None
        return add


def make_inputs():
    return [
    torch.randn(36864, dtype=torch.bfloat16, device='cuda').as_strided([2, 6, 96, 32], [18432, 32, 192, 1]),
    torch.randn([96, 32], dtype=torch.bfloat16, device='cuda'),
    torch.randn([96, 32], dtype=torch.bfloat16, device='cuda'),
    ]
