"""A part of a graph that runs as native kernels."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import torch
from torch import Tensor, fx

from .._native.layout import ALIGNMENT, Layouts, describe
from .._native.planner import Refused
from .._native.program import compile_graph, request_for, source_of
from .._native.targets import target_for
from .stages import writes

# For each region. A program that is dropped is planned again, and its kernels stay loaded.
MOST_PROGRAMS = 512
Run = Callable[[Sequence[Any]], Sequence[Any]]


class Region:
    """`otherwise` compiles it anew, given why the compiler has refused it."""

    def __init__(
        self, graph: fx.Graph, device: torch.device, otherwise: Callable[[fx.Graph, str], Run]
    ) -> None:
        self.graph, self.target, self.otherwise = graph, target_for(device), otherwise
        self.source = source_of(graph)
        # Only then does it matter which inputs share memory.
        self.writes = any(map(writes, graph.nodes))
        self.programs: dict[Hashable, Run] = {}
        self.replacements: dict[str, Run] = {}

    def __call__(self, arguments: Sequence[Any]) -> Sequence[Any]:
        key: Hashable = describe(arguments) if self.writes else tuple(map(_key, arguments))
        if (run := self.programs.get(key)) is None:
            if len(self.programs) >= MOST_PROGRAMS:
                self.programs.clear()
            run = self.programs[key] = self._compiled(arguments)
        return run(arguments)

    def _layouts(self, arguments: Sequence[Any]) -> Layouts:
        if self.writes:
            return describe(arguments)
        return Layouts(tuple(describe([it]).arguments[0] for it in arguments), ())

    def _compiled(self, arguments: Sequence[Any]) -> Run:
        try:
            return compile_graph(self.source, self._layouts(arguments), self.target)[0].launch
        except Refused as refusal:
            if (reason := str(refusal)) not in self.replacements:
                self.replacements[reason] = self.otherwise(self.graph, reason)
            return self.replacements[reason]

    def expected_request(self) -> dict[str, Any] | None:
        """For the sizes that the graph was traced with, unless one of them depends on data."""
        try:
            arguments = [_example(node.meta["val"]) for node in self.graph.find_nodes(op="placeholder")]
            return request_for(self.source, self._layouts(arguments), self.target)
        except (KeyError, TypeError, Refused):
            return None


def _key(value: Any) -> Hashable:
    if isinstance(value, Tensor):
        return value.shape, value.stride(), value.data_ptr() % ALIGNMENT
    # As text, NaN equals itself and 0.0 is not -0.0.
    return value if type(value) is int else repr(value)


def _example(value: Any) -> Any:
    if isinstance(value, (torch.SymInt, torch.SymFloat, torch.SymBool)):
        return +value.node.hint
    if not isinstance(value, Tensor):
        return value
    with torch.utils._python_dispatch._disable_current_modes():
        shape, strides = ([*map(_example, it)] for it in (value.shape, value.stride()))
        return torch.empty_strided(shape, strides, dtype=value.dtype, device="meta")
