"""A call of a `@native` function: finds its trace and its program, and brings tensors to the target."""

from __future__ import annotations

import functools
import sys
import threading
import warnings
from collections.abc import Callable, Hashable
from typing import Any

import torch
from torch import Tensor
from torch.fx.experimental.proxy_tensor import get_proxy_mode
from torch.utils import _pytree as pytree

from .layout import Layouts, TensorLayout, addresses_storage, describe, span
from .planner import Refused
from .program import Program, compile_graph
from .targets import target_for
from .tracing import trace

# For each function. A trace that is dropped is made again, and its kernels stay loaded.
MOST_TRACES = 256
# The tracer keeps its state in globals.
_tracing = threading.RLock()


def _is_numpy(value: Any, kind: str) -> bool:
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(value, getattr(numpy, kind))


class Trace:
    """A function on arguments of one kind, of which `tensors` holds the tensors and arrays by position."""

    def __init__(
        self, function: Callable[..., Any], leaves: list[Any], tree: Any, tensors: dict[int, Tensor]
    ) -> None:
        self.offsets = [tensor.storage_offset() for tensor in tensors.values()]
        # The function's results, with Ellipsis for each tensor.
        self.results: list[Any] = []
        arrays = [position for position in tensors if not isinstance(leaves[position], Tensor)]
        has_only_arrays = 0 < len(arrays) == len(tensors)
        if arrays:
            # Only now, since NumPy need not be installed.
            from .traced_array import TracedArray

        def is_traced_array(value: Any) -> bool:
            return bool(arrays) and isinstance(value, TracedArray)

        def of_tensors(*traced: Tensor) -> list[Tensor]:
            given = list(leaves)
            for position, tensor in zip(tensors, traced, strict=True):
                given[position] = TracedArray(tensor) if position in arrays else tensor
            args, kwargs = pytree.tree_unflatten(given, tree)
            results, self.result_tree = pytree.tree_flatten(function(*args, **kwargs))
            self.is_array = [has_only_arrays or is_traced_array(it) for it in results]
            results = [it.tensor if is_traced_array(it) else it for it in results]
            self.results = [... if isinstance(it, Tensor) else it for it in results]
            return [it for it in results if isinstance(it, Tensor)]

        with _tracing:
            self.source, self.captured = trace(of_tensors, list(tensors.values()))
        self.addresses_storage = addresses_storage(self.source)
        self.program = functools.lru_cache(MOST_TRACES)(self._compile)

    def fits(self, tensors: list[Tensor]) -> bool:
        return not self.addresses_storage or self.offsets == [it.storage_offset() for it in tensors]

    def _compile(self, layouts: Layouts, device: torch.device) -> Program:
        return compile_graph(self.source, layouts, target_for(device))[0]

    def arranged(self, outputs: list[Tensor]) -> Any:
        remaining = iter(outputs)

        def filled(result: Any, is_array: bool) -> Any:
            if result is not ...:
                return result
            if not is_array:
                return next(remaining)
            array = next(remaining).cpu().numpy()
            return array if array.ndim else array[()]

        return pytree.tree_unflatten(map(filled, self.results, self.is_array), self.result_tree)


class NativeFunction:
    def __init__(self, function: Callable[..., Any], target: str | None) -> None:
        self.function, self.target = function, target
        self.name = getattr(function, "__qualname__", type(function).__name__)
        self.traces: dict[Hashable, Trace] = {}
        self.has_warned = False

    def __call__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if get_proxy_mode() is not None:
            # Another native function calls this one, which becomes part of its graph.
            return self.function(*args, **kwargs)
        leaves, tree = pytree.tree_flatten((args, kwargs))
        tensors = {
            position: it if isinstance(it, Tensor) else _as_tensor(it)
            for position, it in enumerate(leaves)
            if isinstance(it, Tensor) or _is_numpy(it, "ndarray")
        }
        traced = self._traced(leaves, tree, tensors)
        inputs = [*tensors.values(), *traced.captured]
        if torch.is_grad_enabled() and any(it.requires_grad for it in inputs):
            raise Refused(
                f"{self.name} computes no gradients: detach its tensors, or call it under torch.no_grad()"
            )

        home = next((it.device for it in inputs if not it.is_cpu), torch.device("cpu"))
        target = target_for(home if self.target in (None, home.type) else torch.device(str(self.target)))
        placed = [_placed(it, target.device, traced.addresses_storage) for it in inputs]
        layouts = describe(placed, traced.addresses_storage)
        program = traced.program(layouts, target.device)

        originals: list[Any] = [*(leaves[position] for position in tensors), *traced.captured]
        moved = {at for at, it in enumerate(inputs) if it is not placed[at]}
        repacked = {at for at, it in enumerate(originals) if it is not inputs[at] and not _can_be_shared(it)}
        if program.mutated:
            _check_writes(program.mutated, originals, describe(inputs) if moved else layouts)
        if (moved or repacked) and not self.has_warned:
            self.has_warned = True
            what = f"tensors to {target.device}" if moved else "a reversed, unaligned or byte-swapped array"
            warnings.warn(f"{self.name} has to copy {what}, on every such call", stacklevel=3)

        outputs = program.run(placed)
        for at in moved.intersection(program.mutated):
            inputs[at].copy_(placed[at])
        for at in repacked.intersection(program.mutated):
            originals[at][...] = inputs[at].numpy()
        return traced.arranged([it.to(home) for it in outputs])

    def _traced(self, leaves: list[Any], tree: Any, tensors: dict[int, Tensor]) -> Trace:
        def key_of(position: int, leaf: Any) -> tuple[Any, ...]:
            if (it := tensors.get(position)) is not None:
                return it is leaf, it.dtype, it.shape, it.stride(), it.device
            # As text, NaN equals itself and 0.0 is not -0.0.
            return type(leaf), repr(leaf) if isinstance(leaf, float) or _is_numpy(leaf, "generic") else leaf

        key = (tree, torch.get_default_dtype(), *map(key_of, range(len(leaves)), leaves))
        found = self.traces.get(key)
        if found is None or not found.fits(list(tensors.values())):
            found = Trace(self.function, leaves, tree, tensors)
            with _tracing:
                self.traces[key] = found
                if len(self.traces) > MOST_TRACES:
                    del self.traces[next(iter(self.traces))]
        return found


def _can_be_shared(array: Any) -> bool:
    has_whole_steps = all(step >= 0 and step % array.itemsize == 0 for step in array.strides)
    return bool(has_whole_steps and array.dtype.isnative and array.flags.aligned)


def _as_tensor(array: Any) -> Tensor:
    if not _can_be_shared(array):
        array = array.astype(array.dtype.newbyteorder("="), order="C")
    if array.flags.writeable:
        return torch.from_numpy(array)
    # PyTorch warns that it cannot protect the array, which `_check_writes` does.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return torch.from_numpy(array)


def _placed(tensor: Tensor, device: torch.device, is_whole_storage: bool) -> Tensor:
    if tensor.is_neg() or tensor.is_conj() or tensor.is_meta:
        raise Refused("a meta tensor, or a negated or conjugated view, does not hold its values")
    if tensor.device == device:
        return tensor
    # The trace relies on the strides, which `to` does not keep.
    offset = int(tensor.storage_offset())
    start, length = offset, span(tensor.shape, tensor.stride())
    if is_whole_storage:
        start, length = 0, tensor.untyped_storage().nbytes() // tensor.itemsize
    moved = tensor.as_strided([length], [1], start).to(device)
    return moved.as_strided(tensor.shape, tensor.stride(), offset - start)


def _check_writes(mutated: list[int], originals: list[Any], layouts: Layouts) -> None:
    groups = [it.alias_group for it in layouts.arguments if isinstance(it, TensorLayout)]
    for at in mutated:
        # The trace took its inputs to be apart, and put off every write until the end.
        if groups[at] is not None and groups.count(groups[at]) > 1:
            raise Refused("a tensor that is updated in place overlaps another argument")
        if _is_numpy(originals[at], "ndarray") and not originals[at].flags.writeable:
            raise ValueError("an array that is updated in place is read-only")
