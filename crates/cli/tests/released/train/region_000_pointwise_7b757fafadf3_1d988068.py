"""
One region of a compiled graph.
Label: train
Pattern hash: 7b757fafadf3
Shape hash: 1d988068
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
    def forward(self, arg0_1: "f32[6, 3]", arg1_1: "i64[3]"):
        # File: train.py:2 in <lambda>, code: torch.compile(lambda x, ids: x.exp() + ids // 2, dynamic=True)(torch.ones(6, 3), torch.tensor([5, 9, 7]))
        exp: "f32[6, 3]" = torch.ops.aten.exp.default(arg0_1);  arg0_1 = None
        div: "i64[3]" = torch.ops.aten.div.Tensor_mode(arg1_1, 2, rounding_mode = 'floor');  arg1_1 = None
        add: "f32[6, 3]" = torch.ops.aten.add.Tensor(exp, div);  exp = div = None
        return add


def _default_make_inputs():
    return make_inputs_from_config(next(iter(load_shape_configs(__file__).values())))


def make_inputs(shape_config=None):
    return _default_make_inputs() if shape_config is None else make_inputs_from_config(shape_config)


if __name__ == "__main__":
    benchmark_repro(__file__, Repro, make_inputs)
