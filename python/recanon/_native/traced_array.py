"""What a function gets for a NumPy array while it is traced."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy
import torch
import torch._numpy
from numpy.lib.mixins import NDArrayOperatorsMixin
from torch.utils._pytree import tree_map

from .planner import Refused

# It has no annotations.
torch_numpy: Any = torch._numpy


class TracedArray(NDArrayOperatorsMixin):
    """Has NumPy's rules, through PyTorch's own version of NumPy, and answers the functions of `numpy`."""

    def __init__(self, tensor: torch.Tensor) -> None:
        self.tensor = tensor

    def __getattr__(self, name: str) -> Any:
        found = getattr(torch_numpy.ndarray(self.tensor), name)
        return functools.partial(_apply, found) if callable(found) else _wrapped(found)

    def __len__(self) -> int:
        return len(self.tensor)

    def __bool__(self) -> bool:
        return bool(self.__array__())

    def __getitem__(self, index: Any) -> Any:
        return _apply(operator.getitem, self, index)

    def __setitem__(self, index: Any, value: Any) -> None:
        _apply(operator.setitem, self, index, value)

    @property
    def dtype(self) -> Any:
        return numpy.dtype(str(self.tensor.dtype).removeprefix("torch."))

    def __array__(self, *args: Any, **kwargs: Any) -> Any:
        raise Refused("the values of an array are not known while a function is traced")

    def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, **kwargs: Any) -> Any:
        if "out" in kwargs:
            (kwargs["out"],) = kwargs["out"]
        if method != "__call__":
            raise Refused(f"numpy.{ufunc.__name__}.{method} cannot be traced")
        # NumPy chooses the types, since PyTorch would divide integers in float32.
        given = [type(it) if type(it) in (int, float) else getattr(it, "dtype", None) for it in args]
        if not any(it is None for it in given):
            chosen = ufunc.resolve_dtypes((*given, *[None] * ufunc.nout))
            if chosen[0].kind in "iu" and chosen[-1].kind == "b" and any(it is int for it in given):
                # A number that the array's type cannot hold is still compared by its value.
                chosen = (numpy.dtype("int64"),) * len(chosen)
            args = tuple(map(_cast, args, chosen))
        return _apply(_counterpart(ufunc.__name__), *args, **kwargs)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        name = f"{function.__module__}.{function.__name__}".removeprefix("numpy.")
        if function is numpy.where and len(args) == 3:
            dtype = numpy.result_type(*[getattr(it, "dtype", it) for it in args[1:]])
            args = (
                args[0],
                *[_cast(it, dtype) if hasattr(it, "shape") else dtype.type(it) for it in args[1:]],
            )
        return _apply(_counterpart(name), *args, **kwargs)

    @classmethod
    def __torch_function__(cls, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        args, kwargs = tree_map(lambda it: it.tensor if isinstance(it, cls) else it, (args, kwargs or {}))
        return function(*args, **kwargs)


def _cast(value: Any, dtype: Any) -> Any:
    return (
        TracedArray(value.tensor.to(getattr(torch, dtype.name))) if isinstance(value, TracedArray) else value
    )


def _counterpart(name: str) -> Any:
    try:
        return operator.attrgetter(name)(torch_numpy)
    except AttributeError:
        raise Refused(f"numpy.{name} cannot be traced") from None


def _wrapped(value: Any) -> Any:
    return TracedArray(value.tensor) if isinstance(value, torch_numpy.ndarray) else value


def _unwrapped(value: Any) -> Any:
    if isinstance(value, TracedArray):
        return torch_numpy.ndarray(value.tensor)
    if isinstance(value, numpy.dtype):
        return value.name
    if isinstance(value, type) and issubclass(value, numpy.generic):
        return numpy.dtype(value).name
    # Arrays and typed scalars that the function found elsewhere.
    if isinstance(value, (numpy.ndarray, numpy.generic)):
        return torch_numpy.ndarray(torch.tensor(value.tolist(), dtype=getattr(torch, value.dtype.name)))
    return value


def _apply(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    args, kwargs = tree_map(_unwrapped, (args, kwargs))
    return tree_map(_wrapped, function(*args, **kwargs))
