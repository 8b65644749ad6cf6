"""A call of a `@native` function: finds its trace and its program, and brings tensors to the target."""

from __future__ import annotations

import functools
import operator
import sys
import threading
import warnings
from collections.abc import Callable, Hashable
from typing import Any

import torch
from torch import Tensor
from torch.fx.experimental.proxy_tensor import get_proxy_mode
from torch.utils import _pytree as pytree

from .._backend import record
from .._backend.entry import backend
from .._backend.graph import compiled
from .._native.runtime import Refused, addresses_storage, extension, graph_of, target_for
from .state import CONSTANTS, State, Unsteady
from .tracing import trace

# For each function. A trace that is dropped is made again, and its kernels stay loaded.
MOST_TRACES = 256
# The tracer keeps its state in globals.
_tracing = threading.RLock()
_CPU = torch.device("cpu")
_PLAIN = (Tensor, torch.nn.Parameter)
_LEAVES = {*_PLAIN, bool, int, float, str, type(None)}


def _is_numpy(value: Any, kind: str) -> bool:
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(value, getattr(numpy, kind))


class Mixed:
    """A graph of which PyTorch computes a part."""

    def __init__(self, module: torch.fx.GraphModule) -> None:
        inputs = module.graph.find_nodes(op="placeholder")
        written = module.graph.find_nodes(op="call_function", target=torch.ops.aten.copy_.default)
        self.mutated = [inputs.index(it.args[0]) for it in written if it.args[0] in inputs]
        self.compiled = compiled(module)

    def run(self, arguments: list[Tensor]) -> list[Tensor]:
        # The trace has the casts already.
        with torch.no_grad(), torch._C._DisableAutocast():
            return list(self.compiled(list(arguments)))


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
            stand_ins: dict[int, Any] = {}
            for position, tensor in zip(tensors, traced, strict=True):
                stand_ins.setdefault(
                    id(leaves[position]), TracedArray(tensor) if position in arrays else tensor
                )
            given = [stand_ins.get(id(it), it) for it in leaves]
            args, kwargs = pytree.tree_unflatten(given, tree)
            results, self.result_tree = pytree.tree_flatten(function(*args, **kwargs))
            after, tree_after = pytree.tree_flatten((args, kwargs))
            if tree_after != tree or any(map(operator.is_not, after, given)):
                raise Unsteady("it changes a list or a dict among its arguments")
            positions = {id(given[position]): position for position in tensors}
            self.returned = [positions.get(id(it)) for it in results]
            self.is_array = [has_only_arrays or is_traced_array(it) for it in results]
            results = [it.tensor if is_traced_array(it) else it for it in results]
            for it in results:
                if not (isinstance(it, (Tensor, *CONSTANTS)) or _is_numpy(it, "generic")):
                    raise Unsteady(f"it returns a `{type(it).__name__}`")
            self.results = [... if isinstance(it, Tensor) else it for it in results]
            return [it for it in results if isinstance(it, Tensor)]

        with _tracing:
            self.state = State([function, *(it for at, it in enumerate(leaves) if at not in tensors)])
            try:
                self.source, self.module, self.captured = trace(of_tensors, list(tensors.values()))
            finally:
                if not (is_pure := self.state.holds()):
                    self.state.restore()
        if not is_pure:
            raise Unsteady("it changes Python state")
        if not all(map(_is_plain, self.captured)):
            raise Unsteady("it uses a tensor that does not hold its values as they are")
        self.addresses_storage = addresses_storage(self.source)
        self.graph_on = functools.cache(lambda device: graph_of(self.source, target_for(device)))
        self.is_one_tensor = self.result_tree.is_leaf() and (self.results, self.returned, self.is_array) == (
            [...],
            [None],
            [False],
        )

    def fits(self, tensors: list[Tensor]) -> bool:
        has_offsets = not self.addresses_storage or self.offsets == [it.storage_offset() for it in tensors]
        return has_offsets and self.state.holds()

    @functools.cached_property
    def mixed(self) -> Mixed:
        return Mixed(self.module)

    def bound(
        self, tensors: list[Tensor], device: torch.device, is_moved: bool
    ) -> tuple[list[int], Callable[[], list[Tensor]]]:
        """The positions that a call changes, and the call."""
        try:
            call = self.graph_on(device).bind(tensors)
        except Refused:
            # PyTorch's calls would make their tensors on the device that was traced.
            if is_moved:
                raise
            return self.mixed.mutated, functools.partial(self.mixed.run, tensors)
        return call.mutated, call.run

    def arranged(self, outputs: list[Tensor], leaves: list[Any]) -> Any:
        if self.is_one_tensor:
            return outputs[0]
        remaining = iter(outputs)

        def filled(result: Any, is_array: bool) -> Any:
            if result is not ...:
                return result
            if not is_array:
                return next(remaining)
            array = next(remaining).cpu().numpy()
            return array if array.ndim else array[()]

        results = zip(map(filled, self.results, self.is_array), self.returned, strict=True)
        return pytree.tree_unflatten(
            [it if at is None else leaves[at] for it, at in results], self.result_tree
        )


class NativeFunction:
    def __init__(self, function: Callable[..., Any], target: str | None) -> None:
        self.function, self.target = function, target
        self.name = getattr(function, "__qualname__", type(function).__name__)
        self.traces: dict[Hashable, Trace | str] = {}
        self.why_untraced: str | None = None
        self.by_dynamo: Callable[..., Any] | None = None
        self.has_warned = self.has_met_other_tensors = False

    def __call__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if torch.compiler.is_compiling() or get_proxy_mode() is not None:
            # It becomes part of the graph of its caller.
            return self.function(*args, **kwargs)
        leaves, tree = _flattened(args, kwargs)
        tensors = {
            position: it if isinstance(it, Tensor) else _as_tensor(it)
            for position, it in enumerate(leaves)
            if isinstance(it, Tensor) or _is_numpy(it, "ndarray")
        }
        if not all(map(_is_plain, tensors.values())) or (tensors and _is_transformed()):
            if not self.has_met_other_tensors:
                record.note(self.name, "an argument is not a plain tensor")
            self.has_met_other_tensors = True
            return self.function(*args, **kwargs)
        traced = self._traced(leaves, tree, tensors)
        inputs = [*tensors.values(), *(traced.captured if isinstance(traced, Trace) else [])]
        needs_gradients = torch.is_grad_enabled() and any(it.requires_grad for it in inputs)
        if needs_gradients or not isinstance(traced, Trace):
            has_arrays = any(it is not leaves[at] for at, it in tensors.items())
            return self._without_a_trace(has_arrays)(*args, **kwargs)

        home = next((it.device for it in inputs if not it.is_cpu), _CPU)
        device = home if self.target is None or self.target == home.type else _current(self.target)
        originals: list[Any] = [*[leaves[position] for position in tensors], *traced.captured]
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
            warnings.warn(f"{self.name} has to copy {what}, on every such call", stacklevel=3)

        outputs = run()
        for at in mutated:
            if at in moved:
                inputs[at].copy_(placed[at])
            if at in repacked:
                originals[at][...] = inputs[at].numpy()
        return traced.arranged(outputs if device is home else [it.to(home) for it in outputs], leaves)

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
            if isinstance(leaf, (float, complex, slice)) or _is_numpy(leaf, "generic"):
                return type(leaf), repr(leaf)
            return type(leaf), leaf if isinstance(leaf, Hashable) else id(leaf)

        firsts: dict[int, int] = {}
        casts = [torch.is_autocast_enabled(it) and torch.get_autocast_dtype(it) for it in ("cpu", "cuda")]
        modes = (
            torch.is_grad_enabled(),
            torch.are_deterministic_algorithms_enabled(),
            torch.get_default_dtype(),
        )
        key = (tree, *modes, *casts, *map(key_of, range(len(leaves)), leaves))
        found = self.traces.get(key, self.why_untraced)
        if found is None or (isinstance(found, Trace) and not found.fits(list(tensors.values()))):
            try:
                whole = pytree.tree_structure((tuple(leaves), {})) if tree is None else tree
                found = Trace(self.function, leaves, whole, tensors)
            except (Refused, Unsteady) as cause:
                found = self.why_untraced = str(cause)
                record.note(self.name, f"it is not traced as a whole, since {cause}")
            with _tracing:
                self.traces[key] = found
                if len(self.traces) > MOST_TRACES:
                    del self.traces[next(iter(self.traces))]
        return found


def _flattened(args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[list[Any], Any]:
    """The tree is None if they are their own leaves, which PyTorch takes long to find out."""
    if not kwargs and all(type(it) in _LEAVES or _is_numpy(it, "ndarray") for it in args):
        return [*args], None
    return pytree.tree_flatten((args, kwargs))


def _is_plain(tensor: Tensor) -> bool:
    """Its memory holds its values, and no subclass has a say in its operators."""
    is_dense = type(tensor) in _PLAIN and tensor.layout is torch.strided
    return is_dense and not (
        tensor.is_nested or tensor.is_meta or tensor.is_neg() or tensor.is_conj() or tensor._is_zerotensor()
    )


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
        if _is_numpy(originals[at], "ndarray") and not originals[at].flags.writeable:
            raise ValueError("an array that is updated in place is read-only")
