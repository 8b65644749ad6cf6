"""Sums, in whose order programs differ, and in which the errors of the terms partly cancel."""

import functools
import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .arithmetic import number
from .ball import Ball, Bound, distance, is_real, rounded, unit, widened, working_type
from .call import Call, composite, is_exact, rule, where_kept
from .shadows import FLIP, OVERFLOW

# No program adds more terms than this one after the other.
LONGEST_CHAIN = 65_536
# Times the root of the summed squares of the terms' bounds. A rounding's deviation is a fifth of its worst
# bound, so this is seven deviations, but a flip can take all of its bound.
OF_ROUNDINGS, OF_FLIPS = 1.5, 5
# The same for eager's own errors.
OF_SLIPS = 7
# In terms: the usual size of a partial sum whose terms cancel.
USUAL_PARTIAL_SUM = 32
# Sums of so many terms are searched for a bias: in one term of so many, for so many sizes of partial sums.
LONG_SUM, SAMPLING_STEP, PARTIAL_SIZES = 8192, 15, 6

Part = Callable[[Ball], Tensor]
# Adds up one part of every term.
Total = Callable[[Part], Tensor]
# The same for a norm, of order 1 or 2.
Norm = Callable[[Part, int], Tensor]


def added(
    call: Call,
    total: Total,
    terms: list[Ball],
    count: Tensor,
    accumulator: torch.dtype,
    dim: int | None = None,
    norm_of: Norm | None = None,
    bias: Callable[[Tensor], Tensor] | None = None,
) -> Bound | None:
    """`dim` is one along which the terms lie side by side. `bias` takes the size of a partial sum."""
    if not is_real(call.dtype):
        return None if is_exact(terms) else Bound(total(number), total(lambda it: it.spread))
    norm_of = norm_of or (lambda part, order: total(lambda it: part(it).abs() ** order) ** (1 / order))
    value, mass, norm = total(number), norm_of(number, 1), norm_of(number, 2)
    # Each addition rounds a partial sum, and those roundings add up as a random walk does.
    chain = count.clamp(max=LONGEST_CHAIN)
    walk = (1 + chain.sqrt()) * norm + (1 + chain / count.clamp(min=1).sqrt() / 2) * value.abs()
    if dim is not None:
        # But terms with the same low bits are rounded the same way each time.
        repeated = functools.cache(functools.partial(repeats, dim=dim))
        walk += chain / 4 * total(repeated).abs()
        walk += chain.sqrt().clamp(max=USUAL_PARTIAL_SUM) * norm_of(repeated, 1)
    if bias is not None:
        walk += bias((chain / count).sqrt() * norm + chain / count * value.abs()) / unit(accumulator)
    error = unit(accumulator) * walk.minimum((count - 1).clamp(min=0) * mass)
    if any(it.error is not None for it in terms):
        worst, chance = total(lambda it: it.spread), norm_of(lambda it: it.spread, 2)
        chance *= OF_FLIPS if FLIP in call.traits else OF_ROUNDINGS
        slip = functools.cache(eager_slip)
        chance = chance.maximum(OF_SLIPS * norm_of(slip, 2))
        # Errors do not cancel among terms of one sign, or where eager shows that values are rounded alike.
        aligned = (value.abs() - 3 * norm).clamp(min=0) * (worst / mass).nan_to_num(0)
        alike = total(slip).abs()
        error = error + worst.minimum(chance + aligned + 2 * alike)
    # Terms can also share low bits that no neighbour shows. Eager does, as far as a chain can explain it.
    drift = (2 * distance(call.results[0], value)).fmin(unit(accumulator) * chain / 4 * value.abs())
    error = error.maximum(drift.nan_to_num_(0, 0, 0))
    # In another order, the terms of one sign overflow before those of the other are added.
    may_overflow = ((mass + value.abs()) / 2 > torch.finfo(accumulator).max) & call.results[0].isfinite()
    if may_overflow.any():
        call.traits.add(OVERFLOW)
    return rounded(value, error.masked_fill(may_overflow, math.inf), call.dtype)


def repeats(term: Ball, dim: int) -> Tensor:
    """The terms with the fraction of their neighbours, but for whole numbers, which add up exactly."""
    x = number(term)
    fractions = x.real.frac()
    return x.where((fractions == fractions.roll(1, dim)) & fractions.bool(), 0)


def shared_rounding(terms: Tensor, dims: list[int], partial: Tensor) -> Tensor:
    """An addition rounds its term to the last place of the partial sum, and shared low bits go one way."""
    longest = max(dims, key=terms.size)
    sample = terms.movedim(longest, 0)[::SAMPLING_STEP].movedim(0, longest).contiguous()
    place = partial.log2().ceil().exp2() * torch.finfo(torch.float32).eps
    place = place.view([1 if at in dims else size for at, size in enumerate(terms.shape)])
    sums = []
    for _ in range(PARTIAL_SIZES):
        sums.append((sample / place).round_().mul_(place).sub_(sample).sum(dims))
        place = place / 2
    worst = torch.stack(sums).abs().nan_to_num_(0, 0, 0).amax(0)
    return worst.view(partial.shape) * (terms.numel() / sample.numel())


def eager_slip(term: Ball) -> Tensor:
    """Eager's own error, as far as rounding explains it."""
    slip = (widened(term.eager) - number(term)).nan_to_num_(0, 0, 0)
    return slip if slip.is_complex() else slip.clamp_(-term.spread, term.spread)


@rule("sum", where_kept)
def bound_sum(call: Call) -> Bound | None:
    (x,), dims, result = call.operands(1), call.reduced_dims(), call.results[0]
    count = torch.full((), x.eager.numel() / result.numel(), dtype=torch.float64, device=result.device)
    longest = max(dims, key=x.eager.size, default=None)

    def total(part: Part) -> Tensor:
        return part(x).sum(dims).view(result.shape)

    def norm_of(part: Part, order: int) -> Tensor:
        return torch.as_tensor(torch.linalg.vector_norm(part(x), order, dims or None)).view(result.shape)

    def bias(partial: Tensor) -> Tensor:
        rank = x.eager.dim()
        return shared_rounding(number(x), [it % rank for it in dims or range(rank)], partial)

    accumulator = working_type(call.dtype)
    is_long = accumulator == torch.float32 and x.eager.numel() >= LONG_SUM * result.numel()
    return added(call, total, [x], count, accumulator, longest, norm_of, bias if is_long else None)


@rule("cumsum")
def bound_running_sum(call: Call) -> Bound | None:
    (x,), dim = call.operands(1), call.arguments["dim"]
    count = torch.ones_like(x.spread).cumsum(dim)
    # Eager keeps partial sums in the result's type on a GPU.
    return added(call, lambda part: part(x).cumsum(dim), [x], count, call.dtype, dim if count.dim() else None)


@rule("mm bmm")
def bound_matrix_product(call: Call) -> Bound | None:
    if call.dtype != torch.float32 or torch.get_float32_matmul_precision() != "highest":
        raise NotImplementedError
    a, b = call.operands(2)
    value, length = a.value @ b.value, a.value.shape[-1] ** 0.5
    norm = (a.value.square() @ b.value.square()).sqrt()
    error = unit(call.dtype) * ((2 + length) * norm + (1 + length / 2) * value.abs())
    return rounded(
        value, error + a.spread @ (b.value.abs() + b.spread) + a.value.abs() @ b.spread, call.dtype
    )


# In roundings of the working type, and in those of the result's where windows overlap.
WINDOW_STEPS, OVERLAP_STEPS = 16, 3


@rule("avg_pool2d avg_pool3d _adaptive_avg_pool2d _adaptive_avg_pool3d")
@rule("avg_pool2d_backward avg_pool3d_backward _adaptive_avg_pool2d_backward")
def bound_average(call: Call) -> Bound | None:
    x = call.first
    if not is_real(call.dtype):
        raise NotImplementedError

    def pooled(part: Tensor) -> Any:
        # The backward kernel for channels-last tensors has been wrong on a GPU.
        return call.on(lambda it: (part if it is x else it.value).contiguous())

    mass = pooled(x.value.abs())
    overlap = mass * (OVERLAP_STEPS * unit(call.dtype) if call.name.endswith("backward") else 0)
    return rounded(pooled(x.value), pooled(x.spread) + overlap, call.dtype, WINDOW_STEPS, mass)


@composite("mean")
def as_mean(self: Tensor, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> Tensor:
    total = self.sum(dim or None, keepdim, dtype=working_type(dtype or self.dtype))
    return (total / (self.numel() // total.numel())).to(dtype or self.dtype)


@composite("var_mean")
def as_moments(
    self: Tensor, dim: Any = None, correction: Any = None, keepdim: bool = False, unbiased: bool = True
) -> tuple[Tensor, Tensor]:
    x = self.to(working_type(self.dtype))
    centre = as_mean(x, dim, keepdim=True)
    apart = x - centre
    squares = (apart * apart).sum(dim or None, keepdim)
    freedom = max(x.numel() // centre.numel() - (int(unbiased) if correction is None else correction), 0)
    return (squares / freedom).to(self.dtype), centre.view(squares.shape).to(self.dtype)


@composite("var")
def as_variance(**arguments: Any) -> Tensor:
    return as_moments(**arguments)[0]
