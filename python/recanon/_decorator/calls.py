"""The calls of PyTorch that a function makes. If it makes the same with other numbers, its trace still holds.

Finding that out runs only the function's own Python, which is many times as quick as a trace.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from types import FunctionType
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.fx.node import map_aggregate
from torch.overrides import TorchFunctionMode

from .overflow import overflow_in
from .state import CONSTANTS
from .watch import Watch

# Each hands a number on to its operator as it is, and beside floats no shape or dtype depends on it.
_ARITHMETIC = {
    *("add", "sub", "rsub", "mul", "div", "rdiv", "pow", "lerp", "addcmul", "addcdiv"),
    *("clamp", "clamp_min", "clamp_max", "lt", "le", "gt", "ge"),
}
# The number of a call, and that of an operand among its own.
Place = tuple[int, int]


class Call(NamedTuple):
    function: Any
    # The modes, the keywords, and the lists that the operands lie in.
    frame: Any
    operands: list[Any]

    def is_arithmetic(self) -> bool:
        tensors = [it for it in self.operands if isinstance(it, Tensor)]
        # A trace knows the values of constants, and would let the function read one made from a stand-in.
        has_unknowns = any(getattr(it, "constant", None) is None for it in tensors)
        return (
            _name(self.function) in _ARITHMETIC
            and has_unknowns
            and all(it.is_floating_point() for it in tensors)
        )


def modes() -> tuple[Any, ...]:
    """Those of PyTorch's that a trace depends on."""
    casts = [torch.is_autocast_enabled(it) and torch.get_autocast_dtype(it) for it in ("cpu", "cuda")]
    flags = torch.is_grad_enabled(), torch.are_deterministic_algorithms_enabled()
    return *casts, *flags, torch.get_default_dtype()


def stand_in(number: int) -> float:
    """What is traced for the number that is left open as this one. No constant has its digits."""
    return 0.6180339887498949 + number * 2.0**-40


def _name(function: Any) -> str:
    return str(getattr(function, "__name__", "")).removeprefix("_foreach_").strip("_")


def _call(function: Any, args: Any, kwargs: Any) -> Call:
    operands: list[Any] = []
    return Call(function, (modes(), *kwargs, map_aggregate((args, kwargs), operands.append)), operands)


def _is_number(value: Any) -> bool:
    return math.isfinite(value) if isinstance(value, float) else type(value) is int


def _is_same(a: Any, b: Any) -> bool:
    if isinstance(a, Tensor):
        return a is b
    # As text, NaN equals itself and 0.0 is not -0.0.
    return isinstance(a, CONSTANTS) and (a is b or (type(a), repr(a)) == (type(b), repr(b)))


class Log(TorchFunctionMode):
    """Notes each call of a traced function, and passes stand-ins for the numbers at the places `opened`."""

    def __init__(self, opened: Collection[Place]) -> None:
        super().__init__()
        self.opened = sorted(opened)
        self.calls: list[Call] = []
        self.results: list[Any] = []
        # The places of the numbers that may be left open.
        self.numbers: set[Place] = set()
        # Each traced tensor, with how many attributes it came with.
        self.tensors: list[tuple[Tensor, int]] = []

    def begin(self, stand_ins: Sequence[Tensor]) -> Log:
        self.fake_mode: Any = torch._guards.detect_fake_mode()
        map_aggregate(stand_ins, self._note)
        return self

    def can_be_followed(self) -> bool:
        """An attribute that the function has given a tensor would still be there."""
        return all(len(vars(it)) == count for it, count in self.tensors)

    def _note(self, value: Any) -> None:
        self.tensors += [(value, len(vars(value)))] if isinstance(value, Tensor) else []

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func is torch._C._set_grad_enabled:
            return func(*args, **kwargs)
        if error := overflow_in(_name(func), func, args, kwargs):
            raise error
        call, at = _call(func, args, kwargs), len(self.calls)
        if call.is_arithmetic():
            self.numbers |= {(at, place) for place, it in enumerate(call.operands) if _is_number(it)}
            operands = (self._passed((at, place), it) for place, it in enumerate(call.operands))
            args, kwargs = map_aggregate((args, kwargs), lambda _: next(operands))
        result = func(*args, **kwargs)
        self.calls.append(call)
        self.results.append(_own(result))
        map_aggregate(result, self._note)
        return result

    def _passed(self, place: Place, operand: Any) -> Any:
        return stand_in(self.opened.index(place)) if place in self.opened else operand


class Follower(TorchFunctionMode):
    """Answers each call from a log, for as long as it differs at most in numbers.

    After that the function runs on without values, since it may yet undo what it has set.
    """

    def __init__(self, log: Log) -> None:
        super().__init__()
        self.log, self.count, self.has_diverged = log, 0, False
        self.changed: dict[Place, Any] = {}
        self.watch = Watch()

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func is torch._C._set_grad_enabled:
            return func(*args, **kwargs)
        if self.has_diverged or self.is_done() or not self._follows(func, args, kwargs):
            self.has_diverged = True
            with self.log.fake_mode, self.watch:
                return func(*args, **kwargs)
        self.count += 1
        return _own(self.log.results[self.count - 1])

    def is_done(self) -> bool:
        return self.count == len(self.log.calls)

    def _follows(self, function: Any, args: Any, kwargs: Any) -> bool:
        call, known, before = _call(function, args, kwargs), self.log.calls[self.count], len(self.changed)
        if (call.function, call.frame) != (known.function, known.frame) or _is_the_users(call.function):
            return False
        for at, (operand, earlier) in enumerate(zip(call.operands, known.operands, strict=True)):
            if not _is_same(operand, earlier):
                if (self.count, at) not in self.log.numbers or not _is_number(operand):
                    return False
                self.changed[self.count, at] = operand
        return len(self.changed) == before or not overflow_in(_name(function), function, args, kwargs)


def _is_the_users(function: Any) -> bool:
    """One that asks for `__torch_function__` itself. Its body is not in the log, and may read anything."""
    return isinstance(function, FunctionType) and function.__module__.partition(".")[0] != "torch"


def _own(result: Any) -> Any:
    """The function may change a list that it gets."""
    return [*result] if type(result) is list else result
