"""The bound for an operator that has no rule and no decomposition, from trying it."""

import torch
from torch import Tensor

from .arithmetic import FUNCTION_STEPS
from .ball import Ball, Bound, distance, is_real, rounded
from .call import Call, is_exact, tensors_in

# Times the error seen at an element, and the typical one, since an element can be exact by luck.
OF_ITS_OWN, OF_TYPICAL = 4, 16


def estimated(call: Call) -> list[Bound | None]:
    generator = torch.Generator(call.results[0].device).manual_seed(0)

    def shaken(ball: Ball) -> Tensor:
        if ball.error is None or ball.eager.device != generator.device:
            return ball.value
        is_up = torch.rand(ball.eager.shape, generator=generator, device=generator.device) < 0.5
        return ball.end(1).where(is_up, ball.end(-1)).to(ball.value.dtype)

    wide = {name: torch.float64 for name, it in call.arguments.items() if getattr(it, "is_floating_point", 0)}
    try:
        values = tensors_in(call.on(lambda it: it.value.clone(), **wide))
        others = values if is_exact(call.balls()) else tensors_in(call.on(shaken, **wide))
    except (RuntimeError, TypeError, AssertionError):
        # It has no float64 form.
        values = others = call.results

    def bound(eager: Tensor, value: Tensor, other: Tensor) -> Bound | None:
        seen = (distance(eager, value) + distance(other, value)).nan_to_num(0, 0, 0)
        if not is_real(eager.dtype):
            return Bound(value, seen) if seen.any() else None
        typical = seen[seen != 0].nanmedian().nan_to_num(0)
        return rounded(
            value.to(torch.promote_types(value.dtype, torch.float64)),
            OF_ITS_OWN * seen + OF_TYPICAL * typical,
            eager.dtype,
            FUNCTION_STEPS,
        )

    return [bound(*it) if it[0].numel() else None for it in zip(call.results, values, others, strict=True)]
