"""Gives convolutions their images with the channels last, which libraries are much quicker on.

The kernels between them follow that layout. Outputs and PyTorch's other calls get eager's strides back.
"""

from __future__ import annotations

import contextlib
import operator
from typing import Any

import torch
from torch import Tensor, fx
from torch._dispatch.python import enable_python_dispatcher
from torch.fx.experimental.symbolic_shapes import statically_known_true, sym_eq

from .kinds import is_view, obstacle, rank_of, tensors_of

aten = torch.ops.aten
# How many of its first operands are images or weights.
CONVOLUTIONS = {aten.convolution.default: 2, aten.convolution_backward.default: 3}
# Beside those with PyTorch's tag for it.
ELEMENTWISE = {aten._to_copy.default, aten.batch_norm.default, aten.hardtanh.default}


def put_channels_last(module: fx.GraphModule) -> None:
    nodes = module.graph.nodes
    if any(map(_is_convolution, nodes)) and not any(it.meta.get("unbacked_bindings") for it in nodes):
        relayer = Relayer(module.graph)
        for node in list(module.graph.nodes):
            with module.graph.inserting_before(node):
                relayer.visit(node)
        module.recompile()


def _is_convolution(node: Any) -> bool:
    return node.target in CONVOLUTIONS and node.args[0].meta["val"].dim() == 4


def _lie_alike(a: Any, b: Any) -> bool:
    if isinstance(a, (list, tuple)):
        return all(map(_lie_alike, a, b))
    return not isinstance(a, Tensor) or statically_known_true(sym_eq(a.stride(), b.stride()))


def _evaluated(node: Any) -> Any:
    args, kwargs = fx.map_arg((node.args, node.kwargs), lambda it: it.meta["val"])
    with (
        torch._guards.detect_fake_mode([args, kwargs]) or contextlib.nullcontext(),
        enable_python_dispatcher(),
    ):
        return node.target(*args, **kwargs)


def _like_its_images(node: Any) -> Tensor | None:
    """The value of an elementwise call whose images all have the channels last, without evaluating it."""
    is_elementwise = node.target in ELEMENTWISE or torch.Tag.pointwise in getattr(node.target, "tags", ())
    old = node.meta["val"]
    if not is_elementwise or "memory_format" in node.kwargs or not isinstance(old, Tensor):
        return None
    # The stride of a dimension of one element could change the order of the others.
    if old.dim() != 4 or not all(isinstance(it, int) for it in old.shape) or min(old.shape[1:]) < 2:
        return None
    _, channels, height, width = old.shape
    strides = (height * width * channels, 1, width * channels, channels)
    images = [it for given in node.all_input_nodes for it in tensors_of(given) if rank_of(it) > 1]
    is_so = images and all(it.shape == old.shape and it.stride() == strides for it in images)
    return old.new_empty_strided(old.shape, strides) if is_so else None


class Relayer:
    def __init__(self, graph: fx.Graph) -> None:
        self.graph = graph
        # For each node whose strides have changed, its value in eager.
        self.eager: dict[fx.Node, Any] = {}
        self.turned: dict[fx.Node, fx.Node] = {}
        self.restored: dict[fx.Node, fx.Node] = {}

    def visit(self, node: Any) -> None:
        self.user = node
        if _is_convolution(node):
            count = CONVOLUTIONS[node.target]
            node.args = (*map(self.channels_last, node.args[:count]), *node.args[count:])
            return self.follow(node)
        changed = [it for it in node.all_input_nodes if it in self.eager]
        if changed and (
            node.target is operator.getitem or (node.op == "call_function" and not obstacle(node))
        ):
            # A view may not fit the new strides.
            with contextlib.suppress(RuntimeError, ValueError):
                return self.follow(node)
        for given in changed:
            node.replace_input_with(given, self.as_in_eager(given))

    def follow(self, node: fx.Node) -> None:
        value = _evaluated(node) if (like := _like_its_images(node)) is None else like
        # A view must not share its memory with what an output has been copied from.
        if is_view(node) or not _lie_alike(value, node.meta["val"]):
            self.eager[node] = node.meta["val"]
        node.meta["val"] = value
        node.meta.pop("tensor_meta", None)

    def call(self, target: Any, *args: Any, **kwargs: Any) -> fx.Node:
        made = self.graph.call_function(target, args, kwargs)
        kept = self.user.meta.keys() & {"recompute", "ac_graph_id"}
        made.meta = {"val": _evaluated(made)} | {key: self.user.meta[key] for key in kept}
        return made

    def channels_last(self, node: fx.Node) -> fx.Node:
        if node not in self.turned:
            is_so = node.meta["val"].is_contiguous(memory_format=torch.channels_last)
            self.turned[node] = (
                node if is_so else self.call(aten.clone.default, node, memory_format=torch.channels_last)
            )
        return self.turned[node]

    def as_in_eager(self, node: fx.Node) -> fx.Node:
        if node not in self.eager:
            return node
        if node not in self.restored:
            self.restored[node] = self.view_again(node) if is_view(node) else self.copied(node)
        return self.restored[node]

    def view_again(self, node: Any) -> fx.Node:
        args, kwargs = fx.map_arg((node.args, node.kwargs), self.as_in_eager)
        return self.call(node.target, *args, **kwargs)

    def copied(self, node: fx.Node) -> fx.Node:
        strides = [it.node.hint if isinstance(it, torch.SymInt) else it for it in self.eager[node].stride()]
        order = sorted(range(len(strides)), key=lambda dim: -strides[dim])
        if order == sorted(order):
            return self.call(aten.clone.default, node, memory_format=torch.contiguous_format)
        turned = self.call(aten.permute.default, node, order)
        copy = self.call(aten.clone.default, turned, memory_format=torch.contiguous_format)
        back = self.call(aten.permute.default, copy, [*map(order.index, range(len(order)))])
        # A view could not be changed in place by whoever gets it. Both copies are one kernel.
        return self.call(aten.clone.default, back)
