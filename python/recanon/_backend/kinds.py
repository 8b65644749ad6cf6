"""What becomes of each node of a graph."""

from __future__ import annotations

import enum
import operator
from typing import Any

import torch
from torch import fx
from torch.utils._pytree import tree_leaves

from .._binary import RecanonError
from .._native.runtime import extension, target_for

aten = torch.ops.aten
# The compiler can still refuse a call of one.
FUSED_OPERATORS = frozenset(extension.operators())
# In the `meta` of a call that writes a part of an input.
IN_PLACE = "recanon_in_place"
# In the `meta` of a call that the compiler lacks: a function that makes it of others, given proxies.
PARTS = "recanon_parts"
# In the `meta` of a call that reads its operands many times over. They come from an earlier region.
APART = "recanon_apart"
# Chains of them are followed by recursion.
MOST_FREE_IN_A_ROW = 64


class Kind(enum.Enum):
    # Part of one region.
    FUSED = enum.auto()
    # A view, or a tensor made from numbers. Each region that needs it has a copy of the node.
    FREE = enum.auto()
    # Run by PyTorch, as are inputs and arithmetic on sizes.
    OUTSIDE = enum.auto()


def tensors_of(node: fx.Node) -> list[torch.Tensor]:
    if isinstance(value := node.meta.get("val"), torch.Tensor):
        return [value]
    return [it for it in tree_leaves(value) if isinstance(it, torch.Tensor)]


def device_of(node: fx.Node) -> torch.device:
    return tensors_of(node)[0].device


def rank_of(tensor: torch.Tensor) -> int:
    """Without the dimensions of one element."""
    return sum(not isinstance(size, int) or size > 1 for size in tensor.shape)


def is_view(node: Any) -> bool:
    """Also one of the several views that a call gives."""
    target = (node.args[0] if node.target is operator.getitem else node).target
    return bool(getattr(target, "is_view", False)) or target is aten._unsafe_view.default


def takes_other_default(node: fx.Node) -> bool:
    """Whether it may compute in PyTorch's default dtype, and that is not float32 as the compiler has it."""
    if torch.get_default_dtype() == torch.float32 or node.op != "call_function":
        return False
    operands = tree_leaves(fx.map_arg((node.args, node.kwargs), lambda it: it.meta.get("val")))
    if any(
        isinstance(it, torch.dtype) or (torch.is_tensor(it) and it.is_floating_point()) for it in operands
    ):
        return False
    has_floats = any(isinstance(it, (float, torch.SymFloat)) for it in operands)
    return any(has_floats or it.is_floating_point() for it in tensors_of(node))


def obstacle(node: fx.Node) -> str | None:
    """Why no kernel can hold the call, as far as that shows before its tensors are there."""
    name = str(node.target)
    if IN_PLACE in node.meta:
        return "it writes only a part of an input"
    if torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ()) and "attention" not in name:
        return "it draws from PyTorch's generator"
    if name not in FUSED_OPERATORS and not name.startswith("aten._foreach_") and PARTS not in node.meta:
        return "there is no native kernel for it, or PyTorch's is better"
    if takes_other_default(node):
        return "it depends on the default dtype"
    # The addresses that it means are those of a storage which a kernel need not make.
    if "as_strided" in name:
        return "it looks at the storage under its operand"
    tensors = [*tensors_of(node), *(it for given in node.all_input_nodes for it in tensors_of(given))]
    if not tensors_of(node) or len({it.device for it in tensors}) > 1 or node.kwargs.get("pin_memory"):
        return "its tensors are not all on one device"
    try:
        target_for(tensors[0].device)
    except RecanonError as error:
        return str(error)
    if any(it.layout != torch.strided or it.is_nested or it.is_conj() or it.is_neg() for it in tensors):
        return "a tensor does not hold its values as they are"
    return None


def classified(graph: fx.Graph, refused: dict[str, str]) -> tuple[dict[fx.Node, Kind], list[tuple[str, str]]]:
    """With the name and the reason of each call that PyTorch computes. `refused` has reasons by operator."""
    kinds: dict[Any, Kind] = {}
    left, depths = [], dict[fx.Node, int]()
    for node in graph.nodes:
        name = str(node.target)
        if node.op != "call_function":
            kinds[node] = Kind.OUTSIDE
        elif node.target is operator.getitem:
            kinds[node] = kinds[node.args[0]]
        elif reason := refused.get(name) or obstacle(node):
            kinds[node] = Kind.OUTSIDE
            left += [(name, reason)] if tensors_of(node) and not is_view(node) else []
        elif is_view(node) or not any(map(tensors_of, node.all_input_nodes)):
            depth = 1 + max((depths.get(it, 0) for it in node.all_input_nodes), default=0)
            kinds[node] = Kind.FREE if depth <= MOST_FREE_IN_A_ROW else Kind.OUTSIDE
            depths[node] = depth if kinds[node] is Kind.FREE else 0
        else:
            kinds[node] = Kind.FUSED
    return kinds, left
