"""A graph of ATen operators as a function that calls its regions, and PyTorch between them."""

from __future__ import annotations

import collections
import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from torch import Tensor, fx

from . import record
from .bindings import use_bindings
from .kinds import PARTS, Kind, classified, device_of, tensors_of
from .lifetimes import is_spare, outputs_in
from .region import Region, Run, finish_preparing, prepare
from .stages import stages

# Gets each region with the nodes that it computes, and gives what is called in its place.
Wrap = Callable[[Any, list[fx.Node]], Any]


def compiled(
    module: fx.GraphModule, refused: dict[str, str] | None = None, wrap: Wrap | None = None
) -> Callable[[list[Any]], Any]:
    """It empties the list of its arguments, so that each is freed after its last use."""
    builder = Builder(module.graph, refused or {}, wrap)
    prepare(builder.regions)
    if len(builder.regions) > 1:
        with builder.graph.inserting_before(builder.graph.output_node()):
            builder.graph.call_function(finish_preparing)
    else:
        finish_preparing()
    return fx.GraphModule(module, builder.graph).forward


def _without(refused: dict[str, str], graph: fx.Graph, reason: str) -> Run:
    """A refusal that names no operator of the region is of all of them."""
    names = {str(it.target) for it in graph.nodes if it.op == "call_function"}
    blamed = {it for it in names if reason.startswith((f"{it}:", f"{it} "))} - refused.keys() or names
    run = compiled(fx.GraphModule({}, graph), refused | dict.fromkeys(blamed, reason))
    return lambda arguments: run(list(arguments))


def _in_parts(whole: fx.Graph) -> fx.Graph:
    """For the compiler. The parts have no examples, so a region that is refused starts again from `whole`."""
    if not any(PARTS in it.meta for it in whole.nodes):
        return whole
    graph, copies = fx.Graph(), dict[fx.Node, fx.Node]()
    tracer = fx.proxy.GraphAppendingTracer(graph)
    for node in whole.nodes:
        if parts := node.meta.get(PARTS):
            given = (fx.Proxy(copies[it], tracer) if isinstance(it, fx.Node) else it for it in node.args)
            copies[node] = parts(*given).node
        else:
            copies[node] = graph.node_copy(node, copies.__getitem__)
    return graph


class Builder:
    def __init__(self, source: fx.Graph, refused: dict[str, str], wrap: Wrap | None) -> None:
        self.refused, self.wrap = refused, wrap
        self.kinds, left = classified(source, refused)
        for name, reason in left:
            record.note(name, reason)
        self.graph, self.regions = fx.Graph(), list[Region]()
        self.copies: dict[fx.Node, Any] = {}
        self.done: set[fx.Node] = set()
        self.places = {node: at for at, node in enumerate(source.nodes)}
        arguments = self.graph.placeholder("arguments")
        for at, node in enumerate(source.find_nodes(op="placeholder")):
            self.copies[node] = self.graph.call_function(operator.getitem, (arguments, at))
        self.graph.call_method("clear", (arguments,))
        by_stage = collections.defaultdict(list)
        for node, stage in stages(source, self.kinds).items():
            by_stage[stage].append(node)
        for _, nodes in sorted(by_stage.items()):
            by_device = collections.defaultdict(list)
            for node in (it for it in nodes if self.kinds[it] is Kind.FUSED):
                by_device[device_of(node if tensors_of(node) else node.all_input_nodes[0])].append(node)
            for device, members in by_device.items():
                self.add_region(members, device)
            for node in (it for it in nodes if self.kinds[it] is Kind.OUTSIDE):
                self.done.add(node)
                self.copy(node)
        self.copy(source.find_nodes(op="output")[0])
        use_bindings(self.graph)

    def copy(self, node: fx.Node) -> Any:
        """Views, attributes and tensors made from numbers come in when they are first needed."""
        if node not in self.copies:
            self.copies[node] = self.graph.node_copy(node, self.copy)
        return self.copies[node]

    def add_region(self, members: list[fx.Node], device: Any) -> None:
        inner, inside = fx.Graph(), set(members)
        self.done |= inside
        results = [it for member in members for it in self.results(member, inside)]
        held, inputs = self.closure([*members, *results])
        copies = {node: inner.placeholder(f"arg{at}") for at, node in enumerate(inputs)}
        for node, copy in copies.items():
            copy.meta = {"val": node.meta.get("val")}
        for at, node in enumerate(held):
            copies[node] = inner.node_copy(node, copies.__getitem__)
            copies[node]._rename(f"value{at}")
            copies[node].type = None
        inner.output(tuple(copies[it] for it in results))

        spare = [at for at, it in enumerate(inputs) if is_spare(it, self.kinds, self.done)]
        region = Region(_in_parts(inner), device, spare, functools.partial(_without, self.refused, inner))
        self.regions.append(region)
        run = self.wrap(region, members) if self.wrap else region.__call__
        call = self.graph.call_function(run, tuple(map(self.copy, inputs)))
        for at, node in enumerate(results):
            self.copies[node] = self.graph.call_function(operator.getitem, (call, at))

    def closure(self, members: Sequence[fx.Node]) -> tuple[list[fx.Node], list[fx.Node]]:
        """With the free nodes that they need, in order; and what all those take."""
        held, waiting, inputs = set(members), list(members), set[fx.Node]()
        while waiting:
            for given in (it for it in waiting.pop().all_input_nodes if it not in held):
                if self.kinds[given] is Kind.FREE:
                    held.add(given)
                    waiting.append(given)
                else:
                    inputs.add(given)
        ordered = sorted(held, key=self.places.__getitem__)
        return ordered, [
            *dict.fromkeys(it for node in ordered for it in node.all_input_nodes if it in inputs)
        ]

    def results(self, node: fx.Node, inside: set[fx.Node]) -> list[fx.Node]:
        """What is returned for a member. Its views for PyTorch's calls cost nothing there."""
        # Only PyTorch's views tell autograd when another output has been changed in place.
        views = self.views_for_pytorch(node) if outputs_in(node) <= 1 else []
        is_needed = any(it not in inside for it in self.users_but_for(views, node))
        return [node] * is_needed + views

    def views_for_pytorch(self, node: fx.Node) -> list[fx.Node]:
        found = []
        for user in node.users:
            has_sizes = all(it is node or it in self.copies for it in user.all_input_nodes)
            if self.kinds[user] is Kind.FREE and has_sizes and isinstance(user.meta["val"], Tensor):
                found += [user] * any(self.kinds[it] is Kind.OUTSIDE for it in user.users)
                found += self.views_for_pytorch(user)
        return found

    def users_but_for(self, views: list[fx.Node], node: fx.Node) -> Iterator[fx.Node]:
        """Through all views. Another region makes them again, and so needs `node` itself."""
        for user in node.users:
            if self.kinds[user] is Kind.FREE:
                yield from self.users_but_for(views, user)
            elif node not in views or self.kinds[user] is Kind.FUSED:
                yield user
