"""Which tensors a region may write over, since nothing reads them after it."""

from __future__ import annotations

import operator
from collections.abc import Container
from typing import Any

import torch
from torch import fx
from torch.utils._pytree import tree_leaves

from .bindings import LIBRARY_CALLS
from .kinds import is_view, obstacle, tensors_of
from .stages import Kinds, readers, writes

# In the `meta` of an input of a backward pass whose memory nothing else has.
_DONATED = "recanon_donated"


def outputs_in(node: Any) -> int:
    """How many of its graph's outputs are it or its views."""
    count, waiting = 0, [node]
    while waiting:
        for user in (node := waiting.pop()).users:
            count += tree_leaves(user.args).count(node) if user.op == "output" else 0
            waiting += [user] if is_view(user) and user.args[0] is node else []
    return count


def offer_saved(forward: fx.Graph, backward: fx.Graph) -> None:
    """By the graph itself: the storages of its examples no longer say which tensors share memory."""
    made = {it.name: it for it in forward.nodes}
    for node in backward.find_nodes(op="placeholder"):
        base: Any = made.get(node.name)
        while base is not None and is_view(base):
            base = base.args[0]
        node.meta[_DONATED] = base is not None and _is_new(base) and outputs_in(base) == 1


def keep_what_autograd_needs(backward: fx.Graph) -> None:
    """It names what the pass may use up, and then refuses to run it twice."""
    metadata = getattr(torch._guards.TracingContext.try_get(), "fw_metadata", None)
    for at, node in enumerate(backward.find_nodes(op="placeholder")):
        if at not in (getattr(metadata, "bw_donated_idxs", None) or []):
            node.meta.pop(_DONATED, None)


def is_spare(node: fx.Node, kinds: Kinds, done: Container[fx.Node]) -> bool:
    """Once the nodes that are `done` have run."""
    is_own = node.meta.get(_DONATED) if node.op == "placeholder" else _is_new(node)
    return bool(is_own) and all(it in done and _is_harmless(it) for it in readers(node, kinds))


def _is_harmless(node: fx.Node) -> bool:
    """It gives memory of its own, and keeps no hold of its operands."""
    is_known = node.op == "call_function" and (node.target in LIBRARY_CALLS or not obstacle(node))
    return is_known and not writes(node) and not is_view(node)


def _is_new(node: Any) -> bool:
    if node.target is not operator.getitem:
        return _is_harmless(node)
    is_only_name = [it for it in node.args[0].users if it.args == node.args] == [node]
    return is_only_name and bool(tensors_of(node)) and _is_harmless(node.args[0])
