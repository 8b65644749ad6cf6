"""Writes a part of an input, such as a cache of keys, where it lies. AOTAutograd would copy all of it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import torch
from torch import fx
from torch.utils._pytree import tree_leaves

from .kinds import IN_PLACE, is_view

aten = torch.ops.aten
VIEWS = {aten.slice_scatter.default: aten.slice.Tensor, aten.select_scatter.default: aten.select.int}


def update_in_place(graph: fx.Graph) -> None:
    for write_back in graph.find_nodes(op="call_function", target=aten.copy_.default):
        given, updated = write_back.args[:2]
        if _may_write_sooner(given, updated, write_back):
            with graph.inserting_before(updated):
                _write(graph, updated).meta |= {IN_PLACE: True, "val": given.meta["val"]}
            for node in (write_back, updated):
                node.replace_all_uses_with(given)
                graph.erase_node(node)


def _may_write_sooner(given: fx.Node, updated: fx.Node, write_back: fx.Node) -> bool:
    if updated.target not in (aten.index_put.default, *VIEWS) or updated.args[0] is not given:
        return False
    others = [it for it in given.users if it not in (updated, write_back)]
    return (
        given.op == "placeholder"
        and given not in tree_leaves(updated.args[1:])
        and all(it < updated for it in _through_views(others))
        and all(it.op != "output" for it in _through_views(updated.users))
    )


def _through_views(users: Iterable[fx.Node]) -> Iterator[fx.Node]:
    for it in users:
        yield it
        if is_view(it):
            yield from _through_views(it.users)


def _write(graph: fx.Graph, updated: Any) -> fx.Node:
    given, values, *place = updated.args
    if updated.target is aten.index_put.default:
        return graph.call_function(aten.index_put_.default, updated.args, updated.kwargs)
    view = graph.call_function(VIEWS[updated.target], (given, *place), updated.kwargs)
    return graph.call_function(aten.copy_.default, (view, values))
