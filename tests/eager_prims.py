"""Operators whose CUDA kernels differ from the CPU's for channels-last tensors. Ours follow the CPU."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._prims_common import suggest_memory_format

aten = torch.ops.aten
Pair = list[int]


def _window_corners(like: Tensor, stride: Pair, padding: Pair) -> tuple[Tensor, Tensor]:
    rows, columns = (torch.arange(size, device=like.device) for size in like.shape[-2:])
    return (rows * stride[0] - padding[0])[:, None], columns * stride[1] - padding[1]


def _max_pool(x: Tensor, *window: Any) -> tuple[Tensor, ...]:
    """Where a whole window is -inf, the CUDA kernel for channels-last tensors gives an index outside it."""
    results = aten.max_pool2d_with_indices(x.contiguous(), *window)
    return tuple(it.contiguous(memory_format=suggest_memory_format(x)) for it in results)


def _reflection_pad(x: Tensor, padding: list[int]) -> Any:
    """With the strides that it has on the CPU. On CUDA it is always contiguous."""
    return aten.reflection_pad2d(x, padding).contiguous(memory_format=suggest_memory_format(x))


def _pool_with_offsets(
    x: Tensor, kernel_size: Pair, stride: Pair, padding: Pair, dilation: Pair, ceil_mode: bool
) -> tuple[Tensor, Tensor]:
    values, indices = _max_pool(x, kernel_size, stride, padding, dilation, ceil_mode)
    top, left = _window_corners(indices, stride, padding)
    row, column = (indices // x.shape[-1] - top) // dilation[0], (indices % x.shape[-1] - left) // dilation[1]
    return values, (row * kernel_size[1] + column).to(torch.int8)


def _average_pool_backward(gradient: Tensor, x: Tensor, *window: Any, **options: Any) -> Any:
    """The CUDA kernel for channels-last tensors is not to be trusted."""
    result = aten.avg_pool2d_backward(gradient.contiguous(), x.contiguous(), *window, **options)
    return result.contiguous(memory_format=suggest_memory_format(x))


STAND_INS: dict[str, Callable[..., Any]] = {
    "avg_pool2d_backward": _average_pool_backward,
    "max_pool2d_with_indices": _max_pool,
    "reflection_pad2d": _reflection_pad,
    "_low_memory_max_pool_with_offsets": _pool_with_offsets,
}
