"""Turns a call of a Python function into the source of a graph."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode

from .._native.decompositions import decompositions
from .._native.runtime import Refused, source_of
from .calls import stand_in
from .watch import Watch

aten = torch.ops.aten

_INDEXING = {
    aten.embedding,
    aten.gather,
    aten.index,
    aten.index_put,
    aten.index_select,
    aten.scatter,
    aten.scatter_add,
}


class Graph(NamedTuple):
    source: str
    module: torch.fx.GraphModule
    # The tensors that the function found elsewhere than in its arguments. They follow those.
    captured: list[torch.Tensor]


def _graph_of(function: Callable[..., Any], tensors: Sequence[torch.Tensor]) -> torch.fx.GraphModule:
    tracer = make_fx(function, decompositions(), "fake", _allow_non_fake_inputs=True)
    try:
        return tracer(*[tensor.detach() for tensor in tensors])
    except GuardOnDataDependentSymNode as error:
        raise Refused("a branch or a size depends on a tensor's values") from error


def _is_literal(node: torch.fx.Node) -> bool:
    return all(user.target == aten.lift_fresh_copy.default for user in node.users)


def _is_given(node: Any) -> bool:
    is_alias = node.target in (aten.alias.default, aten.detach.default)
    return _is_given(node.args[0]) if is_alias else bool(node.op == "placeholder")


def _with_tensors_as_inputs(module: torch.fx.GraphModule) -> tuple[torch.fx.GraphModule, list[torch.Tensor]]:
    graph = torch.fx.Graph()
    captured: list[torch.Tensor] = []
    copies = {node: graph.placeholder(node.name) for node in module.graph.find_nodes(op="placeholder")}
    attributes = [(node, getattr(module, node.target)) for node in module.graph.find_nodes(op="get_attr")]
    numbers = []
    placeholders: dict[int, torch.fx.Node] = {}
    for node, tensor in attributes:
        if tensor.dim() == 0 and _is_literal(node):
            # A Python number that PyTorch wrapped, and that need not be copied to a GPU.
            numbers.append((node, tensor))
        elif id(tensor) in placeholders:
            copies[node] = placeholders[id(tensor)]
        else:
            copies[node] = placeholders[id(tensor)] = graph.placeholder(f"captured{len(captured)}")
            captured.append(tensor)
    for node, tensor in numbers:
        options = {"dtype": tensor.dtype, "device": tensor.device}
        copies[node] = graph.call_function(aten.full.default, ([], tensor.item()), options)
    graph.output(graph.graph_copy(module.graph, copies))
    return torch.fx.GraphModule({}, graph), captured


def _return_views_of_updated_inputs(graph: torch.fx.Graph) -> None:
    """`functionalize` returns the new values, where the function returned the input that holds them."""
    holders = {it.args[1]: it for it in graph.find_nodes(op="call_function", target=aten.copy_.default)}

    def on_input(node: Any) -> Any:
        if node in holders or not getattr(node.target, "is_view", False):
            return holders.get(node, node)
        if (base := on_input(node.args[0])) is node.args[0]:
            return node
        return graph.node_copy(node, lambda it: base if it is node.args[0] else it)

    output = graph.output_node()
    with graph.inserting_before(output):
        output.args = torch.fx.map_arg(output.args, on_input)


def _has_an_effect(node: torch.fx.Node) -> bool:
    """Eager fails on a bad index or divisor, whether or not the result is used."""
    op = getattr(node.target, "overloadpacket", None)
    if op in (aten.div, aten.fmod, aten.remainder):
        return node.meta["val"].is_cpu and not node.meta["val"].is_floating_point()
    return op in _INDEXING or node.is_impure()


def _open_numbers(graph: torch.fx.Graph, count: int) -> None:
    if not count:
        return
    nodes = [it for it in graph.nodes if it.op != "placeholder"]
    with graph.inserting_before(nodes[0]):
        parameters = {stand_in(at): graph.placeholder(f"number{at}") for at in range(count)}
    for value, parameter in parameters.items():
        parameter.meta["val"] = value
    for node in nodes:
        node.args, node.kwargs = torch.fx.node.map_aggregate(
            (node.args, node.kwargs), lambda it: parameters.get(it, it) if type(it) is float else it
        )
    if not all(it.users for it in parameters.values()):
        raise Refused("a number does not reach an operator as it is")


def trace(
    function: Callable[..., list[torch.Tensor]], tensors: Sequence[torch.Tensor], numbers: int
) -> Graph:
    """No value is read or changed. Updates in place become one `copy_` into each input, at the end.

    The stand-ins for so many `numbers` become its last parameters.
    """

    def watched(*traced: torch.Tensor) -> list[torch.Tensor]:
        with Watch():
            return function(*traced)

    module, captured = _with_tensors_as_inputs(_graph_of(watched, tensors))
    for node in module.graph.nodes:
        if torch.Tag.inplace_view in getattr(node.target, "tags", ()) and _is_given(node.args[0]):
            raise Refused(f"{node.target} changes the shape or strides of a tensor that it did not make")
    # A second pass, since decompositions write in place too. Global hooks must not see the module.
    functional = _graph_of(
        torch.func.functionalize(lambda *given: module.forward(*given)), [*tensors, *captured]
    )
    graph = functional.graph
    _return_views_of_updated_inputs(graph)
    _open_numbers(graph, numbers)
    graph.eliminate_dead_code(_has_an_effect)
    # `torch.tensor` leaves its values on the host, from where every call would copy them.
    device = next((it.device for it in [*tensors, *captured] if not it.is_cpu), "cpu")
    for at, node in enumerate(module.graph.find_nodes(op="placeholder")[len(tensors) :]):
        if _is_literal(node):
            captured[at] = captured[at].to(device)
    return Graph(source_of(graph), functional, captured)
