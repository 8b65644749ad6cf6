"""A region of the sample model tiny_bert."""
import torch
from math import inf, nan
from torch import device

class Repro(torch.nn.Module):
    def forward(self, table_1: "bf16[500, 128]", ids_1: "i64[2, 64]", at_1: "bf16[64, 128]"):
        embedding: "bf16[2, 64, 128]" = torch.ops.aten.embedding.default(table_1, ids_1);  table_1 = ids_1 = None
        add: "bf16[2, 64, 128]" = torch.ops.aten.add.Tensor(embedding, at_1);  embedding = at_1 = None
        return add


def make_inputs():
    return [
    torch.randn([500, 128], dtype=torch.bfloat16, device='cuda'),
    torch.randint(0, 500, [2, 64], dtype=torch.int64, device='cuda'),
    torch.randn([64, 128], dtype=torch.bfloat16, device='cuda'),
    ]
