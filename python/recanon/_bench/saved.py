"""The layouts of what a forward graph saves for its backward graph. The compiler chooses them."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any
from unittest import mock

import torch

Layout = tuple[list[int], list[int]]


class Lowered(Exception):
    """Nothing more is needed of this compile."""


def strides_saved_for(
    job: dict[str, Any], compile_job: Callable[[dict[str, Any]], Any]
) -> dict[int, list[int]]:
    """By position, for the inputs that this compiler lays out otherwise than the captured one did."""
    forward, changed = job["whole"].get("forward"), dict[int, list[int]]()
    layouts = _output_layouts(lambda: compile_job(forward["job"])) if forward else {}
    for at, output in forward["saved"].items() if forward else []:
        captured, (shape, strides) = job["arguments"][int(at)], layouts.get(output, (None, [0]))
        if shape == captured.get("shape") and 0 not in strides:
            pairs = zip(captured["shape"], strides, captured["strides"], strict=True)
            changed |= {int(at): strides} if any(size > 1 and a != b for size, a, b in pairs) else {}
    return changed


def _output_layouts(compile_forward: Callable[[], Any]) -> dict[int, Layout]:
    from torch._inductor.graph import GraphLowering

    layouts: dict[int, Layout] = {}

    def stop(graph: Any) -> None:
        for at, it in enumerate(graph.graph_outputs):
            if it.has_tensor_output():
                layouts[at] = [*map(int, it.get_size())], [*map(int, it.get_stride())]
        raise Lowered

    # The compiler wraps every error. If the forward graph has one of its own, its job will say so.
    with mock.patch.object(GraphLowering, "compile_to_module", stop), contextlib.suppress(Exception):
        compile_forward()
    return layouts


def relaid(arguments: list[Any], strides: dict[int, list[int]]) -> list[Any]:
    def copy(it: torch.Tensor, strides: list[int]) -> torch.Tensor:
        return it.new_empty_strided(it.shape, strides).copy_(it)

    return [copy(it, strides[at]) if at in strides else it for at, it in enumerate(arguments)]
