"""Compares a backend's results with eager PyTorch's."""

from __future__ import annotations

import functools
import re
from typing import Any

import torch

from . import backends, memory

HALVES = (torch.float16, torch.bfloat16)
# A comparison that rounds the other way changes its element altogether. So many elements may have one such.
ELEMENTS_PER_OUTLIER = 10_000


class Mismatch(Exception):
    category = "verification"


class Unverifiable(Exception):
    category = "unverifiable"


def against_eager(job: dict[str, Any], pristine: memory.Storages, arguments: list[Any], outputs: Any) -> None:
    """`outputs` came from `arguments`, whose storages held `pristine` before."""

    def results(outputs: Any, arguments: list[Any]) -> list[Any]:
        listed = list(outputs) if isinstance(outputs, (tuple, list)) else [outputs]
        return listed + [arguments[position] for position in job["mutated"]]

    def fresh() -> list[Any]:
        return memory.views(job["arguments"], memory.copies(pristine))

    @functools.cache
    def widened() -> list[Any]:
        """Compiled code keeps half types in float32 between operators."""
        wide = [it.float() if torch.is_tensor(it) and it.dtype in HALVES else it for it in fresh()]
        source = re.sub(r"torch\.b?float16\b", "torch.float32", job["source"])
        return results(backends.eager(job, source)(wide), wide)

    own = fresh()
    expected, actual = results(backends.eager(job)(own), own), results(outputs, arguments)
    if len(expected) != len(actual):
        raise Mismatch(f"there are {len(actual)} results, and eager has {len(expected)}")
    has_evidence = False
    for number, (theirs, ours) in enumerate(zip(expected, actual, strict=True)):
        if _kind(theirs) != _kind(ours):
            raise Mismatch(f"result {number} is {_kind(ours)}, and eager's is {_kind(theirs)}")
        if not torch.is_tensor(theirs) or theirs.numel() == 0:
            continue
        theirs, ours = _comparable(theirs), _comparable(ours)
        if number in job["unrepeatable"]:
            if _is_blank(ours) and not _is_blank(theirs):
                raise Mismatch(f"result {number} holds only zeros and NaN, and eager's does not")
        else:
            wrong = _differs(ours, theirs, job["tolerance"])
            if wrong.any() and "float16" in job["source"] + str(job["arguments"]):
                wrong &= _differs(ours, widened()[number].to(ours.dtype), job["tolerance"])
            allowed = ours.numel() // ELEMENTS_PER_OUTLIER if job["has_floats"] else 0
            if (count := int(wrong.sum())) > allowed:
                raise Mismatch(f"result {number} differs from eager's in {count} of {ours.numel()} elements")
            if ours.isnan().all():
                raise Unverifiable(f"result {number} is all NaN, in eager too")
        has_evidence |= not _is_blank(ours)
    if not has_evidence:
        raise Unverifiable("every result holds only zeros and NaN, in eager too")


def _kind(result: Any) -> str:
    return f"{result.dtype}{list(result.shape)}" if torch.is_tensor(result) else type(result).__name__


def _comparable(tensor: torch.Tensor) -> torch.Tensor:
    if tensor.is_complex():
        return torch.view_as_real(tensor)
    return tensor.float() if tensor.is_floating_point() and tensor.itemsize < 4 else tensor


def _is_blank(tensor: torch.Tensor) -> bool:
    return bool(((tensor == 0) | tensor.isnan()).all())


def _differs(ours: torch.Tensor, theirs: torch.Tensor, share: float) -> torch.Tensor:
    if not ours.is_floating_point():
        return ours != theirs
    # The most negative value stands for minus infinity in masks, and would excuse any error.
    sizes = theirs.abs().nan_to_num(0, 0, 0)
    largest = float(sizes.masked_fill(sizes > 1e30, 0).max())
    return ~torch.isclose(ours, theirs, rtol=share, atol=share * largest, equal_nan=True)
