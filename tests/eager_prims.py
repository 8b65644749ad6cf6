"""Operators for the eager reference that PyTorch's own versions would import Dynamo for, or get wrong."""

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


def _offsets_to_indices(
    offsets: Tensor, kernel_size: Pair, input_size: Pair, stride: Pair, padding: Pair, dilation: Pair
) -> Tensor:
    top, left = _window_corners(offsets, stride, padding)
    row, column = offsets.long() // kernel_size[1], offsets.long() % kernel_size[1]
    return (top + row * dilation[0]) * input_size[1] + (left + column * dilation[1])


def _prepare_softmax(x: Tensor, dim: int) -> tuple[Tensor, Tensor]:
    largest = x.amax(dim, keepdim=True)
    return largest, (x - largest).exp().sum(dim, keepdim=True)


def _iota(length: int, *, start: int, step: int, requires_grad: bool, **options: Any) -> Tensor:
    return torch.arange(start, start + length * step, step, **options)


def _average_pool_backward(gradient: Tensor, x: Tensor, *window: Any, **options: Any) -> Any:
    """The CUDA kernel for channels-last tensors is not to be trusted."""
    result = aten.avg_pool2d_backward(gradient.contiguous(), x.contiguous(), *window, **options)
    return result.contiguous(memory_format=suggest_memory_format(x))


STAND_INS: dict[str, Callable[..., Any]] = {
    "aten.avg_pool2d_backward.default": _average_pool_backward,
    "aten.max_pool2d_with_indices.default": _max_pool,
    "aten.reflection_pad2d.default": _reflection_pad,
    "prims._low_memory_max_pool_offsets_to_indices.default": _offsets_to_indices,
    "prims._low_memory_max_pool_with_offsets.default": _pool_with_offsets,
    "prims.convert_element_type.default": lambda a, dtype: torch.empty_like(a, dtype=dtype).copy_(a),
    "prims.fma.default": lambda a, b, c: a * b + c,
    "prims.inductor_lookup_seed.default": lambda seeds, index: seeds[index].clone(),
    "prims.iota.default": _iota,
    "prims.prepare_softmax_online.default": _prepare_softmax,
    "prims.rev.default": torch.flip,
}
