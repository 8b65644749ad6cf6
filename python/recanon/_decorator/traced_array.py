"""What a function gets for a NumPy array while it is traced."""

from __future__ import annotations

import functools
import inspect
import operator
from collections.abc import Callable
from typing import Any

import numpy
import torch
import torch._numpy
from numpy.lib.mixins import NDArrayOperatorsMixin
from torch.utils._pytree import tree_map

from .._native.runtime import Refused

# It has no annotations.
torch_numpy: Any = torch._numpy


class TracedArray(NDArrayOperatorsMixin):
    """Has NumPy's rules, through PyTorch's own version of NumPy, and answers the functions of `numpy`."""

    def __init__(self, tensor: torch.Tensor) -> None:
        self.tensor = tensor

    def __getattr__(self, name: str) -> Any:
        if name in _CORRECTED and hasattr(numpy.ndarray, name):
            return functools.partial(_apply, _CORRECTED[name], self)
        found = getattr(torch_numpy.ndarray(self.tensor), name)
        return functools.partial(_apply, found) if callable(found) else _wrapped(found)

    def __len__(self) -> int:
        return len(self.tensor)

    def __bool__(self) -> bool:
        return bool(self.__array__())

    def __getitem__(self, index: Any) -> Any:
        return _apply(operator.getitem, self, tree_map(_as_index, index))

    def __setitem__(self, index: Any, value: Any) -> None:
        _apply(operator.setitem, self, tree_map(_as_index, index), value)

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
                wide = "uint64" if "uint64" in map(str, given) else "int64"
                is_negative = any(type(it) is int and it < 0 for it in args)
                chosen = (numpy.dtype("float64" if wide == "uint64" and is_negative else wide),) * len(chosen)
            if chosen[0] == "uint64" and ufunc.__name__.endswith("_shift") and given[1] is int and not kwargs:
                return TracedArray(getattr(torch, f"bitwise_{ufunc.__name__}")(args[0].tensor, args[1]))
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
    if isinstance(value, TracedArray):
        return TracedArray(value.tensor.to(getattr(torch, dtype.name)))
    if dtype == "uint64" and isinstance(value, int):
        # PyTorch's version of NumPy cannot put a number beside this type.
        return TracedArray(torch.full([], int(numpy.uint64(value).view("int64"))).to(torch.uint64))
    return value


def _as_index(value: Any) -> Any:
    """PyTorch would take bytes for a mask."""
    is_unsigned = isinstance(value, TracedArray) and value.dtype.kind == "u"
    return _cast(value, numpy.dtype("int64")) if is_unsigned else value


def _truth(name: str, a: Any, *args: Any, **kwargs: Any) -> Any:
    return getattr(torch_numpy, name)(a.astype("bool"), *args, **kwargs)


def _sign(x: Any, out: Any = None) -> Any:
    sign = torch_numpy.ndarray(torch.where(x.tensor.isnan(), x.tensor, x.tensor.sign()))
    return sign if out is None else torch_numpy.positive(sign, out=out)


def _total(name: str, a: Any, *args: Any, **kwargs: Any) -> Any:
    """Of unsigned integers it is unsigned."""
    total = getattr(torch_numpy, name)(a, *args, **kwargs)
    given = inspect.signature(getattr(numpy, name)).bind(a, *args, **kwargs).arguments
    is_default = given.get("dtype") is None and given.get("out") is None
    is_unsigned = a.tensor.dtype in (torch.uint8, torch.uint64)
    return torch_numpy.ndarray(total.tensor.to(torch.uint64)) if is_default and is_unsigned else total


def _dividing(name: str, a: Any, b: Any, **kwargs: Any) -> Any:
    """An integer over zero is zero, where PyTorch fails."""
    divide = getattr(torch_numpy, name)
    if any(
        isinstance(it, float) or (hasattr(it, "tensor") and it.tensor.is_floating_point()) for it in (a, b)
    ):
        return divide(a, b, **kwargs)
    if isinstance(b, int):
        return divide(a, b, **kwargs) if b else torch_numpy.multiply(a, 0, **kwargs)
    is_zero = torch_numpy.logical_not(b)
    return torch_numpy.multiply(divide(a, b + is_zero), ~is_zero, **kwargs)


# Where PyTorch's version differs from NumPy.
_CORRECTED: dict[str, Any] = {
    "divmod": lambda a, b: (_dividing("floor_divide", a, b), _dividing("remainder", a, b)),
    "sign": _sign,
    "square": lambda x, **kwargs: torch_numpy.multiply(x, x, **kwargs),
    **{name: functools.partial(_truth, name) for name in ("all", "any")},
    **{name: functools.partial(_total, name) for name in ("prod", "sum", "trace")},
    **{name: functools.partial(_dividing, name) for name in ("floor_divide", "fmod", "remainder")},
}


def _counterpart(name: str) -> Any:
    try:
        return _CORRECTED.get(name) or operator.attrgetter(name)(torch_numpy)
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
