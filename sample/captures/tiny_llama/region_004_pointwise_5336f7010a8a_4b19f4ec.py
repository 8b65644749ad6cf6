"""
One region of a compiled graph.
Label: tiny_llama
Pattern hash: 5336f7010a8a
Shape hash: 4b19f4ec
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
    def forward(self, arg0_1: "bf16[12, 96, 32]", _shape_param_0, _shape_param_1, _shape_param_2, _shape_param_3):
        # File: models.py:16 in attention, code: return (scores.softmax(-1) @ v).transpose(1, 2).flatten(2)
        view: "bf16[2, 6, 96, 32]" = torch.ops.aten.view.default(arg0_1, _shape_param_0);  arg0_1 = _shape_param_0 = None
        permute: "bf16[2, 96, 6, 32]" = torch.ops.aten.permute.default(view, [0, 2, 1, 3]);  view = None
        clone: "bf16[2, 96, 6, 32]" = torch.ops.aten.clone.default(permute, memory_format = torch.contiguous_format);  permute = None
        view_1: "bf16[2, 96, 192]" = torch.ops.aten.view.default(clone, _shape_param_1);  clone = _shape_param_1 = None

        # File: models.py:47 in forward, code: result: Tensor = F.silu(self.gate(x)) * self.up(x)
        view_2: "bf16[192, 192]" = torch.ops.aten.view.default(view_1, _shape_param_2);  _shape_param_2 = None
        view_3: "bf16[192, 192]" = torch.ops.aten.view.default(view_1, _shape_param_3);  view_1 = _shape_param_3 = None
        return (view_2, view_3)


def _default_make_inputs():
    return make_inputs_from_config(next(iter(load_shape_configs(__file__).values())))


def make_inputs(shape_config=None):
    return _default_make_inputs() if shape_config is None else make_inputs_from_config(shape_config)


if __name__ == "__main__":
    benchmark_repro(__file__, Repro, make_inputs)
