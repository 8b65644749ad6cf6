"""Calls PyTorch's frequent operators by their Python bindings. `torch.ops` takes microseconds longer."""

from __future__ import annotations

from typing import Any

import torch
from torch import fx

aten = torch.ops.aten
# Each gives new tensors, and keeps no hold of its operands.
LIBRARY_CALLS: dict[Any, Any] = {
    aten.addmm.default: torch.addmm,
    aten.baddbmm.default: torch.baddbmm,
    aten.bmm.default: torch.bmm,
    aten.convolution.default: torch.convolution,
    aten.convolution_backward.default: aten.convolution_backward.default,
    aten.mm.default: torch.mm,
    aten.native_dropout.default: torch.native_dropout,
}
_METHODS = {
    aten._unsafe_view.default: "view",
    aten.expand.default: "expand",
    aten.permute.default: "permute",
    aten.select.int: "select",
    aten.sym_size.int: "size",
    aten.unsqueeze.default: "unsqueeze",
    aten.view.default: "view",
}


def use_bindings(graph: fx.Graph) -> None:
    for node in graph.nodes:
        if node.op != "call_function":
            continue
        # Whoever gets a view from autograd may not change it in place.
        must_hide = node.target is aten._unsafe_view.default and any(it.op == "output" for it in node.users)
        if node.target in _METHODS and not node.kwargs and not must_hide:
            tensor, given, *rest = node.args
            # A list takes twice as long to parse.
            operands = given if isinstance(given, list) and given else [given, *rest]
            node.op, node.target, node.args = "call_method", _METHODS[node.target], (tensor, *operands)
        else:
            node.target = LIBRARY_CALLS.get(node.target, node.target)
