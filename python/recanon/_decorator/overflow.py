"""Numbers that a tensor cannot hold, such as -1e9 in float16. Eager fails on them, and a trace does not."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor

# These convert their numbers with a check. Plain arithmetic rounds or wraps them.
_CHECKING = {
    *("full", "full_like", "new_full", "fill", "masked_fill", "index_fill", "scatter", "where", "pad"),
    *(
        "clamp",
        "clamp_min",
        "clamp_max",
        "clip",
        "hardtanh",
        "threshold",
        "leaky_relu",
        "pow",
        "ipow",
        "lerp",
    ),
}
_CHECKED_KEYWORDS = ("alpha", "value")


def may_overflow(name: str, args: Any, kwargs: dict[str, Any], result: Any) -> bool:
    if name == "setitem":
        given, result = args[2:], args[0]
    elif name in _CHECKING:
        given = [*args, *kwargs.values()]
    else:
        given = [kwargs[it] for it in _CHECKED_KEYWORDS if it in kwargs]
    numbers = [it for it in given if isinstance(it, (int, float)) and abs(it) < math.inf]
    return isinstance(result, Tensor) and any(not _holds(result.dtype, it) for it in numbers)


def _holds(dtype: torch.dtype, number: float) -> bool:
    if dtype.is_floating_point or dtype.is_complex:
        return abs(number) <= torch.finfo(dtype).max
    if dtype == torch.bool:
        return True
    limits = torch.iinfo(dtype)
    # A negative integer wraps around in a type without a sign.
    wraps = limits.min == 0 and isinstance(number, int)
    return (-limits.max if wraps else limits.min) <= number <= limits.max
