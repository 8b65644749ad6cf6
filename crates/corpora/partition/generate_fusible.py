"""Writes src/fusible.txt: the operators that the installed PyTorch's Inductor can fuse."""

import sys
from pathlib import Path

import torch
from torch._inductor.fx_passes.fusion_regions import is_fusible_node
from torch._inductor.lowering import lowerings


def fusible() -> str:
    graph = torch.fx.Graph()
    operators = [op for op in lowerings if isinstance(op, torch._ops.OpOverload)]
    names = [str(op) for op in operators if is_fusible_node(graph.call_function(op))]
    return "".join(f"{name}\n" for name in sorted(names) if name.startswith(("aten.", "prims.")))


if __name__ == "__main__":
    Path(sys.argv[0]).with_name("src").joinpath("fusible.txt").write_text(fusible())
