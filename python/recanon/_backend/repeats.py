"""Merges calls that compute the same, so that the backward pass keeps one result of them.

The partitioner would do it, but imports most of Inductor for that, which takes about a second.
"""

from __future__ import annotations

import operator
from typing import Any

import torch
from torch import fx

from .kinds import is_view
from .stages import writes


def merge_repeats(graph: fx.Graph) -> None:
    shown, first = _shown(graph), dict[Any, fx.Node]()
    for node in graph.nodes:
        if _is_pure(node) and node not in shown:
            # By their text, which tells 1 from 1.0 and 0.0 from -0.0.
            earlier = first.setdefault((node.target, repr((node.args, node.kwargs))), node)
            if earlier is not node:
                node.replace_all_uses_with(earlier)
                graph.erase_node(node)
        elif writes(node):
            first.clear()


def _is_pure(node: Any) -> bool:
    if not isinstance(node.target, torch._ops.OpOverload):
        return node.target is operator.getitem
    return (
        node.target.namespace in ("aten", "prims")
        and not writes(node)
        and torch.Tag.nondeterministic_seeded not in node.target.tags
        and not node.meta.get("unbacked_bindings")
    )


def _shown(graph: fx.Graph) -> set[fx.Node]:
    """The outputs and what they are views or members of. Each keeps its own memory, as in eager."""
    found = set(graph.find_nodes(op="output")[0].all_input_nodes)
    for node in reversed(graph.nodes):
        if node in found and (node.target is operator.getitem or is_view(node)):
            found.add(node.all_input_nodes[0])
    return found
