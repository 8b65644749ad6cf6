"""What a plain eager run shows of a graph: the layout of its results, and which of them are decisions."""

import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

from .ball import is_real
from .call import name_of, tensors_in
from .labels import Labels
from .reference import Mode, is_random, written_by
from .shadows import whole_storage

HANGS_ON_VALUES = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}


class Place(NamedTuple):
    dtype: torch.dtype
    device: torch.device
    shape: torch.Size
    strides: tuple[int, ...]
    # In bytes: the address of the first element, and the end of the last.
    start: int
    end: int

    def overlaps(self, other: "Place") -> bool:
        return self.device == other.device and max(self.start, other.start) < min(self.end, other.end)

    def is_dense(self) -> bool:
        return self.end - self.start == self.shape.numel() * self.dtype.itemsize


def place_of(tensor: Tensor) -> Place:
    last = sum((size - 1) * step for size, step in zip(tensor.shape, tensor.stride(), strict=True))
    start, length = tensor.data_ptr(), (last + 1) * tensor.itemsize if tensor.numel() else 0
    return Place(tensor.dtype, tensor.device, tensor.shape, tensor.stride(), start, start + length)


def bytes_of(arguments: Sequence[Any]) -> dict[int, Tensor]:
    """Each storage, by the position of the first tensor in it."""
    tensors = [(at, it) for at, it in enumerate(arguments) if isinstance(it, Tensor) and it.numel()]
    firsts = {it.untyped_storage(): at for at, it in reversed(tensors)}
    return {at: whole_storage(arguments[at], torch.uint8) for at in sorted(firsts.values())}


def copied(arguments: Sequence[Any], positions: Any = None) -> list[Any]:
    """With the same offsets and aliases, and all their storages or those at `positions` in new memory."""
    chosen = [it for at, it in bytes_of(arguments).items() if positions is None or at in positions]
    fresh = {it.untyped_storage(): it.clone().untyped_storage() for it in chosen}

    def moved_over(it: Tensor) -> Tensor:
        storage = fresh.get(it.untyped_storage(), it.untyped_storage())
        return it.new_empty(0).set_(storage, it.storage_offset(), it.shape, it.stride())

    return [tree_map_only(Tensor, moved_over, it) for it in arguments]


def listed(outputs: Any) -> list[Any]:
    return list(tree_leaves(outputs))


class Survey(Mode):
    def __init__(
        self, forward: Callable[[list[Any]], Any], arguments: Sequence[Any], stand_ins: Mapping[str, Any]
    ) -> None:
        super().__init__()
        self.stand_ins = stand_ins
        self.decisions = weakref.WeakKeyDictionary[torch.UntypedStorage, tuple[int, Place]]()
        own = copied(arguments)
        self.positions = {it.untyped_storage(): at for at, it in bytes_of(own).items()}
        # Positions of storages, as `bytes_of` has them.
        self.written: set[int] = set()
        self.seeds: set[int] = set()
        self.random_operators: dict[str, Any] = {}
        self.labels = Labels(self.positions)
        # Whether other values in these inputs would show the same.
        self.holds_for_any_values = True
        with self:
            outputs = listed(forward(own))
        self.inputs, self.outputs = ([*map(described, it)] for it in (own, outputs))
        # By the number of a call: the output that shows its decision, and the layout that this had.
        self.shown: dict[int, tuple[int, Place]] = {}
        for at, output in enumerate(outputs):
            if isinstance(output, Tensor) and output.untyped_storage() in self.decisions:
                (number, made), shown = self.decisions[output.untyped_storage()], self.outputs[at]
                if (
                    made.is_dense()
                    and shown.is_dense()
                    and (made.dtype, *made[-2:]) == (shown.dtype, *shown[-2:])
                ):
                    self.shown[number] = at, made
        self.positions.clear()

    def __torch_dispatch__(self, operator: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.calls += 1
        name, kwargs = name_of(operator), kwargs or {}
        result = self.stand_ins.get(name, operator)(*args, **kwargs)
        given = [it.untyped_storage() for it in tensors_in((args, kwargs))]
        for storage in (it.untyped_storage() for it in written_by(operator, args, kwargs)):
            self.decisions.pop(storage, None)
            self.written |= {self.positions[storage]} if storage in self.positions else set()
        self.labels.follow(operator, name, [*args, *kwargs.values()], result)
        self.holds_for_any_values &= HANGS_ON_VALUES.isdisjoint(operator.tags)
        if is_random(operator):
            self.random_operators[name] = operator
        if name.startswith("inductor_") and given and given[0] in self.positions:
            self.seeds.add(self.positions[given[0]])
        for last in tensors_in(result)[-1:]:
            if not is_real(last.dtype) and last.numel() and last.untyped_storage() not in given:
                self.decisions[last.untyped_storage()] = self.calls, place_of(last)
        return result

    def guesses(self, outputs: list[Any]) -> dict[int, Tensor]:
        """The decisions in `outputs`, which are laid out as eager's."""
        shown = self.shown.items()
        return {number: outputs[at].as_strided(made.shape, made.strides) for number, (at, made) in shown}

    def misfit(self, arguments: Sequence[Any], outputs: list[Any]) -> str | None:
        """How the tensors differ from eager's in anything but their values."""
        if len(outputs) != len(self.outputs):
            return f"there are {len(outputs)} outputs, and eager has {len(self.outputs)}"
        names = [f"input {at}" for at in range(len(arguments))] + [
            f"output {at}" for at in range(len(outputs))
        ]
        rows = zip(names, map(described, [*arguments, *outputs]), [*self.inputs, *self.outputs], strict=True)
        places: list[tuple[str, Place, Place]] = []
        for name, ours, theirs in rows:
            if kind_of(ours) != kind_of(theirs):
                return f"{name} is {kind_of(ours)}, and eager's is {kind_of(theirs)}"
            if not isinstance(theirs, Place) or theirs.start == theirs.end:
                continue
            if any(
                size > 1 and a != b
                for size, a, b in zip(ours.shape, ours.strides, theirs.strides, strict=True)
            ):
                return f"{name} has strides {ours.strides}, and eager's has {theirs.strides}"
            for other, our_other, their_other in places if name.startswith("output") else []:
                if ours.overlaps(our_other) != theirs.overlaps(their_other):
                    says = ("shares", "does not") if ours.overlaps(our_other) else ("does not share", "does")
                    return f"{name} {says[0]} memory with {other}, and eager's {says[1]}"
                if (
                    ours.overlaps(our_other)
                    and ours.start - our_other.start != theirs.start - their_other.start
                ):
                    return f"{name} is another part of {other} than eager's is"
            places.append((name, ours, theirs))
        return None


def described(value: Any) -> Any:
    # A subclass could put off its work until it is looked at.
    return place_of(value) if type(value) is Tensor else value


def kind_of(value: Any) -> str:
    if isinstance(value, Place):
        return f"{str(value.dtype).removeprefix('torch.')}{list(value.shape)} on {value.device.type}"
    return f"a {type(value).__name__}" if isinstance(value, Tensor) else repr(value)[:80]
