"""
One pattern. Its points are in shapes.json, and the annotations describe the first.
Pattern hash: fbd9356a681d
Structure hash: 600ff8a34483
"""
import sys
from pathlib import Path

import torch
import torch._inductor.inductor_prims  # noqa: F401
from math import inf, nan
from torch import device

# A tool that imports this file may bring a harness of its own.
sys.path.insert(0 if __name__ == "__main__" else len(sys.path), str(Path(__file__).resolve().parents[2]))
from repro_harness import benchmark_repro, make_inputs_from_config, load_shape_configs

_repro_version = 3


class Repro(torch.nn.Module):
    def forward(self, arg0_1: "f32[8, 16]", _lifted_other_0):
        mul: "f32[8, 16]" = torch.ops.aten.mul.Tensor(arg0_1, _lifted_other_0);  arg0_1 = _lifted_other_0 = None
        sum_1: "f32[8]" = torch.ops.aten.sum.dim_IntList(mul, [1]);  mul = None
        return sum_1


def _default_make_inputs():
    return make_inputs_from_config(next(iter(load_shape_configs(__file__).values())))


def make_inputs(shape_config=None):
    return _default_make_inputs() if shape_config is None else make_inputs_from_config(shape_config)


if __name__ == "__main__":
    benchmark_repro(__file__, Repro, make_inputs)
