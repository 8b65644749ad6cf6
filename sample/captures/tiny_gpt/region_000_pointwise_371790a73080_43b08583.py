"""A region of the sample model tiny_gpt."""
import torch
from math import inf, nan
from torch import device

class Repro(torch.nn.Module):
    def forward(self, table_1: "bf16[500, 256]", ids_1: "i64[2, 128]", at_1: "bf16[128, 256]"):
        embedding: "bf16[2, 128, 256]" = torch.ops.aten.embedding.default(table_1, ids_1);  table_1 = ids_1 = None
        add: "bf16[2, 128, 256]" = torch.ops.aten.add.Tensor(embedding, at_1);  embedding = at_1 = None
        return add


def make_inputs():
    return [
    torch.randn([500, 256], dtype=torch.bfloat16, device='cuda'),
    torch.randint(0, 500, [2, 128], dtype=torch.int64, device='cuda'),
    torch.randn([128, 256], dtype=torch.bfloat16, device='cuda'),
    ]
