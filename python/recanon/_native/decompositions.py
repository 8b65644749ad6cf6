"""How the operators that the compiler lacks are made of those that it has."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch._decomp import core_aten_decompositions, get_decompositions

from . import resizing

aten = torch.ops.aten

# Core operators that are made of simpler ones.
_COMPOSITE: list[Any] = [
    aten._native_batch_norm_legit_functional,
    aten._native_batch_norm_legit_no_training,
    aten._native_batch_norm_legit,
    aten.cudnn_batch_norm,
    aten.cudnn_batch_norm_backward,
    aten.linalg_vector_norm,
    aten.native_batch_norm,
    aten.native_group_norm,
    aten.native_layer_norm,
    *(aten.upsample_linear1d, aten.upsample_bilinear2d, aten.upsample_bicubic2d, aten.upsample_trilinear3d),
]
# The compiler has these, and is quicker or nearer to eager with them than with their parts.
_KEPT = [
    *(aten.addcdiv, aten.addcmul, aten.all, aten.clamp_max, aten.clamp_min, aten.glu, aten.leaky_relu),
    *(aten.lerp, aten.select_scatter, aten.silu, aten.tril, aten.triu),
    # These become their forms that are not in place.
    *(aten.addcdiv_, aten.addcmul_, aten.frac_, aten.lerp_),
]
_HALVES = (torch.float16, torch.bfloat16)


def _index_put(x: Tensor, indices: list[Any], value: Tensor, accumulate: bool = False) -> Any:
    """`x[mask] = number`, whose shapes do not depend on the mask."""
    mask = indices[0]
    if accumulate or value.dim() or len(indices) > 1 or mask.dtype != torch.bool:
        return NotImplemented
    return aten.copy(x, torch.where(mask[(..., *[None] * (x.dim() - mask.dim()))], value, x))


def _index_add(parts: Any, x: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: float = 1) -> Any:
    """Eager rounds `alpha` to the tensors' type."""
    return parts(x, dim, index, source if alpha == 1 else source * source.new_full([], alpha))


def _clamp_to_nan(x: Tensor, min: float | None = None, max: float | None = None) -> Any:
    has_nan = any(bound is not None and math.isnan(bound) for bound in (min, max))
    return aten.clamp_min(x, math.nan) if has_nan else NotImplemented


def _with_a_scalar_on_the_host(op: Any, a: Any, b: Any, **options: Any) -> Any:
    """Beside a half tensor on a GPU, eager takes such a tensor for a number, and keeps its precision."""
    if not (isinstance(a, Tensor) and isinstance(b, Tensor)) or a.is_cpu == b.is_cpu:
        return NotImplemented
    dtype = torch.result_type(a, b)
    if dtype not in _HALVES:
        return NotImplemented
    device = b.device if a.is_cpu else a.device
    return op(a.to(device, torch.float32), b.to(device, torch.float32), **options).to(dtype)


def _deviation_and_mean(x: Tensor, *args: Any, **options: Any) -> tuple[Tensor, Tensor]:
    """Eager rounds only the root, so a variance that the dtype cannot hold does no harm."""
    wide = torch.float64 if x.is_cpu else torch.promote_types(x.dtype, torch.float32)
    if not x.is_floating_point():
        raise RuntimeError(f"a standard deviation needs floats, not {x.dtype}")
    variance, mean = aten.var_mean.correction(x.to(wide), *args, **options)
    return variance.sqrt().to(x.dtype), mean.to(x.dtype)


def of_pytorch(core: Mapping[Any, Any]) -> dict[Any, Any]:
    table = {**core, **get_decompositions(_COMPOSITE)}
    return {op: parts for op, parts in table.items() if getattr(op, "overloadpacket", None) not in _KEPT}


@functools.cache
def decompositions() -> dict[Any, Any]:
    table = of_pytorch(core_aten_decompositions())
    table |= resizing.decompositions()
    table[aten.index_put.default] = _index_put
    table[aten.fill.Scalar] = lambda x, value: torch.full_like(x, value)
    table[aten.fill.Tensor] = lambda x, value: aten.copy(x, value)
    table[aten.empty_like.default] = lambda x, **options: torch.full_like(x, 0, **options)
    table[aten.floor_divide.default] = lambda a, b: aten.div.Tensor_mode(a, b, rounding_mode="floor")
    table[aten._foreach_norm.Scalar] = lambda tensors, ord=2, dtype=None: [
        torch.linalg.vector_norm(it, ord, dtype=dtype) for it in tensors
    ]
    table[aten.frac.default] = lambda x: x - x.trunc()
    table[aten.std.correction] = lambda *args, **options: _deviation_and_mean(*args, **options)[0]
    table[aten.std_mean.correction] = _deviation_and_mean
    for op in (aten.add.Tensor, aten.div.Tensor, aten.mul.Tensor, aten.sub.Tensor):
        table[op] = functools.partial(_with_a_scalar_on_the_host, op)
    for op in (aten.index_add.default, aten.index_add_.default):
        table[op] = functools.partial(_index_add, table[op])
    for arange in (aten.arange.default, aten.arange.start):
        table[arange] = lambda *ends, **options: aten.arange.start_step(*(0, *ends)[-2:], 1, **options)
    # The compiler ignores a lone bound of NaN, as PyTorch did up to 2.11 at least.
    if torch.zeros(1, device="cpu").clamp(min=math.nan).isnan():
        table[aten.clamp.default] = _clamp_to_nan
    return table
