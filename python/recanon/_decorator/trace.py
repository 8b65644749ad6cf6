"""A function on arguments of one kind: its graph, what that depends on, and how its results are made."""

from __future__ import annotations

import contextlib
import copy
import functools
import operator
import sys
import threading
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils import _pytree as pytree

from .._backend.graph import compiled
from .._backend.kinds import takes_other_default
from .._native.runtime import Refused, addresses_storage, graph_of, target_for
from .calls import Follower, Log, Place
from .state import CONSTANTS, State, Unsteady, layout_of
from .tracing import trace
from .undo import Result, without_effects

# The tracer keeps its state in globals.
tracing_lock = threading.RLock()
PLAIN = (Tensor, torch.nn.Parameter)


def is_numpy(value: Any, kind: str) -> bool:
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(value, getattr(numpy, kind))


def is_plain(tensor: Tensor) -> bool:
    """Its memory holds its values, and no subclass has a say in its operators."""
    is_dense = type(tensor) in PLAIN and tensor.layout is torch.strided
    return is_dense and not (
        tensor.is_nested or tensor.is_meta or tensor.is_neg() or tensor.is_conj() or tensor._is_zerotensor()
    )


class Arguments(NamedTuple):
    leaves: list[Any]
    tree: Any
    # The tensors and the arrays among the leaves, by position.
    tensors: dict[int, Tensor]


class Mixed:
    """A graph of which PyTorch computes a part."""

    def __init__(self, module: torch.fx.GraphModule) -> None:
        inputs = module.graph.find_nodes(op="placeholder")
        written = module.graph.find_nodes(op="call_function", target=torch.ops.aten.copy_.default)
        self.mutated = [inputs.index(it.args[0]) for it in written if it.args[0] in inputs]
        self.compiled = compiled(module)

    def run(self, arguments: list[Any]) -> list[Tensor]:
        # The trace has the casts already.
        with torch.no_grad(), torch._C._DisableAutocast():
            return list(self.compiled(list(arguments)))


class Trace:
    """The numbers at the places `opened` among the function's calls become arguments of its graph."""

    def __init__(
        self, function: Callable[..., Any], given: Arguments, opened: Collection[Place] = ()
    ) -> None:
        self.function = function
        self.offsets = [tensor.storage_offset() for tensor in given.tensors.values()]

        def of_tensors(*traced: Tensor) -> list[Tensor]:
            self.stand_ins, self.log = traced, Log(opened)
            with self.log.begin(traced):
                self.outputs = self._call(given)
            return self.outputs

        source, module, self.captured = self._without_effects(
            given, lambda: trace(of_tensors, list(given.tensors.values()), len(opened))
        )
        if not all(map(is_plain, self.captured)):
            raise Unsteady("it uses a tensor that does not hold its values as they are")
        self.numbers = self._numbers({})
        self.layouts = self._layouts()
        self.addresses_storage = addresses_storage(source)
        self.needs_pytorch = any(map(takes_other_default, module.graph.nodes))
        # Its copies share both.
        self.graph_on = functools.cache(lambda it: graph_of(source, target_for(it), dynamic=bool(opened)))
        self.mixed = functools.cache(lambda: Mixed(module))

    def for_other_numbers(self, given: Arguments) -> Trace | None:
        """For tensors of the same layouts. `None` if the function then makes other calls."""
        if not self._has_offsets(given.tensors.values()) or self._layouts() != self.layouts:
            return None
        if not self.log.can_be_followed():
            return None
        other = copy.copy(self)

        def follow() -> tuple[Follower, list[Tensor] | None]:
            # A new trace meets any error again.
            with contextlib.suppress(Exception), Follower(self.log) as follower:
                return follower, other._call(given)
            return follower, None

        follower, outputs = other._without_effects(given, follow)
        if outputs is None or follower.has_diverged or not follower.is_done():
            return None
        if [*map(id, outputs)] != [*map(id, self.outputs)]:
            return None
        if follower.changed.keys() - self.log.opened:
            with contextlib.suppress(Refused):
                return Trace(self.function, given, follower.changed.keys() | self.log.opened)
            return None
        other.numbers = self._numbers(follower.changed)
        return other

    def fits(self, tensors: Collection[Tensor]) -> bool:
        return self._has_offsets(tensors) and self.state.holds()

    def _has_offsets(self, tensors: Collection[Tensor]) -> bool:
        return not self.addresses_storage or self.offsets == [it.storage_offset() for it in tensors]

    def _layouts(self) -> list[Any]:
        return [layout_of(it) for call in self.log.calls for it in call.operands if type(it) in PLAIN]

    def _numbers(self, changed: dict[Place, Any]) -> list[Any]:
        return [changed.get((call, at), self.log.calls[call].operands[at]) for call, at in self.log.opened]

    def _without_effects(self, given: Arguments, run: Callable[[], Result]) -> Result:
        others = [it for at, it in enumerate(given.leaves) if at not in given.tensors]
        with tracing_lock:
            self.state = State([self.function, *others])
            return without_effects(self.state, run)

    def _call(self, arguments: Arguments) -> list[Tensor]:
        """Runs the function on the stand-ins, and notes how its results are arranged. Gives their tensors."""
        leaves, tree, tensors = arguments
        arrays = [position for position in tensors if not isinstance(leaves[position], Tensor)]
        has_only_arrays = 0 < len(arrays) == len(tensors)
        if arrays:
            # Only now, since NumPy need not be installed.
            from .traced_array import TracedArray

        def is_traced_array(value: Any) -> bool:
            return bool(arrays) and isinstance(value, TracedArray)

        stand_ins: dict[int, Any] = {}
        for position, tensor in zip(tensors, self.stand_ins, strict=True):
            stand_ins.setdefault(id(leaves[position]), TracedArray(tensor) if position in arrays else tensor)
        given = [stand_ins.get(id(it), it) for it in leaves]
        args, kwargs = pytree.tree_unflatten(given, tree)
        results, self.result_tree = pytree.tree_flatten(self.function(*args, **kwargs))
        after, tree_after = pytree.tree_flatten((args, kwargs))
        if tree_after != tree or any(map(operator.is_not, after, given)):
            raise Unsteady("it changes a list or a dict among its arguments")
        positions = {id(given[position]): position for position in tensors}
        self.returned = [positions.get(id(it)) for it in results]
        self.is_array = [has_only_arrays or is_traced_array(it) for it in results]
        results = [it.tensor if is_traced_array(it) else it for it in results]
        for it in results:
            if not (isinstance(it, (Tensor, *CONSTANTS)) or is_numpy(it, "generic")):
                raise Unsteady(f"it returns a `{type(it).__name__}`")
        # With Ellipsis for each tensor.
        self.results = [... if isinstance(it, Tensor) else it for it in results]
        is_new_tensor = (self.results, self.returned, self.is_array) == ([...], [None], [False])
        self.is_one_tensor = self.result_tree.is_leaf() and is_new_tensor
        return [it for it in results if isinstance(it, Tensor)]

    def bound(
        self, tensors: Sequence[Tensor], device: torch.device, is_moved: bool
    ) -> tuple[list[int], Callable[[], list[Tensor]]]:
        """The positions that a call changes, and the call."""
        arguments = [*tensors, *self.numbers]
        try:
            if self.needs_pytorch:
                raise Refused("a call depends on the default dtype, which is not float32")
            call = self.graph_on(device).bind(arguments)
        except Refused:
            # PyTorch's calls would make their tensors on the device that was traced.
            if is_moved:
                raise
            return self.mixed().mutated, functools.partial(self.mixed().run, arguments)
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
