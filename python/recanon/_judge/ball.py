"""A float64 value, with the distance from it that rounding can explain at each element."""

import functools
import math
from typing import Any, NamedTuple

import torch
from torch import Tensor

# The small multiple: every rounding is allowed this many times its worst error.
SLACK = 2


class Bound(NamedTuple):
    value: Tensor
    error: Tensor | None


def is_real(dtype: torch.dtype) -> bool:
    return dtype.is_floating_point or dtype.is_complex


def widened(tensor: Tensor) -> Tensor:
    if tensor.is_complex():
        return tensor.to(torch.complex128)
    return tensor.double() if tensor.is_floating_point() else tensor


def distance(a: Tensor, b: Tensor) -> Tensor:
    if is_real(a.dtype) or is_real(b.dtype):
        return (widened(a) - widened(b)).abs()
    return (a != b).double().maximum((a.double() - b.double()).abs())


def unit(dtype: torch.dtype) -> float:
    """The relative error allowed for one rounding. In float64 the reference has as much again."""
    epsilon = torch.finfo(dtype).eps
    return SLACK * epsilon * (2 if epsilon < 1e-10 else 0.5)


def working_type(dtype: torch.dtype) -> torch.dtype:
    """The type that arithmetic on `dtype` is done in."""
    return dtype if dtype.itemsize >= 4 else torch.float32


def plus(a: Tensor | None, b: Tensor | None) -> Tensor | None:
    return b if a is None else a if b is None else a + b


def rounded(
    value: Tensor, carried: Tensor | None, dtype: torch.dtype, steps: float = 0, size: Tensor | None = None
) -> Bound:
    """`value` as a `dtype`, after `steps` roundings in the working type of numbers as large as `size`."""
    info, of_steps = torch.finfo(dtype), steps * unit(working_type(dtype))
    share = unit(dtype) + (of_steps if size is None else 0)
    # Underflow adds as much as a size of `least` would, since float32 and its like may flush to zero. It is
    # a power of two, so that it cancels exactly for a value of 0.
    least = 2.0 ** math.ceil(math.log2((info.tiny if info.tiny < 1e-30 else info.tiny * info.eps) / share))
    sizes = torch.threshold_(value.abs(), 0, -least)
    if size is not None and steps:
        sizes.add_(size, alpha=of_steps / share)
    error = torch.rsub(sizes, least * share, alpha=-share)
    return Bound(value, error if carried is None else error.add_(carried, alpha=1 + unit(dtype)))


def narrowed(bound: Bound, dtype: torch.dtype) -> Bound:
    """As a narrow type, with the error that this very value gets, which can be far below the worst."""
    (value, error), (_, worst) = bound, rounded(*bound, dtype)
    assert error is not None and worst is not None
    # What lies within `error` is rounded to something no further from it than the rounded value is.
    own = (value.to(dtype).double() - value).abs_().add_(error, alpha=2)
    return Bound(value, own.fmin(worst))


class Ball:
    """A tensor of the graph. Without a `centre`, eager's own values are exact."""

    def __init__(self, eager: Tensor, centre: Tensor | None = None, radius: Tensor | None = None) -> None:
        self.eager, self.centre, self.radius = eager, centre, radius

    @functools.cached_property
    def value(self) -> Tensor:
        return widened(self.eager) if self.centre is None else self.centre

    @functools.cached_property
    def error(self) -> Tensor | None:
        if self.radius is None:
            return None
        return (self.radius.abs() if self.radius.is_complex() else self.radius).double()

    @property
    def spread(self) -> Tensor:
        """The error, also where there is none."""
        if self.error is None:
            return self.eager.new_zeros((), dtype=torch.float64).expand(self.eager.shape)
        return self.error

    def end(self, side: int) -> Tensor:
        """The least (-1) or greatest (1) value that a right program may have."""
        if self.error is None:
            return self.value
        if self.value.dtype == torch.bool:
            return self.value.masked_fill(self.error != 0, side > 0)
        if is_real(self.value.dtype):
            return self.value.add(self.error, alpha=side)
        return self.value.long() + side * self.error.nan_to_num(math.inf).clamp(max=2**31).long()

    def shares_memory(self, tensor: Tensor) -> bool:
        held = (it for it in (self.eager, self.centre, self.radius) if it is not None)
        return any(it.untyped_storage() is tensor.untyped_storage() for it in held)

    def map(self, view: Any) -> "Ball":
        return Ball(*(None if it is None else view(it) for it in (self.eager, self.centre, self.radius)))  # type: ignore[arg-type]


def as_operand(operand: Ball | complex, dtype: torch.dtype, device: torch.device) -> Ball:
    """A tensor or a number as an operator that works in `dtype` gets it, rounded or not."""
    if not isinstance(operand, Ball):
        kind = {bool: torch.bool, int: torch.int64, float: torch.float64}.get(type(operand), torch.complex128)
        operand = Ball(torch.tensor(operand, dtype=kind, device="cpu"))
    own = operand.eager.dtype
    fits = own in (dtype, torch.bool) or (is_real(own) and own.itemsize < dtype.itemsize)
    if is_real(dtype) and not fits:
        value = operand.value if is_real(own) else operand.value.double()
        if operand.radius is not None:
            operand = Ball(operand.eager, *rounded(value, operand.error, dtype))
        elif (error := distance(value.to(dtype), value).nan_to_num(0, 0, 0)).any():
            operand = Ball(operand.eager, value, error * (SLACK if dtype.itemsize >= 4 else 1 + 2**-10))
    if operand.eager.device != device:
        operand = operand.map(lambda it: it.to(device, non_blocking=True))
    return operand
