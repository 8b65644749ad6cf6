"""Operators that move elements, and their errors with them."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .arithmetic import number
from .ball import Ball, Bound, as_operand, distance, is_real
from .call import Call, all_of, is_exact, rule
from .shadows import FLIP
from .sums import added


def indices_of(call: Call) -> list[Ball]:
    return all_of(Ball, [call.arguments.get(it) for it in ("index", "indices", "mask")])


def moved(call: Call, part: Callable[[Ball], Tensor], **changed: Any) -> Any:
    indices = indices_of(call)
    return call.on(lambda it: it.value if it in indices else part(it), **changed)


def carried(call: Call) -> Bound | None:
    """With every index taken as it is."""
    fill = {it: call.arguments[it] for it in ("value", "fill") if it in call.arguments}
    constants = {name: as_operand(it, call.dtype, torch.device("cpu")) for name, it in fill.items()}
    data = [it for it in call.balls() if it not in indices_of(call)]
    if is_exact([*call.balls(), *constants.values()]):
        return None
    value = moved(call, number if is_real(call.dtype) else lambda it: it.value)
    if all(it.radius is None for it in (*data, *constants.values())):
        return Bound(value, None)
    errors = {name: float(it.spread) for name, it in constants.items()}
    return Bound(value, moved(call, lambda it: it.spread, **errors))


def where_unpadded(call: Call) -> list[tuple[int, int]]:
    pads = call.arguments["pad"]
    return [(~at, ~at) for at in range(call.results[0].dim()) if not any(pads[2 * at : 2 * at + 2])]


@rule("constant_pad_nd", where_unpadded)
@rule("cat stack repeat flip rev roll tril triu slice_scatter select_scatter")
@rule("as_strided_scatter diagonal_scatter reflection_pad1d reflection_pad2d replication_pad2d")
@rule("upsample_nearest1d upsample_nearest2d upsample_nearest3d _upsample_nearest_exact2d")
def bound_move(call: Call) -> Bound | None:
    return carried(call)


def doubtful_indices(call: Call) -> list[Ball]:
    return [it for it in indices_of(call) if it.error is not None and it.error.any()]


@rule("index _unsafe_index _unsafe_masked_index gather index_select embedding")
def bound_lookup(call: Call) -> Bound | None:
    bound, doubtful = carried(call), doubtful_indices(call)
    if bound is None or not doubtful:
        return bound
    call.traits.add(FLIP)
    indices, error = indices_of(call), torch.zeros_like(bound.value, dtype=torch.float64)

    def looked_up(part: Callable[[Ball], Tensor], sides: tuple[int, ...]) -> Any:
        ends = {it: it.end(side) for it, side in zip(doubtful, sides, strict=True) if side}
        # Those that are used are known to be in range.
        ends = {it: end.clamp(it.value.min(), it.value.max()) for it, end in ends.items()}
        return call.on(lambda it: ends.get(it, it.value) if it in indices else part(it))

    is_far = any(it.spread.max() > 1 for it in doubtful)
    for sides in itertools.product((-1, 0, 1), repeat=len(doubtful)):
        apart = distance(looked_up(number, sides), bound.value)
        # Nothing is known of what lies between the ends.
        apart = apart.masked_fill(apart > 0, math.inf) if is_far else apart
        error = error.maximum(apart + looked_up(lambda it: it.spread, sides))
    return Bound(bound.value, error)


def unbounded(value: Tensor) -> Bound:
    return Bound(value, torch.full((), math.inf, device=value.device))


@rule("scatter_add index_add _unsafe_masked_index_put_accumulate")
def bound_scattered_sum(call: Call) -> Bound | None:
    if call.arguments.get("alpha", 1) != 1:
        raise NotImplementedError
    if doubtful_indices(call):
        return unbounded(moved(call, number))
    terms = [it for it in call.balls() if it not in indices_of(call)]
    count = moved(call, lambda it: torch.ones_like(it.spread))
    # Atomic additions round to the result's type each time.
    return added(call, lambda part: moved(call, part), terms, count, call.dtype)


@rule("index_put _unsafe_index_put scatter")
def bound_scatter(call: Call) -> Bound | None:
    if call.arguments.get("reduce"):
        raise NotImplementedError
    if call.arguments.get("accumulate"):
        return bound_scattered_sum(call)
    if doubtful_indices(call):
        return unbounded(moved(call, number))
    bound, target = carried(call), call.first
    if "value" in call.arguments:
        return bound

    def arrivals(part: Callable[[Ball], Tensor]) -> Any:
        source = call.balls()[-1]
        if "accumulate" in call.arguments:
            return moved(call, lambda it: part(it) * 0 if it is target else part(it), accumulate=True)
        zeros = torch.zeros_like(part(target))
        return zeros.scatter_add(call.arguments["dim"], call.arguments["index"].value, part(source))

    # Of several values for one place, any may stay.
    count = arrivals(lambda it: torch.ones_like(it.spread))
    if count.max() <= 1:
        return bound
    value = call.results[0].double() if bound is None else bound.value
    differ = (count > 1) & (arrivals(lambda it: number(it).nan_to_num(0)) != count * value)
    reach = 2 * arrivals(lambda it: number(it).abs().nan_to_num(0) + it.spread).where(differ, 0)
    return Bound(value, reach if bound is None or bound.error is None else reach + bound.error)
