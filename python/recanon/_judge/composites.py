"""Operators that are worked out as several others."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .call import COMPOSITES, by_name, composite, name_of


@composite("fma")
def as_product_and_sum(a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    return a * b + c


@composite("prepare_softmax_online")
def as_softmax_parts(a: Tensor, dim: int) -> tuple[Tensor, Tensor]:
    largest = a.amax(dim, keepdim=True)
    return largest, torch.exp(a - largest).sum(dim, keepdim=True)


def one_by_one(name: str, **arguments: Any) -> list[Tensor]:
    """A `_foreach_` operator."""
    count = next(len(it) for it in arguments.values() if isinstance(it, (list, tuple)))
    function = {"copy": lambda a, b, _: a.clone().copy_(b), "norm": torch.linalg.vector_norm}.get(name)

    def one(at: int) -> Any:
        given = {key: it[at] if isinstance(it, (list, tuple)) else it for key, it in arguments.items()}
        named = {it: given.pop(it) for it in ("alpha", "value", "dtype") if it in given}
        if "tensor2" in given and "scalars" in given:
            factor = given.pop("scalars")
            named["value"] = factor[at].item() if isinstance(factor, Tensor) else factor
        return (function or getattr(torch, name))(*given.values(), **named)

    return [one(at) for at in range(count)]


def decomposition(operator: Any, args: Any, kwargs: Any) -> Callable[[], Any] | None:
    name = name_of(operator)
    if name in COMPOSITES:
        return functools.partial(COMPOSITES[name], **by_name(operator, args, kwargs))
    if name.startswith("_foreach_"):
        return functools.partial(
            one_by_one, name.removeprefix("_foreach_"), **by_name(operator, args, kwargs)
        )
    theirs = torch._decomp.decomposition_table.get(operator)
    return theirs and functools.partial(theirs, *args, **kwargs)
