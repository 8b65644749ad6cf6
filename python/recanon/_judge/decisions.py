"""Comparisons and choices, which rounding can flip where the values are close, and nowhere else."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .arithmetic import number, own_formula
from .ball import Ball, Bound, as_operand, distance
from .call import Call, everywhere, is_exact, rule, where_kept
from .shadows import FLIP


def decided(call: Call, value: Tensor, doubt: Tensor, may_be: Callable[[Tensor], Tensor]) -> Bound:
    """Where the candidate shows a decision that it `may_be`, all that follows must agree with that."""
    if call.guess is not None:
        return Bound(call.guess.where(may_be(call.guess), value), None)
    if not doubt.any():
        return Bound(value, None)
    call.traits.add(FLIP)
    return Bound(value, doubt)


@rule("eq ne lt le gt ge", everywhere)
def bound_comparison(call: Call) -> Bound | None:
    given = (it.eager if isinstance(it, Ball) else it for it in call.arguments.values())
    a, b = operands = call.operands(2, torch.result_type(*given))
    if is_exact(operands):
        return None
    reach = a.spread + b.spread
    is_close = ((distance(a.value, b.value) <= reach) | reach.isnan()) & (reach != 0)
    return decided(call, own_formula(call)(a.value, b.value), is_close, lambda _: is_close)


def rising(formula: Callable[..., Tensor], operands: Sequence[Ball]) -> Bound | None:
    """For an operator that rounds nothing, and whose result never falls when an operand rises."""
    if is_exact(operands):
        return None
    value = formula(*(it.value for it in operands))
    if all(it.error is None for it in operands):
        return Bound(value, None)
    low, high = (distance(formula(*(it.end(side) for it in operands)), value) for side in (-1, 1))
    return Bound(value, low.maximum(high))


@rule("maximum minimum fmax fmin logical_and logical_or bitwise_and bitwise_or", everywhere)
def bound_pair(call: Call) -> Bound | None:
    dtype = call.first.eager.dtype if call.dtype == torch.bool else call.dtype
    return rising(own_formula(call), call.operands(2, dtype))


@rule("relu clamp clamp_min clamp_max", everywhere)
def bound_limits(call: Call) -> Bound | None:
    limits = {it: call.arguments.get(it) for it in ("min", "max")} if len(call.arguments) > 1 else {"min": 0}
    given = {side: it for side, it in limits.items() if it is not None}
    operands = [as_operand(it, call.dtype, call.results[0].device) for it in (call.first, *given.values())]

    def limited(x: Tensor, *ends: Tensor) -> Tensor:
        for side, end in zip(given, ends, strict=True):
            x = x.maximum(end) if side == "min" else x.minimum(end)
        return x

    return rising(limited, operands)


@rule("where masked_fill", everywhere)
def bound_choice(call: Call) -> Bound | None:
    operands = call.operands(3)
    condition, a, b = [operands[at] for at in (1, 2, 0)] if "mask" in call.arguments else operands
    if is_exact(operands):
        return None
    error = a.spread.where(condition.value, b.spread)
    if condition.error is not None:
        apart = distance(a.value, b.value).masked_fill(a.value == b.value, 0)
        error = error.where(condition.error == 0, apart + a.spread.maximum(b.spread))
    return Bound(a.value.where(condition.value, b.value), error)


@rule("amax amin any all", where_kept)
def bound_extreme(call: Call) -> Bound | None:
    return rising(lambda x: call.on(lambda _: x), [call.first])


def winner(call: Call, rivals: Ball, labels: Tensor, won: Tensor) -> Bound:
    """`won` labels the greatest along the last dimension. Of equal and exact values, the first wins."""
    is_winner = labels == won.unsqueeze(-1)
    is_inexact = rivals.spread != 0
    may_win = ~(rivals.end(1) < rivals.end(-1).amax(-1, keepdim=True))
    may_win &= is_inexact | (is_inexact & is_winner).any(-1, keepdim=True)
    # NaN wins whatever was rounded.
    may_win = may_win & ~rivals.value.isnan().any(-1, keepdim=True) | is_winner
    doubt = (labels - won.unsqueeze(-1)).abs().mul(may_win).amax(-1)
    return decided(call, won, doubt, lambda guess: (may_win & (labels == guess.unsqueeze(-1))).any(-1))


@rule("argmax argmin max min", where_kept)
def bound_position(call: Call) -> Bound | list[Bound | None] | None:
    x = call.first
    if len(call.balls()) > 1:
        raise NotImplementedError
    if is_exact([x]):
        return None
    if len(call.results) == 1 and not call.name.startswith("arg"):
        return rising(lambda x: call.on(lambda _: x), [x])
    dims, shape = call.reduced_dims(), call.results[0].shape
    rivals = x.map(lambda it: it.movedim(dims, list(range(-len(dims), 0))).reshape(*shape, -1))
    rivals = Ball(rivals.eager, number(rivals) * (-1 if call.name.endswith("min") else 1), rivals.error)
    labels = torch.arange(rivals.value.shape[-1], device=x.eager.device)
    position = winner(call, rivals, labels, rivals.value.argmax(-1))
    return [rising(lambda x: call.on(lambda _: x)[0], [x]), position] if len(call.results) > 1 else position


def by_image(call: Call) -> list[tuple[int, int]]:
    return [(dim, dim) for dim in range(-call.first.eager.dim(), -2)]


@rule("max_pool2d_with_indices _low_memory_max_pool_with_offsets", by_image)
def bound_pooling(call: Call) -> list[Bound | None] | None:
    x, shape = call.first, call.results[0].shape
    if is_exact([x]):
        return None
    if len(call.arguments["kernel_size"]) > 2:
        raise NotImplementedError

    def pair(name: str) -> list[int]:
        given: Any = call.arguments[name] or call.arguments["kernel_size"]
        return [given] * 2 if isinstance(given, int) else [given[0], given[-1]]

    def windows(image: Tensor, outside: float) -> Tensor:
        slots = zip(*map(pair, ("kernel_size", "stride", "padding", "dilation")), shape[-2:], strict=True)
        for at, (size, stride, padding, dilation, count) in enumerate(slots):
            span = (size - 1) * dilation + 1
            image = F.pad(image, [0, 0, padding, padding + stride], value=outside)
            image = image.unfold(-2, span, stride)[..., :count, :, ::dilation]
            # The other side is next.
            image = image.movedim(-1, 0) if at else image.movedim(-1, 0).transpose(-1, -2)
        return image.transpose(-1, -2).transpose(0, 1).flatten(0, 1).movedim(0, -1)

    rivals = Ball(x.eager, windows(number(x), -math.inf), windows(x.spread, 0))
    height, width = x.eager.shape[-2:]
    labels = torch.arange(rivals.value.shape[-1], device=x.eager.device)
    if call.results[1].dtype == torch.int64:
        labels = windows(torch.arange(height * width, device=x.eager.device).view(height, width), -1)
    won = call.on(lambda it: it.value.contiguous())[1]
    return [rising(lambda x: call.on(lambda _: x.contiguous())[0], [x]), winner(call, rivals, labels, won)]


@rule("sort topk")
def bound_order(call: Call) -> list[Bound | None] | None:
    """Equal values may come in any order, unless it is stable."""
    x, dim, (kept, _) = call.first, call.arguments["dim"], call.results
    if x.eager.dim() == 0 or (is_exact([x]) and call.arguments.get("stable")):
        return None
    if call.arguments.get("sorted") is False:
        raise NotImplementedError
    is_falling, count = (
        bool(call.arguments.get("descending") or call.arguments.get("largest")),
        kept.shape[dim],
    )
    values, order = x.value.sort(dim=dim, descending=is_falling, stable=True)
    low, high = (x.end(side).sort(dim=dim, descending=is_falling).values for side in (-1, 1))
    meets = (low.roll(1, dim) <= high) & (low <= high.roll(1, dim))
    meets.narrow(dim, 0, 1).fill_(False)
    doubt = (meets | meets.roll(-1, dim)).narrow(dim, 0, count) * x.eager.shape[dim]
    values, order, low, high = (it.narrow(dim, 0, count) for it in (values, order, low, high))

    def may_be(guess: Tensor) -> Tensor:
        place = guess.clamp(0, x.eager.shape[dim] - 1)
        uses = torch.zeros_like(x.eager, dtype=torch.int64).scatter_add(dim, place, torch.ones_like(place))
        fits = (x.end(1).gather(dim, place) >= low) & (x.end(-1).gather(dim, place) <= high)
        return fits & (place == guess) & (uses.gather(dim, place) == 1)

    error = distance(low, values).maximum(distance(high, values))
    return [None if is_exact([x]) else Bound(values, error), decided(call, order, doubt, may_be)]
