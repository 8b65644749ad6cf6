"""Numbers that a tensor cannot hold, such as -1e9 in float16. Eager may fail on them; a trace does not."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import _disable_current_modes

# Those that may check their numbers, and that do no harm when they are tried on zeros.
_TRIED = {
    *("full", "full_like", "new_full", "fill", "fill_diagonal"),
    *("masked_fill", "index_fill", "scatter", "setitem"),
    *("where", "pad", "constant_pad_nd", "clamp", "clamp_min", "clamp_max", "clip", "hardtanh", "threshold"),
    *("leaky_relu", "pow", "ipow", "lerp", "add", "sub", "addcmul", "addcdiv"),
}


def overflow_in(name: str, function: Any, args: Any, kwargs: dict[str, Any]) -> RuntimeError | None:
    """What eager raises for this call. Its rules differ by operator and device, so it is asked."""
    if name not in _TRIED:
        return None
    operands = pytree.tree_leaves((args, kwargs))
    with torch._C.DisableTorchFunction():
        dtypes = {
            it.dtype if isinstance(it, Tensor) else it
            for it in operands
            if isinstance(it, (Tensor, torch.dtype))
        }
        numbers = [it for it in operands if isinstance(it, (int, float))]
        if all(_holds(dtype, it) for dtype in dtypes or [torch.get_default_dtype()] for it in numbers):
            return None
        with _disable_current_modes():
            real_args, real_kwargs = pytree.tree_map_only(Tensor, _zeros, (args, kwargs))
            try:
                function(*real_args, **real_kwargs)
            except (RuntimeError, IndexError) as error:
                return error if isinstance(error, RuntimeError) and "overflow" in str(error) else None
    return None


def _zeros(tensor: Tensor) -> Tensor:
    return torch.zeros(tensor.shape, dtype=tensor.dtype, device=tensor.device)


def _holds(dtype: torch.dtype, number: float) -> bool:
    if dtype.is_floating_point or dtype.is_complex:
        return not torch.finfo(dtype).max < abs(number) < math.inf
    return dtype == torch.bool or torch.iinfo(dtype).min <= number <= torch.iinfo(dtype).max
