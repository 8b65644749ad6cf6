"""When each node runs. A stage is a region for each device, and then some of PyTorch's calls in order."""

from __future__ import annotations

import operator

import torch
from torch import fx

from .kinds import APART, Kind, rank_of, tensors_of

Kinds = dict[fx.Node, Kind]
_WAVES = (torch.ops.aten.sin.default, torch.ops.aten.cos.default)


def writes(node: fx.Node) -> bool:
    return isinstance(node.target, torch._ops.OpOverload) and bool(node.target._schema.is_mutable)


def stages(graph: fx.Graph, kinds: Kinds) -> dict[fx.Node, int]:
    """For the nodes that are fused or outside. A region of some stage runs before the calls of that stage."""
    tables = _tables(graph, kinds)
    found, walls = _earliest(graph, kinds, tables)
    for node in reversed(graph.nodes):
        # What only a later region needs is computed there, and so is never stored.
        if kinds[node] is Kind.FUSED and not writes(node) and not _is_of_a_tuple(node) and node not in tables:
            users = readers(node, kinds)
            may_wait = all(
                kinds[it] is Kind.FUSED and walls[it] == walls[node] and APART not in it.meta for it in users
            )
            if users and may_wait:
                found[node] = min(found[it] for it in users)
    return found


def _tables(graph: fx.Graph, kinds: Kinds) -> set[fx.Node]:
    """Sines that many calls broadcast, as in a rotary embedding. Their readers wait for the next region.

    A kernel would otherwise hold a sine's long code for each element of a thread, and be slow to compile.
    """
    waves, found = set[fx.Node](), set[fx.Node]()
    for node in (it for it in graph.nodes if kinds[it] is not Kind.OUTSIDE):
        if node.target in _WAVES or any(
            it in waves and _rank(it) == _rank(node) for it in node.all_input_nodes
        ):
            waves.add(node)
            users = readers(node, kinds)
            if kinds[node] is Kind.FUSED and len(users) > 2 and all(_rank(node) < _rank(it) for it in users):
                found.add(node)
    return found


def _rank(node: fx.Node) -> int:
    return max(map(rank_of, tensors_of(node)), default=0)


def _is_of_a_tuple(node: fx.Node) -> bool:
    return node.target is operator.getitem or any(it.target is operator.getitem for it in node.users)


def readers(node: fx.Node, kinds: Kinds) -> list[fx.Node]:
    """Its users, and those of its views in their place."""
    return [
        it for user in node.users for it in (readers(user, kinds) if kinds[user] is Kind.FREE else [user])
    ]


def _earliest(
    graph: fx.Graph, kinds: Kinds, tables: set[fx.Node]
) -> tuple[dict[fx.Node, int], dict[fx.Node, int]]:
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
                time += 2 - time % 2 if APART in node.meta else time % 2
            elif node.target is operator.getitem or _is_arithmetic(node):
                time |= 1
            else:
                time = latest_call = max(time, latest_call) | 1
            found[node], latest = time // 2, max(latest, time)
            if writes(node):
                count, latest_write = count + 1, time
        ready[node] = time + (node in tables)
    return found, walls


def _is_arithmetic(node: fx.Node) -> bool:
    """On sizes. It waits for no other call."""
    return getattr(node.target, "__module__", "") in ("_operator", "math") or "sym_" in str(node.target)
