"""The parts that operators are split into before a graph is cut into its forward and its backward pass."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import torch
import torch._inductor.inductor_prims
from torch import Tensor
from torch._decomp import _core_aten_decompositions_post_autograd, get_decompositions

from .._native.decompositions import of_pytorch
from .parts import FROZEN_BATCH_NORM

aten, prims = torch.ops.aten, torch.ops.prims
# Left whole, since PyTorch has a kernel for each that their parts cannot match.
_WHOLE = (
    "attention",
    "baddbmm",
    "addbmm",
    "addmv",
    "aten.mv.",
    "lstm",
    "gru",
    "rnn",
    "linalg",
    "grid_sampler",
)


def _is_kept(operator: Any) -> bool:
    """Random operators then draw what they draw in eager."""
    is_random = torch.Tag.nondeterministic_seeded in getattr(operator, "tags", ())
    return is_random or (any(it in str(operator) for it in _WHOLE) and "vector_norm" not in str(operator))


def _max_pool(
    x: Tensor,
    window: Sequence[int],
    stride: Sequence[int] = (),
    padding: Sequence[int] = (0,),
    dilation: Sequence[int] = (1,),
    ceil_mode: bool = False,
) -> Any:
    """With the place in its window, of which the backward pass keeps one byte and not eight."""
    window, *steps = ([*it, *it][:2] for it in (window, stride or window, padding, dilation))
    if math.prod(window) > torch.iinfo(torch.int8).max:
        return NotImplemented
    values, offsets = prims._low_memory_max_pool_with_offsets(x, window, *steps, ceil_mode)
    return values, prims._low_memory_max_pool_offsets_to_indices(offsets, window, x.shape[-2:], *steps)


@functools.cache
def decompositions(has_gradients: bool) -> dict[Any, Any]:
    # The rest of the core table is slow to list, and is of operators that autograd has split already.
    usual = of_pytorch(_core_aten_decompositions_post_autograd())
    table = {operator: parts for operator, parts in usual.items() if not _is_kept(operator)}
    # The backward pass can then compute a softmax again from its narrower operand, and need not keep it.
    table |= get_decompositions([aten._log_softmax.default, aten._softmax.default])
    # Only the cut between the two passes needs to see its parts.
    if not has_gradients:
        del table[FROZEN_BATCH_NORM]
    return table | {aten.max_pool2d_with_indices.default: _max_pool}
