"""Describes arguments to the compiler: their layouts, their alignment, and which of them overlap."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from .planner import Refused

ALIGNMENT = 16


class TensorLayout(NamedTuple):
    dtype: torch.dtype
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    # In elements, from an aligned address.
    offset: int
    alias_group: int | None


class Layouts(NamedTuple):
    """Equal for arguments on which one program runs."""

    # A tuple of integers stands for a list of sizes.
    arguments: tuple[TensorLayout | tuple[int, ...] | float, ...]
    alias_group_bytes: tuple[int, ...]

    def as_request(self) -> dict[str, Any]:
        return {"inputs": list(map(_compact, self.arguments)), "alias_group_bytes": self.alias_group_bytes}


def _compact(argument: TensorLayout | tuple[int, ...] | float) -> list[Any]:
    if not isinstance(argument, TensorLayout):
        return ["S" if isinstance(argument, tuple) else "sc", argument]
    options = {"st": argument.strides, "off": argument.offset, "alias": argument.alias_group}
    return [argument.shape, str(argument.dtype), options]


def span(shape: Sequence[int], strides: Sequence[int]) -> int:
    """How many elements lie from a tensor's first to its last."""
    return 0 if 0 in shape else 1 + sum((size - 1) * step for size, step in zip(shape, strides, strict=True))


def addresses_storage(source: str) -> bool:
    """Whether a graph may reach outside its inputs, by offsets from the start of their storage."""
    return "as_strided" in source


def _reach(tensor: torch.Tensor, is_whole_storage: bool) -> tuple[int, int, int]:
    """The addresses of the first byte that a graph may touch, of its end, and of the first element."""
    storage = tensor.untyped_storage()
    # Meta storages have no address, so each gets an aligned one of its own.
    start = storage._cdata << 64 if tensor.is_meta else storage.data_ptr()
    first = start + int(tensor.storage_offset()) * tensor.itemsize
    if first % tensor.itemsize:
        raise Refused(f"a tensor of {tensor.dtype} does not start at a multiple of {tensor.itemsize} bytes")
    if not is_whole_storage:
        return first, first + span(tensor.shape, tensor.stride()) * tensor.itemsize, first
    if start % ALIGNMENT:
        raise Refused(f"as_strided needs storage that starts at a multiple of {ALIGNMENT} bytes")
    return start, start + storage.nbytes(), first


def describe(arguments: Sequence[Any], is_whole_storage: bool = False) -> Layouts:
    reaches = sorted(
        (*_reach(it, is_whole_storage), position)
        for position, it in enumerate(arguments)
        if isinstance(it, torch.Tensor) and it.numel()
    )
    # Each is a start, an end, and for its tensors their first addresses by position.
    runs: list[tuple[int, int, dict[int, int]]] = []
    for start, end, first, position in reaches:
        if runs and start < runs[-1][1]:
            start, earlier_end, members = runs.pop()
            runs.append((start, max(end, earlier_end), members | {position: first}))
        else:
            runs.append((start - start % ALIGNMENT, end, {position: first}))

    places: dict[int, tuple[int, int | None]] = {}
    group_bytes: list[int] = []
    # By position, since the order of addresses differs from call to call.
    for start, end, members in sorted(runs, key=lambda run: min(run[2])):
        some = arguments[min(members)]
        own_end = members[min(members)] + span(some.shape, some.stride()) * some.itemsize
        group = len(group_bytes) if len(members) > 1 or end > own_end else None
        if group is not None:
            group_bytes.append(end - start)
        for position, first in members.items():
            places[position] = (first - start) // arguments[position].itemsize, group

    def described(position: int, it: Any) -> Any:
        if isinstance(it, torch.Tensor):
            return TensorLayout(it.dtype, tuple(it.shape), it.stride(), *places.get(position, (0, None)))
        return tuple(it) if isinstance(it, (list, tuple)) else it

    return Layouts(tuple(described(*it) for it in enumerate(arguments)), tuple(group_bytes))
