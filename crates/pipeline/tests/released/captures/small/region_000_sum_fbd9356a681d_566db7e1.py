"""
One region of a compiled graph.
Label: small
Pattern hash: fbd9356a681d
Shape hash: 566db7e1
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
    def forward(self, arg0_1: "f32[4, 16]"):
        mul: "f32[4, 16]" = torch.ops.aten.mul.Tensor(arg0_1, 0.5);  arg0_1 = None
        sum_1: "f32[4]" = torch.ops.aten.sum.dim_IntList(mul, [1]);  mul = None
        return sum_1


def _default_make_inputs():
    return make_inputs_from_config(next(iter(load_shape_configs(__file__).values())))


def make_inputs(shape_config=None):
    return _default_make_inputs() if shape_config is None else make_inputs_from_config(shape_config)


if __name__ == "__main__":
    benchmark_repro(__file__, Repro, make_inputs)
