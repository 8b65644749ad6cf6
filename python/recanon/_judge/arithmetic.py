"""How errors pass through pointwise arithmetic, and what each operator adds."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .ball import (
    Ball,
    Bound,
    as_operand,
    distance,
    is_real,
    narrowed,
    plus,
    rounded,
    unit,
    widened,
    working_type,
)
from .call import Call, everywhere, is_exact, rule
from .shadows import FLIP, LOST_PHASE, MOST_OPEN

# In roundings: what the quick forms of a division and of a function cost on a GPU.
DIVISION_STEPS, FUNCTION_STEPS = 2, 6
# A term as large as the least float swallows ordinary ones in every program, so a row that is all masked has
# one right softmax.
MASK_SIZE = 2.0**120
HALVES = (torch.float16, torch.bfloat16)


def number(ball: Ball) -> Tensor:
    return ball.value if is_real(ball.value.dtype) else ball.value.double()


def deviation(formula: Callable[..., Tensor], operands: Sequence[Ball], value: Tensor) -> Tensor | None:
    """How far `value` moves when each operand in turn goes to those of its ends that are in the domain."""
    total, values = None, [it.value for it in operands]
    for at, operand in enumerate(operands):
        if operand.error is not None:
            moved = (formula(*values[:at], operand.end(side), *values[at + 1 :]) for side in (-1, 1))
            total = plus(total, torch.fmax(*(distance(it, value) for it in moved)))
    return total


def basic(
    call: Call, operands: Sequence[Ball], bound: Bound, steps: float = 0, size: Tensor | None = None
) -> Bound | None:
    """The end of an operator that IEEE rounds correctly, so that a result which fits its type is exact."""
    if not is_real(call.dtype):
        return None if is_exact(operands) else bound
    if is_exact(operands) and unit(call.dtype) > 1e-10 and (widened(call.results[0]) == bound.value).all():
        return None
    # A chain of operators on a half type may go in another order, and then rounds other numbers.
    if call.dtype.itemsize >= 4 or any(it.radius is not None and it.eager.itemsize < 4 for it in operands):
        return rounded(*bound, call.dtype, steps, size)
    return narrowed(rounded(*bound, torch.float32, steps, size), call.dtype)


def constant_beside(call: Call) -> float | None:
    """The number that the call combines with a tensor of its result's own half type."""
    x, number = list(call.arguments.values())[:2]
    is_half = isinstance(x, Ball) and x.eager.dtype == call.dtype and call.dtype in HALVES
    return number if is_half and isinstance(number, (int, float)) else None


def shifted(call: Call, factor: float) -> Bound | None:
    """Times a power of two. To round the product is to round the operand, which its bound allows for."""
    x, info = call.first, torch.finfo(call.dtype)
    if x.error is None:
        return basic(call, [x], Bound(x.value * factor, None))
    value = x.value * factor
    underflow = info.tiny if info.tiny < 1e-30 else info.tiny * info.eps
    return Bound(value, (x.error * abs(factor)).add_(value.abs().clamp_(max=underflow).nan_to_num_(0)))


@rule("add sub rsub", everywhere)
def bound_addition(call: Call) -> Bound | None:
    if call.name != "rsub" and constant_beside(call) == 0:
        return shifted(call, 1)
    operands = call.operands(2)
    if is_exact(operands) and not is_real(call.dtype):
        return None
    (a, b), alpha = operands[:: -1 if call.name == "rsub" else 1], call.arguments.get("alpha", 1)
    term, error = number(b), b.error
    if alpha != 1:
        term, error = rounded(term * alpha, None if error is None else error * abs(alpha), real_type(call), 1)
    value = number(a) + term if call.name == "add" else number(a) - term
    # A program may add in another order, and then rounds numbers as large as the terms.
    carried, size = plus(a.error, error), number(a).abs() + term.abs()
    bound = basic(call, operands, Bound(value, carried), 1, size)
    if bound is not None and bound.error is not None and (is_masked := size > MASK_SIZE).any():
        is_masked &= widened(call.results[0]) == value
        bound.error.masked_fill_(is_masked if carried is None else is_masked & (carried < MASK_SIZE**0.5), 0)
    return bound


def real_type(call: Call) -> torch.dtype:
    return call.dtype if is_real(call.dtype) else torch.float64


@rule("mul", everywhere)
def bound_product(call: Call) -> Bound | None:
    if (factor := constant_beside(call)) and abs(math.frexp(factor)[0]) == 0.5:
        return shifted(call, factor)
    a, b = operands = call.operands(2)
    if is_exact(operands) and not is_real(call.dtype):
        return None
    error = None if a.error is None else a.error * (number(b).abs() + b.spread)
    error = plus(error, None if b.error is None else b.error * number(a).abs())
    return basic(call, operands, Bound(number(a) * number(b), error), 2 if call.dtype.is_complex else 0)


@rule("div floor_divide", everywhere)
def bound_quotient(call: Call) -> Bound | None:
    a, b = operands = call.operands(2)
    if mode := call.arguments.get("rounding_mode", "floor" if call.name == "floor_divide" else None):
        return near_steps(call, lambda a, b: torch.div(a, b, rounding_mode=mode))
    value, error = number(a) / number(b), None
    if a.error is not None or b.error is not None:
        error = (a.spread + value.abs() * b.spread) / (number(b).abs() - b.spread).clamp(min=0)
        # Over an infinite divisor, or a zero, the result is no rounded number.
        error = error.where(number(b).isfinite(), 0)
    bound = basic(call, operands, Bound(value, error), DIVISION_STEPS)
    if bound is None or bound.error is None or not is_real(call.dtype):
        return bound
    # A quick division multiplies by the reciprocal, which may be flushed to zero.
    is_flushed = number(b).abs() + b.spread > 1 / torch.finfo(working_type(call.dtype)).tiny
    return Bound(value, bound.error.addcmul_(value.abs().nan_to_num_(0, 0, 0), is_flushed))


def loosened(ball: Ball, share: float) -> Ball:
    return Ball(ball.eager, number(ball), ball.spread + share * number(ball).abs().nan_to_num(0, 0, 0))


def near_steps(call: Call, formula: Callable[..., Tensor]) -> Bound | None:
    """For what jumps where a quotient is whole, since the quotient may have been rounded."""
    operands = call.operands(2)
    if not is_real(call.dtype):
        return stepped(call, formula, operands)
    operands[0] = loosened(operands[0], unit(call.dtype) + DIVISION_STEPS * unit(working_type(call.dtype)))
    value = formula(*map(number, operands))
    call.traits.add(FLIP)
    return rounded(value, deviation(formula, operands, value), call.dtype)


def own_formula(call: Call) -> Any:
    return getattr(torch, call.name)


@rule("remainder", everywhere)
def bound_remainder(call: Call) -> Bound | None:
    return near_steps(call, own_formula(call))


def stepped(call: Call, formula: Callable[..., Tensor], operands: Sequence[Ball]) -> Bound | None:
    """For an operator that rounds nothing."""
    if is_exact(operands):
        return None
    value = formula(*(it.value for it in operands))
    error = deviation(formula, operands, value)
    if error is None or not error.any():
        return Bound(value, None)
    call.traits.add(FLIP)
    return Bound(value, error)


@rule("floor ceil trunc round sign sgn signbit fmod copysign isnan isinf", everywhere)
@rule("logical_not logical_xor bitwise_not bitwise_xor", everywhere)
def bound_step(call: Call) -> Bound | None:
    if call.arguments.get("decimals"):
        raise NotImplementedError
    dtype = call.dtype if is_real(call.dtype) else call.first.eager.dtype
    return stepped(call, own_formula(call), call.operands(len(call.arguments), dtype))


@rule("neg abs conj_physical", everywhere)
def bound_mirror(call: Call) -> Bound | None:
    x = call.first
    if x.eager.is_complex():
        return rounded(own_formula(call)(x.value), x.error, call.dtype, FUNCTION_STEPS)
    return None if is_exact([x]) else Bound(own_formula(call)(x.value), x.error)


def function_of(call: Call, least_size: float = 0) -> Bound | None:
    """As if its operands had been rounded once more, since quick forms scale them first."""
    operands, formula = call.operands(len(call.arguments)), own_formula(call)
    if not is_real(call.dtype):
        return stepped(call, formula, operands)
    loose = [Ball(it.eager, number(it), it.error) for it in operands]
    at = next(at for at, it in enumerate(call.arguments.values()) if isinstance(it, Ball))
    loose[at] = loosened(operands[at], unit(working_type(call.dtype)))
    value = formula(*(it.value for it in loose))
    size = value.abs().clamp(min=least_size) if least_size else None
    return rounded(value, deviation(formula, loose, value), call.dtype, FUNCTION_STEPS, size)


@rule("exp exp2 expm1 log1p sigmoid sqrt erfc erfinv sinh cosh tan", everywhere)
@rule("asin acos atan asinh acosh atanh atan2 hypot", everywhere)
def bound_function(call: Call) -> Bound | None:
    return function_of(call)


@rule("erf tanh lgamma", everywhere)
def bound_function_near_zero(call: Call) -> Bound | None:
    """The usual forms are as wrong near 0 as they are near 1."""
    return function_of(call, least_size=1)


@rule("sin cos", everywhere)
def bound_wave(call: Call) -> Bound | None:
    (x,) = call.operands(1)
    slack = loosened(x, unit(working_type(call.dtype))).spread.clamp(max=2)
    if (slack == 2).sum() > MOST_OPEN * slack.numel():
        call.traits.add(LOST_PHASE)
    return rounded(own_formula(call)(number(x)), slack, call.dtype, FUNCTION_STEPS, torch.ones_like(slack))


@rule("reciprocal rsqrt log log2 log10 pow", everywhere)
def bound_function_with_pole(call: Call) -> Bound | None:
    bound, (x, *power) = function_of(call), call.operands(len(call.arguments))
    if bound is None or bound.error is None or x.error is None:
        return bound
    reaches_pole = (x.error >= number(x).abs()) & (x.error != 0)
    for it in power:
        reaches_pole = reaches_pole & (number(it).real < 0)
    return Bound(bound.value, bound.error.masked_fill(reaches_pole, math.inf))


def converted(call: Call, x: Ball) -> Bound | None:
    dtype = call.dtype
    if dtype == torch.bool:
        if is_exact([x]):
            return None
        may_be_zero = (number(x).abs() <= x.spread) & (x.spread != 0)
        return Bound(x.value != 0, may_be_zero.double())
    if not is_real(dtype):
        return stepped(call, lambda it: it.long(), [x])
    own = x.eager.dtype
    if str(dtype).endswith("e8m0fnu") and own != dtype:
        # It has no sign and no zero.
        return rounded(number(x).abs().clamp_(min=2.0**-127), x.error, dtype)
    is_kept = own in (dtype, torch.bool) or (is_real(own) and own.itemsize < dtype.itemsize)
    if is_kept:
        return None if is_exact([x]) else Bound(x.value, x.error)
    return basic(call, [x], Bound(number(x), x.error))


@rule("convert_element_type to _to_copy device_put clone lift_fresh_copy", everywhere)
def bound_conversion(call: Call) -> Bound | None:
    return converted(call, call.first.map(lambda it: it.to(call.results[0].device)))


@rule("copy", everywhere)
def bound_copy(call: Call) -> Bound | None:
    return converted(call, call.balls()[1].map(lambda it: it.to(call.results[0].device)))


@rule("full full_like new_full scalar_tensor fill")
def bound_constant(call: Call) -> Bound | None:
    given = next(call.arguments[it] for it in ("fill_value", "s", "value") if it in call.arguments)
    constant = as_operand(given, call.dtype, call.results[0].device)
    return None if is_exact([constant]) else Bound(constant.value, constant.error)


@rule("zeros zeros_like new_zeros zero ones ones_like new_ones iota inductor_lookup_seed")
@rule("_low_memory_max_pool_offsets_to_indices")
def bound_integers(call: Call) -> Bound | None:
    if call.dtype != torch.int64 or call.name.endswith(("like", "zeros", "ones")) or is_exact(call.balls()):
        return None
    value, spread = call.on(lambda it: it.value), call.first.spread
    spread = spread[call.arguments["index"]] if call.name == "inductor_lookup_seed" else spread
    return Bound(value, spread.masked_fill(spread != 0, math.inf))
