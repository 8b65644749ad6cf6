"""
One region of a compiled graph.
Label: tiny_gpt
Pattern hash: 57850f867c43
Shape hash: 0d5011c5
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
    def forward(self, arg0_1: "bf16[500, 256]", arg1_1: "i64[2, 128]", arg2_1: "bf16[128, 256]", _shape_param_0):
        # File: models.py:29 in forward, code: x = self.words(ids) + self.places
        embedding: "bf16[2, 128, 256]" = torch.ops.aten.embedding.default(arg0_1, arg1_1);  arg0_1 = arg1_1 = None
        add: "bf16[2, 128, 256]" = torch.ops.aten.add.Tensor(embedding, arg2_1);  embedding = arg2_1 = None

        # File: models.py:30 in forward, code: x = self.norm(x + attention(*self.qkv(x).unflatten(-1, (3, 4, -1)).permute(2, 0, 3, 1, 4)))
        view: "bf16[256, 256]" = torch.ops.aten.view.default(add, _shape_param_0);  _shape_param_0 = None
        return (add, view)


def _default_make_inputs():
    return make_inputs_from_config(next(iter(load_shape_configs(__file__).values())))


def make_inputs(shape_config=None):
    return _default_make_inputs() if shape_config is None else make_inputs_from_config(shape_config)


if __name__ == "__main__":
    benchmark_repro(__file__, Repro, make_inputs)
