"""A call of a `@native` function: finds its trace and its program, and brings tensors to the target."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Hashable
from typing import Any

import torch
from torch import Tensor
from torch.fx.experimental.proxy_tensor import get_proxy_mode
from torch.utils import _pytree as pytree

from .._backend import record
from .._backend.entry import backend
from .._native.runtime import Refused, extension, target_for
from .calls import modes
from .state import Unsteady, Untraceable
from .trace import PLAIN, Arguments, Trace, is_numpy, is_plain, tracing_lock

# For each function. A trace that is dropped is made again, and its kernels stay loaded.
MOST_TRACES = 256
_CPU = torch.device("cpu")
_LEAVES = {*PLAIN, bool, int, float, str, type(None)}


class NativeFunction:
    def __init__(self, function: Callable[..., Any], target: str | None) -> None:
        self.function, self.target = function, target
        self.name = getattr(function, "__qualname__", type(function).__name__)
        self.traces: dict[Hashable, Trace | str] = {}
        # By their arguments, but for the values of numbers.
        self.latest: dict[Hashable, Trace] = {}
        self.why_untraced: str | None = None
        self.by_dynamo: Callable[..., Any] | None = None
        self.has_warned = self.has_met_other_tensors = False

    def __call__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if torch.compiler.is_compiling() or get_proxy_mode() is not None:
            # It becomes part of the graph of its caller.
            return self.function(*args, **kwargs)
        leaves, tree = _flattened(args, kwargs)
        tensors, has_arrays = {}, False
        for position, leaf in enumerate(leaves):
            if isinstance(leaf, Tensor):
                tensors[position] = leaf
            elif is_numpy(leaf, "ndarray"):
                tensors[position], has_arrays = _as_tensor(leaf), True
        if not all(map(is_plain, tensors.values())) or (tensors and _is_transformed()):
            if not self.has_met_other_tensors:
                record.note(self.name, "an argument is not a plain tensor")
            self.has_met_other_tensors = True
            return self.function(*args, **kwargs)
        traced = self._traced(leaves, tree, tensors)
        if not isinstance(traced, Trace):
            return self._without_a_trace(has_arrays)(*args, **kwargs)
        inputs, devices = [*tensors.values(), *traced.captured], set()
        for it in inputs:
            if it.requires_grad and torch.is_grad_enabled():
                return self._without_a_trace(has_arrays)(*args, **kwargs)
            devices.add(it.device)
        if has_arrays or len(devices) != 1 or (self.target and self.target != inputs[0].device.type):
            originals = [*[leaves[position] for position in tensors], *traced.captured]
            return traced.arranged(self._with_copies(traced, inputs, originals), leaves)
        mutated, run = traced.bound(inputs, devices.pop(), False)
        if mutated:
            _check_writes(mutated, inputs, extension.alias_groups(inputs))
        return traced.arranged(run(), leaves)

    def _with_copies(self, traced: Trace, inputs: list[Tensor], originals: list[Any]) -> list[Tensor]:
        """Of the inputs that are not on the target, and of the arrays that PyTorch cannot share."""
        home = next((it.device for it in inputs if not it.is_cpu), _CPU)
        device = home if self.target is None or self.target == home.type else _current(self.target)
        placed = [
            it if it.device == device else _moved(it, device, traced.addresses_storage) for it in inputs
        ]
        moved = [at for at, it in enumerate(inputs) if it is not placed[at]]
        repacked = [at for at, it in enumerate(originals) if it is not inputs[at] and not _can_be_shared(it)]
        mutated, run = traced.bound(placed, device, bool(moved))
        if mutated:
            _check_writes(mutated, originals, extension.alias_groups(inputs))
        if (moved or repacked) and not self.has_warned:
            self.has_warned = True
            what = f"tensors to {device}" if moved else "a reversed, unaligned or byte-swapped array"
            warnings.warn(f"{self.name} has to copy {what}, on every such call", stacklevel=4)

        outputs = run()
        for at in mutated:
            if at in moved:
                inputs[at].copy_(placed[at])
            if at in repacked:
                originals[at][...] = inputs[at].numpy()
        return outputs if device is home else [it.to(home) for it in outputs]

    def _without_a_trace(self, has_arrays: bool) -> Callable[..., Any]:
        """Dynamo follows Python's control flow and state, and gives gradients. Its NumPy has other types."""
        if has_arrays:
            return self.function
        self.by_dynamo = self.by_dynamo or torch.compile(self.function, backend=backend)
        return self.by_dynamo

    def _traced(self, leaves: list[Any], tree: Any, tensors: dict[int, Tensor]) -> Trace | str:
        """Or why it cannot be."""

        def key_of(position: int, leaf: Any) -> tuple[Any, ...]:
            if (it := tensors.get(position)) is not None:
                first = firsts.setdefault(id(leaf), position)
                return first, it is leaf, it.dtype, it.shape, it.stride(), it.device
            # As text, NaN equals itself and 0.0 is not -0.0.
            if isinstance(leaf, (float, complex, slice)) or is_numpy(leaf, "generic"):
                return type(leaf), repr(leaf)
            return type(leaf), leaf if isinstance(leaf, Hashable) else id(leaf)

        firsts: dict[int, int] = {}
        key = (tree, modes(), *map(key_of, range(len(leaves)), leaves))
        found = self.traces.get(key, self.why_untraced)
        if found is None or (isinstance(found, Trace) and not found.fits(tensors.values())):
            # Whether a number is zero often decides which calls there are.
            parts = zip(leaves, key[2:], strict=True)
            kind = (*key[:2], *(bool(it) if isinstance(it, (int, float)) else part for it, part in parts))
            whole = pytree.tree_structure((tuple(leaves), {})) if tree is None else tree
            given, latest = Arguments(leaves, whole, tensors), self.latest.get(kind)
            try:
                found = (latest and latest.for_other_numbers(given)) or Trace(self.function, given)
                _remember(self.latest, kind, found)
            except (Refused, Unsteady) as cause:
                if isinstance(cause, Untraceable):
                    self.by_dynamo = self.function
                found = self.why_untraced = str(cause)
                record.note(self.name, f"it is not traced as a whole, since {cause}")
            _remember(self.traces, key, found)
        return found


def _remember(traces: dict[Hashable, Any], key: Hashable, trace: Trace | str) -> None:
    with tracing_lock:
        traces[key] = trace
        if len(traces) > MOST_TRACES:
            del traces[next(iter(traces))]


def _flattened(args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[list[Any], Any]:
    """The tree is None if they are their own leaves, which PyTorch takes long to find out."""
    if not kwargs and all(type(it) in _LEAVES or is_numpy(it, "ndarray") for it in args):
        return [*args], None
    return pytree.tree_flatten((args, kwargs))


def _is_transformed() -> bool:
    return torch._C._are_functorch_transforms_active() or torch.autograd.forward_ad._current_level >= 0


def _current(kind: str) -> torch.device:
    target_for(device := torch.device(kind))
    return device if kind == "cpu" else torch.device(kind, torch.cuda.current_device())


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


def _moved(tensor: Tensor, device: torch.device, is_whole_storage: bool) -> Tensor:
    # The trace relies on the strides, which `to` does not keep.
    offset = int(tensor.storage_offset())
    last = sum((size - 1) * step for size, step in zip(tensor.shape, tensor.stride(), strict=True))
    start, length = offset, last + 1 if tensor.numel() else 0
    if is_whole_storage:
        start, length = 0, tensor.untyped_storage().nbytes() // tensor.itemsize
    moved = tensor.as_strided([length], [1], start).to(device)
    return moved.as_strided(tensor.shape, tensor.stride(), offset - start)


def _check_writes(mutated: list[int], originals: list[Any], groups: list[int | None]) -> None:
    for at in mutated:
        # The trace took its inputs to be apart, and put off every write until the end.
        if groups[at] is not None and groups.count(groups[at]) > 1:
            raise Refused("a tensor that is updated in place overlaps another argument")
        if is_numpy(originals[at], "ndarray") and not originals[at].flags.writeable:
            raise ValueError("an array that is updated in place is read-only")
