"""Holds each element of a result to the reference."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from .ball import Ball, distance, unit, widened
from .call import ELEMENTS_IN_PART

EXPONENT_BITS = 0x7FF << 52


@dataclass
class Worst:
    index: list[int]
    value: float
    reference: float
    allowed: float


@dataclass
class Finding:
    name: str
    dtype: str
    shape: list[int]
    # Counts of the elements that are wrong, that may be anything, that are NaN, and that are surely not 0.
    wrong: int = 0
    open: int = 0
    nan: int = 0
    telling: int = 0
    # The largest distances from the reference, and their sum.
    error: float = 0
    eager_error: float = 0
    total_error: float = 0
    # At the worst element, the error over what is allowed.
    excess: float = -1
    worst: Worst | None = None

    def reason(self) -> str:
        assert self.worst is not None
        index, value, reference, allowed = vars(self.worst).values()
        return (
            f"{self.name} is wrong in {self.wrong} of {math.prod(self.shape)} elements: at {index} it has"
            f" {value:.9g}, and the reference {reference:.9g} ± {allowed:.2g}"
        )


def pieces(shape: torch.Size, most: int) -> Iterator[tuple[slice, ...]]:
    if shape.numel() <= most:
        yield tuple(slice(0, size) for size in shape)
        return
    step = max(most // shape[1:].numel(), 1)
    for start in range(0, shape[0], step):
        yield from ((slice(start, start + step), *rest) for rest in pieces(shape[1:], most))


def is_plainly_right(result: Tensor, expected: Ball) -> bool:
    """For varied inputs. It misses some that `compared` allows, in a tenth of the passes through memory."""
    if not result.is_floating_point() or result.itemsize == 1:
        return not result.is_complex() and has_same_values(result, expected.value)
    for piece in pieces(result.shape, ELEMENTS_IN_PART[result.device.type]) if result.numel() else []:
        ball = expected.map(lambda it, at=piece: it[at])
        excess = (ball.value - result[piece]).abs_().sub_(0 if ball.radius is None else ball.radius)
        if not (
            excess.max() <= 0 or excess.where(ball.eager.isfinite() & ball.value.isfinite(), 0).max() <= 0
        ):
            return False
    return True


def has_same_values(a: Tensor, b: Tensor) -> bool:
    return a.dtype == b.dtype and torch.equal(
        *(it.view(torch.uint8) if it.itemsize == 1 else it for it in (a, b))
    )


def compared(name: str, result: Tensor, expected: Ball, is_varied: bool, has_overflow: bool) -> Finding:
    """With varied inputs, nothing is asked of elements that are not finite in the reference or in eager."""
    finding = Finding(name, str(result.dtype).removeprefix("torch."), list(result.shape))
    if finding.dtype.startswith(("bits", "float4")):
        # They have no values but their bits.
        expected = Ball(expected.eager.unsqueeze(-1).view(torch.uint8))
        result = result.unsqueeze(-1).view(torch.uint8)
    if result.is_complex():
        result = torch.view_as_real(result.resolve_conj())
        expected = expected.map(lambda it: torch.view_as_real(it.resolve_conj()))
    for piece in pieces(result.shape, ELEMENTS_IN_PART[result.device.type]) if result.numel() else []:
        ball = expected.map(lambda it, at=piece: it[at])
        compare_piece(finding, piece, result[piece], ball, is_varied, has_overflow)
    return finding


def with_last_rounding(allowed: Tensor, want: Tensor, eager_error: Tensor, dtype: torch.dtype) -> Tensor:
    """An inexact result in a narrow type may go to either neighbour, or be rounded twice where eager's is."""
    size = want.abs().nan_to_num_(0, 0, 0).mul_(allowed.sign())
    spacing = (size.view(torch.int64) & EXPONENT_BITS).view(torch.float64).mul_(torch.finfo(dtype).eps)
    return eager_error.fmin(allowed + size * unit(dtype)).maximum(spacing).maximum(allowed)


def compare_piece(
    finding: Finding,
    piece: tuple[slice, ...],
    result: Tensor,
    ball: Ball,
    is_varied: bool,
    has_overflow: bool,
) -> None:
    # A bool that was never written is neither 0 nor 1.
    got = result.view(torch.uint8) if result.dtype == torch.bool else widened(result)
    want, eager, allowed = ball.value, widened(ball.eager), ball.spread
    eager_error = distance(eager, want)
    if result.is_floating_point() and result.itemsize < 4 and ball.error is not None:
        allowed = with_last_rounding(allowed, want, eager_error, result.dtype)
    error, is_open = distance(got, want), ~allowed.isfinite()
    is_wrong = got > 1 if result.dtype == torch.bool else error > allowed
    if result.dtype == torch.bool:
        is_wrong |= error > allowed
    if result.is_floating_point() and not (error + eager_error).isfinite().all():
        is_same = (got == want) | (got.isnan() & want.isnan())
        # Where eager's own rounding makes or avoids an infinity, a program may do the same.
        is_like_eager = ~((eager == want) | (eager.isnan() & want.isnan())) & (
            got.isfinite() == eager.isfinite()
        )
        may_overflow = (
            ~is_open & (want.abs() + allowed > torch.finfo(result.dtype).max) & (got == want * math.inf)
        )
        is_wrong = is_wrong.where(error.isfinite(), ~(is_same | is_like_eager | may_overflow))
        if has_overflow:
            is_wrong &= ~is_open
        if is_varied:
            is_open |= ~eager_error.isfinite()
            is_wrong &= eager_error.isfinite()
        error, eager_error = error.nan_to_num(0, 0, 0), eager_error.nan_to_num(0, 0, 0)
    excess = (error / allowed).nan_to_num(0, math.inf)
    excess = excess.masked_fill(is_wrong & (excess <= 1), math.inf)
    worst, at = excess.flatten().max(0)
    is_telling = (want != 0) & (distance(want, want.new_zeros(())) > allowed)
    sums = [it.sum() for it in (is_wrong, is_open, want.isnan(), is_telling, error)]
    there = [it.flatten()[at.view(1)][0] for it in (got, want, allowed)]
    # One wait for the device.
    figures = torch.stack(
        [it.double() for it in (*sums, error.max(), eager_error.max(), worst, at, *there)]
    ).tolist()
    for key, figure in zip(("wrong", "open", "nan", "telling"), figures, strict=False):
        setattr(finding, key, getattr(finding, key) + int(figure))
    total, largest, eagers, ratio, position, *values = figures[4:]
    finding.total_error += total
    finding.error, finding.eager_error = max(finding.error, largest), max(finding.eager_error, eagers)
    if ratio > finding.excess:
        steps = [result.shape[dim + 1 :].numel() for dim in range(result.dim())]
        index = [
            it.start + int(position) // step % size
            for it, step, size in zip(piece, steps, result.shape, strict=True)
        ]
        finding.excess, finding.worst = ratio, Worst(index, *values)
