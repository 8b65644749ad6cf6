"""When each node runs. A stage is a region for each device, and then some of PyTorch's calls in order."""

from __future__ import annotations

import operator

import torch
from torch import fx

from .kinds import Kind

Kinds = dict[fx.Node, Kind]


def writes(node: fx.Node) -> bool:
    return isinstance(node.target, torch._ops.OpOverload) and bool(node.target._schema.is_mutable)


def stages(graph: fx.Graph, kinds: Kinds) -> dict[fx.Node, int]:
    """For the nodes that are fused or outside. A region of some stage runs before the calls of that stage."""
    found, walls = _earliest(graph, kinds)
    for node in reversed(graph.nodes):
        # What only a later region needs is computed there, and so is never stored.
        if kinds[node] is Kind.FUSED and not writes(node) and not _is_of_a_tuple(node):
            users = readers(node, kinds)
            if users and all(kinds[it] is Kind.FUSED and walls[it] == walls[node] for it in users):
                found[node] = min(found[it] for it in users)
    return found


def _is_of_a_tuple(node: fx.Node) -> bool:
    return node.target is operator.getitem or any(it.target is operator.getitem for it in node.users)


def readers(node: fx.Node, kinds: Kinds) -> list[fx.Node]:
    """Its users, and those of its views in their place."""
    return [
        it for user in node.users for it in (readers(user, kinds) if kinds[user] is Kind.FREE else [user])
    ]


def _earliest(graph: fx.Graph, kinds: Kinds) -> tuple[dict[fx.Node, int], dict[fx.Node, int]]:
    """Also gives the number of writes before each node. Nothing moves past a write."""
    found, walls = dict[fx.Node, int](), dict[fx.Node, int]()
    # A time counts two for a stage: the even one is its regions', and the odd one its calls'.
    ready = dict[fx.Node, int]()
    latest = latest_call = latest_write = count = 0
    for node in graph.nodes:
        time, walls[node] = max((ready[it] for it in node.all_input_nodes), default=0), count
        if node.op.startswith("call_") and kinds[node] is not Kind.FREE:
            if node.target is not operator.getitem:
                time = max(time, latest if writes(node) else latest_write)
            if kinds[node] is Kind.FUSED:
                time += time % 2
            elif node.target is operator.getitem or _is_arithmetic(node):
                time |= 1
            else:
                time = latest_call = max(time, latest_call) | 1
            found[node], latest = time // 2, max(latest, time)
            if writes(node):
                count, latest_write = count + 1, time
        ready[node] = time
    return found, walls


def _is_arithmetic(node: fx.Node) -> bool:
    """On sizes. It waits for no other call."""
    return getattr(node.target, "__module__", "") in ("_operator", "math") or "sym_" in str(node.target)
