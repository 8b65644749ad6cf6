"""A part of a graph that runs as native kernels."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, fx
from torch.utils._python_dispatch import _disable_current_modes

from .._native.runtime import Refused, extension, source_of, target_for
from .stages import writes

Run = Callable[[Sequence[Any]], Sequence[Any]]
# The layers of a model repeat their regions, and so only the first has anything to do for a new size.
_shared = weakref.WeakValueDictionary[Any, extension.Graph]()
_preparing = set[threading.Thread]()


class Region:
    """It may write over the arguments at `spare`. `otherwise` compiles it anew, given why it is refused."""

    def __init__(
        self,
        graph: fx.Graph,
        device: torch.device,
        spare: list[int],
        otherwise: Callable[[str], Run],
    ) -> None:
        self.graph, self.otherwise = graph, otherwise
        self.native = _native(graph, target_for(device), spare)
        self.replacements: dict[str, Run] = {}

    def __call__(self, *arguments: Any) -> Sequence[Any]:
        try:
            return self.native(arguments)
        except Refused as refusal:
            reason = str(refusal)
        if reason not in self.replacements:
            self.replacements[reason] = self.otherwise(reason)
        return self.replacements[reason](arguments)

    def examples(self) -> list[Any] | None:
        """Arguments of the sizes that the graph was traced with, unless one of those depends on data."""
        try:
            return [_example(node.meta["val"]) for node in self.graph.find_nodes(op="placeholder")]
        except (KeyError, TypeError):
            return None


def prepare(regions: Sequence[Region]) -> None:
    """In the background, since PyTorch's libraries are slow on a first step too. A call waits for its own."""
    with _disable_current_modes():
        examples = [(it.native, given) for it in regions if (given := it.examples()) is not None]
    (thread := threading.Thread(target=extension.prepare, args=[examples])).start()
    _preparing.add(thread)


def finish_preparing() -> None:
    """Loading a kernel would spoil the capture of a CUDA graph, and a fork would wait for it for ever."""
    for thread in tuple(_preparing):
        thread.join()
        _preparing.discard(thread)


os.register_at_fork(before=finish_preparing)


def _native(graph: fx.Graph, target: extension.Target, spare: list[int]) -> extension.Graph:
    source, sizes = source_of(graph), [*map(_sizes, graph.find_nodes(op="placeholder"))]
    # Those of other sizes would take each other's place among the arguments that it knows again.
    key = source, target, *spare, *sizes
    if (native := _shared.get(key)) is None:
        sharing = extension.Sharing.ELEMENTS if any(map(writes, graph.nodes)) else extension.Sharing.NOTHING
        dynamic = any(None in it for it in sizes)
        native = _shared[key] = extension.Graph(source, target, sharing, spare=spare, dynamic=dynamic)
    return native


def _sizes(node: fx.Node) -> tuple[Any, ...]:
    """Its shape and strides, or the number that it is, with `None` for what is symbolic."""
    value = node.meta.get("val")
    numbers = (*value.shape, *value.stride()) if isinstance(value, Tensor) else (value,)
    return tuple(it if isinstance(it, (int, float)) else None for it in numbers)


def _example(value: Any) -> Any:
    if isinstance(value, (torch.SymInt, torch.SymFloat, torch.SymBool)):
        return +value.node.hint
    if not isinstance(value, Tensor):
        return value
    shape, strides = ([*map(_example, it)] for it in (value.shape, value.stride()))
    return torch.empty_strided(shape, strides, dtype=value.dtype, device="meta")
