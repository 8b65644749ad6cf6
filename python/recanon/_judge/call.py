"""One call of an operator, and the tables of what is known about each."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import torch
from torch import Tensor

from .ball import Ball, Bound, as_operand

# A larger call is worked out in parts, which bounds its temporaries, and on a CPU keeps them in the cache.
ELEMENTS_IN_PART = {"cpu": 1 << 17, "cuda": 1 << 26}
Leaf = TypeVar("Leaf")


def all_of(kind: type[Leaf], value: Any) -> list[Leaf]:
    """In an operator's arguments or results. PyTorch's pytrees take several times as long."""
    if isinstance(value, (list, tuple, dict)):
        items = value.values() if isinstance(value, dict) else value
        return [leaf for it in items for leaf in all_of(kind, it)]
    return [value] if isinstance(value, kind) else []


def with_each(kind: type[Leaf], change: Callable[[Leaf], Any], arguments: dict[str, Any]) -> dict[str, Any]:
    def changed(value: Any) -> Any:
        if isinstance(value, (list, tuple)):
            return [*map(changed, value)]
        return change(value) if isinstance(value, kind) else value

    return {name: changed(it) for name, it in arguments.items()}


def tensors_in(value: Any) -> list[Tensor]:
    return all_of(Tensor, value)


@functools.cache
def name_of(operator: Any) -> str:
    """Without its overload. Only PyTorch's own operators go without their namespace."""
    namespace, name = operator._schema.name.split("::")
    return str(name) if namespace in ("aten", "prims") else f"{namespace}.{name}"


def by_name(operator: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> dict[str, Any]:
    slots = enumerate(operator._schema.arguments)
    return {
        it.name: args[at] if at < len(args) else kwargs.get(it.name, it.default_value) for at, it in slots
    }


@dataclass
class Call:
    operator: Any
    # All that the schema has, with a `Ball` for each tensor.
    arguments: dict[str, Any]
    # Eager's.
    results: list[Tensor]
    # The candidate's own value of the last result, if that is a decision and an output.
    guess: Tensor | None
    traits: set[str]

    @property
    def name(self) -> str:
        return name_of(self.operator)

    @property
    def dtype(self) -> torch.dtype:
        return self.results[0].dtype

    @property
    def first(self) -> Ball:
        return self.balls()[0]

    def balls(self) -> list[Ball]:
        return all_of(Ball, self.arguments)

    def operands(self, count: int, dtype: torch.dtype | None = None) -> list[Ball]:
        given = [*self.arguments.values()][:count]
        return [as_operand(it, dtype or self.dtype, self.results[0].device) for it in given]

    def on(self, part: Callable[[Ball], Tensor], **changed: Any) -> Any:
        """The operator's result for that part of each tensor."""
        given = with_each(Ball, part, self.arguments | changed)
        slots = self.operator._schema.arguments
        named = {it.name: given[it.name] for it in slots if it.kwarg_only and given[it.name] is not None}
        return self.operator(*(given[it.name] for it in slots if not it.kwarg_only), **named)

    def reduced_dims(self) -> list[int]:
        dims, rank = self.arguments.get("dim", self.arguments.get("dims")), self.first.eager.dim()
        dims = [dims] if isinstance(dims, int) else dims or range(rank)
        return sorted(dim % rank for dim in dims) if rank else []

    def parts(self, free: list[tuple[int, int]]) -> Iterator["Call"]:
        """`free` has the dimensions, of the operands and of the results, along which nothing is combined."""
        largest = max(it.numel() for it in (*self.results, *(ball.eager for ball in self.balls())))
        count = math.ceil(largest / ELEMENTS_IN_PART.get(self.results[0].device.type, largest))
        if count < 2 or not free:
            yield self
            return
        dim, result_dim = max(free, key=lambda it: min(self.results[0].shape[it[1]], count))
        length = self.results[0].shape[result_dim]
        step = math.ceil(length / count)

        def part(start: int) -> "Call":
            def cut(it: Tensor, dim: int) -> Tensor:
                is_repeated = it.dim() < -dim or it.shape[dim] == 1
                return it if is_repeated else it.narrow(dim, start, min(step, length - start))

            arguments = with_each(Ball, lambda it: it.map(lambda it: cut(it, dim)), self.arguments)
            results = [cut(it, result_dim) for it in self.results]
            guess = None if self.guess is None else cut(self.guess, result_dim)
            return replace(self, arguments=arguments, results=results, guess=guess)

        yield from map(part, range(0, length, step))


def is_exact(balls: Sequence[Ball]) -> bool:
    return all(it.centre is None for it in balls)


def nowhere(_: Call) -> list[tuple[int, int]]:
    return []


def everywhere(call: Call) -> list[tuple[int, int]]:
    return [(dim, dim) for dim in range(-call.results[0].dim(), 0)]


def where_kept(call: Call) -> list[tuple[int, int]]:
    rank, reduced = call.first.eager.dim(), call.reduced_dims()
    kept = [dim - rank for dim in range(rank) if dim not in reduced]
    return [(dim, dim if call.results[0].dim() == rank else at - len(kept)) for at, dim in enumerate(kept)]


# A rule bounds a call's result, or each of them. `None` says that eager's is exact.
Rule = Callable[[Call], Bound | list[Bound | None] | None]
Splits = Callable[[Call], list[tuple[int, int]]]
Registered = TypeVar("Registered", bound=Callable[..., Any])

RULES: dict[str, tuple[Rule, Splits]] = {}

COMPOSITES: dict[str, Callable[..., Any]] = {}


def rule(names: str, splits: Splits = nowhere) -> Callable[[Registered], Registered]:
    def register(function: Registered) -> Registered:
        RULES.update(dict.fromkeys(names.split(), (function, splits)))
        return function

    return register


def composite(names: str) -> Callable[[Registered], Registered]:
    """The function takes the arguments by name, and computes the same with operators that have rules."""

    def register(function: Registered) -> Registered:
        COMPOSITES.update(dict.fromkeys(names.split(), function))
        return function

    return register
