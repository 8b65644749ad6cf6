"""Nearest resizing, with the rounding and the shortcuts of the kernel that eager would choose.

PyTorch's decomposition has neither, so it picks other pixels at some scales.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch._prims_common import suggest_memory_format

aten = torch.ops.aten

# Up to this height plus width, the CPU uses its channels-last kernel for every image.
_SMALL_IMAGE = 128


def _uses_channels_last_kernel(x: Tensor, sizes: Sequence[int]) -> bool:
    if len(sizes) == 1:
        return False
    layout = torch.channels_last if len(sizes) == 2 else torch.channels_last_3d
    is_small = len(sizes) == 2 and sum(sizes) <= _SMALL_IMAGE
    return is_small or (x.is_contiguous(memory_format=layout) and x.shape[1] > 3)


def _sources(x: Tensor, sizes: Sequence[int], dim: int, scale: float | None, is_exact: bool) -> Tensor:
    """For each place along one of the resized dimensions, the one that it is copied from."""
    old, new = x.shape[2 + dim], sizes[dim]
    places = torch.arange(new, device=x.device)
    is_general = x.is_cpu and not _uses_channels_last_kernel(x, sizes)
    has_shortcuts = not (is_general or is_exact) if x.is_cpu else len(sizes) == 2
    if has_shortcuts and new == old:
        return places
    if has_shortcuts and x.is_cpu and new == 2 * old:
        return places >> 1

    dtype = torch.float64 if is_general and x.dtype == torch.float64 else torch.float32
    step = 1 / scale if scale is not None and scale > 0 else old / new
    middles = places.to(dtype) + 0.5 if is_exact else places.to(dtype)
    if is_general and is_exact and torch.backends.cpu.get_cpu_capability() != "DEFAULT":
        # It takes a half off in a fused multiply-add, and adds it again.
        real = torch.add(torch.full_like(middles, -0.5), middles, alpha=step).double() + 0.5
    else:
        real = middles * step
    return real.float().long().clamp_max(old - 1)


def resize(x: Tensor, sizes: Sequence[int], *scales: float | None, is_exact: bool) -> Tensor:
    if x.dim() != len(sizes) + 2 or min(*sizes, *x.shape[2:]) <= 0:
        raise RuntimeError(f"a tensor of shape {list(x.shape)} cannot be resized to {list(sizes)}")
    scales += (None,) * (len(sizes) - len(scales))
    indices = [
        _sources(x, sizes, dim, scale, is_exact).view(-1, *[1] * (len(sizes) - 1 - dim))
        for dim, scale in enumerate(scales)
    ]
    picked: Tensor = aten.index(x, [None, None, *indices])
    return picked.contiguous(memory_format=suggest_memory_format(x))


def _resize_by_either(
    x: Tensor, sizes: Sequence[int] | None, scales: Sequence[float] | None, *, is_exact: bool
) -> Tensor:
    scales = scales or []
    sizes = sizes or [int(size * scale) for size, scale in zip(x.shape[2:], scales, strict=True)]
    return resize(x, sizes, *scales, is_exact=is_exact)


def decompositions() -> dict[Any, Any]:
    table = {}
    for name, is_exact in (("upsample_nearest", False), ("_upsample_nearest_exact", True)):
        for op in (getattr(aten, f"{name}{rank}d") for rank in (1, 2, 3)):
            table[op.default] = functools.partial(resize, is_exact=is_exact)
            table[op.vec] = functools.partial(_resize_by_either, is_exact=is_exact)
    return table
