"""The reference's values, laid out as eager's storages are, so that views and aliases need no rules."""

import math
import weakref
from dataclasses import dataclass, field

import torch
from torch import Tensor

from .ball import Ball, Bound, widened

# What has reached a storage.
INPUT, RANDOM, FLIP, OVERFLOW = "an input", "unknown draws", "a decision that may flip", "an overflow"
DRAWN, UNDEFINED, LOST_PHASE = "any draws", "uninitialised memory", "angles that rounding can make anything"
# A result with a larger share of elements that may be anything has not been judged.
MOST_OPEN = 0.25


def whole_storage(tensor: Tensor, dtype: torch.dtype) -> Tensor:
    return torch.empty(0, dtype=dtype, device=tensor.device).set_(tensor.untyped_storage())


def laid_as(vector: Tensor, tensor: Tensor) -> Tensor:
    """`vector` stands for the storage of `tensor`, and has two elements for a complex one."""
    if tensor.is_complex():
        vector = torch.view_as_complex(vector[: len(vector) // 2 * 2].view(-1, 2))
    return vector.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())


def fill_alike(a: Tensor, b: Tensor) -> bool:
    """Whether each is all of its storage, with the elements in the same order."""
    is_whole = all(it.numel() * it.itemsize == it.untyped_storage().nbytes() for it in (a, b))
    return (
        is_whole
        and (a.shape, a.stride(), a.device) == (b.shape, b.stride(), b.device)
        and 0 not in a.stride()
    )


@dataclass
class Shadow:
    dtype: torch.dtype
    centre: Tensor | None = None
    radius: Tensor | None = None
    traits: set[str] = field(default_factory=set)


class Shadows:
    """Each lives as long as its storage."""

    def __init__(self) -> None:
        self.known = weakref.WeakKeyDictionary[torch.UntypedStorage, Shadow]()

    def of(self, tensor: Tensor) -> Shadow:
        return self.known.setdefault(tensor.untyped_storage(), Shadow(tensor.dtype.to_real()))

    def read(self, tensor: Tensor) -> Ball:
        shadow = self.of(tensor)
        if shadow.centre is None or tensor.numel() == 0:
            return Ball(tensor)
        if shadow.dtype != tensor.dtype.to_real():
            # The bits of a rounded value can be anything.
            return Ball(tensor, widened(tensor), torch.full(tensor.shape, math.inf, device=tensor.device))
        centre = laid_as(shadow.centre, tensor)
        centre = centre.conj() if tensor.is_conj() else -centre if tensor.is_neg() else centre
        return Ball(tensor, centre, None if shadow.radius is None else laid_as(shadow.radius, tensor))

    def write(self, tensor: Tensor, bound: Bound, may_keep: bool = False) -> None:
        """With `may_keep`, nothing else holds the bound's value."""
        shadow, dtype = self.of(tensor), tensor.dtype.to_real()
        centre_type = torch.float64 if dtype.is_floating_point else dtype
        radius_type = torch.float64 if dtype == torch.float64 else torch.float32
        is_first = shadow.centre is None or shadow.dtype != dtype
        if is_first and may_keep and bound.value.dtype == centre_type and fill_alike(tensor, bound.value):
            shadow.dtype, shadow.centre, shadow.radius = dtype, whole_storage(bound.value, centre_type), None
            if bound.error is not None:
                shadow.radius = torch.empty_like(shadow.centre, dtype=radius_type)
        else:
            if is_first:
                centre = whole_storage(tensor, dtype).to(centre_type, copy=True)
                shadow.dtype, shadow.centre, shadow.radius = dtype, centre, None
            assert shadow.centre is not None
            laid_as(shadow.centre, tensor).copy_(bound.value)
            if shadow.radius is None and bound.error is not None:
                shadow.radius = torch.zeros_like(shadow.centre, dtype=radius_type)
        if shadow.radius is not None:
            radius = laid_as(shadow.radius, tensor)
            if bound.error is None:
                radius.zero_()
            elif tensor.is_complex():
                torch.view_as_real(radius).copy_(bound.error.unsqueeze(-1))
            else:
                radius.copy_(bound.error)
