"""Counts the calls of a graph, by the sizes that it is called with.

The counts are kept in a mapped file, so that counting costs no system call and outlasts any end of the
process. It has 64-bit integers: the number of modules that share the graph, and then rows of a count and the
sizes.
"""

from __future__ import annotations

import ctypes
import weakref
from collections.abc import Callable
from typing import Any

from .graphs import Saved

MOST_SIZES = 16_384
Reader = Callable[[list[Any]], int]


def readers_of(module: Any) -> dict[str, Reader]:
    """For each symbol of the inputs, what reads its value in a call."""
    import torch

    found: dict[str, Reader] = {}

    def note(size: Any, read: Any) -> None:
        if isinstance(size, torch.SymInt) and not size.node.is_nested_int() and size.node.expr.is_Symbol:
            found.setdefault(str(size.node.expr), read)

    values = [*enumerate(node.meta.get("val") for node in module.graph.find_nodes(op="placeholder"))]
    for at, value in values:
        note(value, lambda inputs, at=at: inputs[at])
    for at, value in values:
        if isinstance(value, torch.Tensor) and value.layout == torch.strided:
            for axis, (size, stride) in enumerate(zip(value.shape, value.stride(), strict=True)):
                note(size, lambda inputs, at=at, axis=axis: inputs[at].size(axis))
                note(stride, lambda inputs, at=at, axis=axis: inputs[at].stride(axis))
    return dict(sorted(found.items()))


def count(compiled: Any, saved: Saved, readers: dict[str, Reader]) -> None:
    import torch

    width, path = 1 + len(readers), saved.path.with_name(f".{saved.path.stem}.calls")
    length = 1 + width * (MOST_SIZES if readers else 1)
    # A full disk shows here, and not as a signal at the first count.
    path.write_bytes(bytes(8 * length))
    # Unlike Python's own mapping, it keeps no file open.
    storage: Any = torch.UntypedStorage.from_file(str(path), True, 8 * length)
    table: Any = (ctypes.c_int64 * length).from_address(storage.data_ptr())
    table.storage = storage
    run, reads, starts = compiled.current_callable, [*readers.values()], dict[tuple[int, ...], int]()

    def start_of(sizes: tuple[int, ...]) -> int:
        if len(starts) == MOST_SIZES:
            # By then the sizes that are known are a fair sample.
            return 1 + hash(sizes) % MOST_SIZES * width
        start = starts.setdefault(sizes, 1 + len(starts) * width)
        table[start + 1 : start + width] = sizes
        return start

    # One parameter stands for its module. Those that have been freed belong to no later step.
    position: int | None = None
    parameters: dict[int, weakref.ref[Any]] = {}

    def note_module(parameter: Any) -> None:
        key = id(parameter)
        parameters[key] = weakref.ref(parameter, lambda _: parameters.pop(key, None))
        table[0] = max(table[0], len(parameters))

    def counted(inputs: list[Any]) -> Any:
        nonlocal position
        if position is None:
            position = next((at for at, it in enumerate(inputs) if isinstance(it, torch.nn.Parameter)), -1)
        if position >= 0 and id(inputs[position]) not in parameters:
            note_module(inputs[position])
        if reads:
            sizes = tuple([read(inputs) for read in reads])
            table[starts[sizes] if sizes in starts else start_of(sizes)] += 1
        else:
            table[1] += 1
        return run(inputs)

    saved.sidecar["calls"] = {"symbols": [*readers]}
    compiled.current_callable = counted
