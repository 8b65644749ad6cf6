"""A part of a graph that runs as native kernels."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, fx

from .._native.runtime import Refused, extension, source_of, target_for
from .stages import writes

Run = Callable[[Sequence[Any]], Sequence[Any]]


class Region:
    """It may write over the arguments at `spare`. `otherwise` compiles it anew, given why it is refused."""

    def __init__(
        self,
        graph: fx.Graph,
        device: torch.device,
        spare: list[int],
        otherwise: Callable[[fx.Graph, str], Run],
    ) -> None:
        self.graph, self.otherwise = graph, otherwise
        sharing = extension.Sharing.ELEMENTS if any(map(writes, graph.nodes)) else extension.Sharing.NOTHING
        self.native = extension.Graph(source_of(graph), target_for(device), sharing, spare=spare)
        self.replacements: dict[str, Run] = {}

    def __call__(self, *arguments: Any) -> Sequence[Any]:
        try:
            return self.native(arguments)
        except Refused as refusal:
            reason = str(refusal)
        if reason not in self.replacements:
            self.replacements[reason] = self.otherwise(self.graph, reason)
        return self.replacements[reason](arguments)

    def examples(self) -> list[Any] | None:
        """Arguments of the sizes that the graph was traced with, unless one of those depends on data."""
        try:
            return [_example(node.meta["val"]) for node in self.graph.find_nodes(op="placeholder")]
        except (KeyError, TypeError):
            return None


def _example(value: Any) -> Any:
    if isinstance(value, (torch.SymInt, torch.SymFloat, torch.SymBool)):
        return +value.node.hint
    if not isinstance(value, Tensor):
        return value
    shape, strides = ([*map(_example, it)] for it in (value.shape, value.stride()))
    return torch.empty_strided(shape, strides, dtype=value.dtype, device="meta")
