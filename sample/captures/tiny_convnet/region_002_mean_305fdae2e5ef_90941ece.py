"""A region of the sample model tiny_convnet."""
import torch
from math import inf, nan
from torch import device

class Repro(torch.nn.Module):
    def forward(self, x_1: "f32[4, 32, 16, 16]"):
        mean: "f32[4, 32]" = torch.ops.aten.mean.dim(x_1, [2, 3]);  x_1 = None
        return mean


def make_inputs():
    return [
    torch.randn(32768, dtype=torch.float32, device='cuda').as_strided([4, 32, 16, 16], [8192, 1, 512, 32]),
    ]
