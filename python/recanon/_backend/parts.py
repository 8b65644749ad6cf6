"""Calls of a graph without gradients that stay one node until they are in a region.

Their parts are then only written down. Tracing would evaluate each on fake tensors, which is slow.
"""

from __future__ import annotations

import functools
import itertools
import math
import operator
from typing import Any

import torch
from torch import fx
from torch.fx.experimental.symbolic_shapes import statically_known_true

from .kinds import APART, PARTS

aten = torch.ops.aten
FROZEN_BATCH_NORM = aten._native_batch_norm_legit_no_training.default
# A library's depthwise convolution is quicker on the CPU, on larger windows, and on odd channels.
DEPTHWISE_DEVICE = "cuda"
LARGEST_WINDOW = 9
CHANNELS_IN_A_VECTOR = 8


def fuse_batch_norms(graph: fx.Graph) -> None:
    for node in graph.find_nodes(op="call_function", target=FROZEN_BATCH_NORM):
        if all(it.target is operator.getitem and it.args[1] == 0 for it in node.users):
            for user in list(node.users):
                user.replace_all_uses_with(node)
                graph.erase_node(user)
            *tensors, momentum, eps = node.args
            node.target, node.args = aten.batch_norm.default, (*tensors, False, momentum, eps, True)
            value = node.meta["val"][0]
            node.meta |= {"val": value, PARTS: functools.partial(_batch_norm, value.dim(), value.dtype)}


def fuse_depthwise_convolutions(graph: fx.Graph) -> None:
    """With the channels last, cuDNN would compile a kernel for each shape, one after the other."""
    for node in filter(_is_depthwise, graph.find_nodes(op="call_function", target=aten.convolution.default)):
        window = node.args[1].meta["val"].shape[2:]
        node.meta[PARTS] = functools.partial(_depthwise, window, node.meta["val"].dtype)
        node.meta[APART] = True


def _is_depthwise(node: Any) -> bool:
    _, weight, _, stride, padding, dilation, is_transposed, _, groups = node.args
    value, shape = node.meta["val"], weight.meta["val"].shape
    return (
        value.device.type == DEPTHWISE_DEVICE
        and all(isinstance(it, int) for it in (*shape, *stride, *padding, *dilation, groups))
        and (len(shape), shape[0], shape[1]) == (4, groups, 1)
        and groups % CHANNELS_IN_A_VECTOR == 0
        and math.prod(shape[2:]) <= LARGEST_WINDOW
        and not is_transposed
        and value.is_floating_point()
        and statically_known_true(value.stride(1) == 1)
    )


def _wide(x: Any, dtype: torch.dtype) -> Any:
    return aten._to_copy.default(x, dtype=torch.promote_types(dtype, torch.float32))


def _batch_norm(
    rank: int, dtype: torch.dtype, x: Any, weight: Any, bias: Any, mean: Any, variance: Any, *options: Any
) -> Any:
    """In the order of eager's kernel on a GPU, whose bits it then gives."""

    def by_channel(values: Any) -> Any:
        return aten.view.default(values, [-1, *[1] * (rank - 2)])

    _, _, eps, _ = options
    scale = by_channel(aten.rsqrt.default(aten.add.Tensor(_wide(variance, dtype), eps)))
    y = aten.sub.Tensor(x, by_channel(_wide(mean, dtype)))
    y = y if weight is None else aten.mul.Tensor(y, by_channel(weight))
    y = aten.mul.Tensor(y, scale) if bias is None else aten.addcmul.default(by_channel(bias), y, scale)
    return aten._to_copy.default(y, dtype=dtype)


def _depthwise(window: torch.Size, dtype: torch.dtype, x: Any, weight: Any, bias: Any, *options: Any) -> Any:
    stride, padding, dilation = ([*it, *it][:2] for it in options[:3])
    x = aten.constant_pad_nd.default(x, [padding[1]] * 2 + [padding[0]] * 2)
    for at in range(2):
        x = aten.unfold.default(x, 2 + at, (window[at] - 1) * dilation[at] + 1, stride[at])
    rows = aten.unbind.int(x, 4)
    rows = [aten.unbind.int(rows[at * dilation[0]], 4) for at in range(window[0])]
    weights = aten.unbind.int(aten.reshape.default(_wide(weight, dtype), [-1, 1, 1, math.prod(window)]), 3)
    y = None if bias is None else aten.view.default(bias, [-1, 1, 1])
    for at, (row, column) in enumerate(itertools.product(rows, range(window[1]))):
        factors = row[column * dilation[1]], weights[at]
        y = aten.mul.Tensor(*factors) if y is None else aten.addcmul.default(y, *factors)
    return aten._to_copy.default(y, dtype=dtype, memory_format=torch.channels_last)
