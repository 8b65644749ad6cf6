"""What a function gets for a NumPy array while it is traced."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

import torch
import torch._numpy
from torch.utils._pytree import tree_map

from .planner import Refused

# It has no annotations.
torch_numpy: Any = torch._numpy

_UNARY = ["abs", "bool", "float", "int", "invert", "len", "neg", "pos"]
_BINARY = [
    "add",
    "and",
    "floordiv",
    "lshift",
    "matmul",
    "mod",
    "mul",
    "or",
    "pow",
    "rshift",
    "sub",
    "truediv",
    "xor",
]
_OTHERS = ["eq", "ge", "getitem", "gt", "le", "lt", "ne", "setitem"]


class TracedArray:
    """Has NumPy's rules, through PyTorch's own version of NumPy, and answers the functions of `numpy`."""

    def __init__(self, tensor: torch.Tensor) -> None:
        self.tensor = tensor

    def __getattr__(self, name: str) -> Any:
        found = getattr(torch_numpy.ndarray(self.tensor), name)
        return functools.partial(_apply, found) if callable(found) else _wrapped(found)

    def __array__(self, *args: Any, **kwargs: Any) -> Any:
        raise Refused("the values of an array are not known while a function is traced")

    def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, **kwargs: Any) -> Any:
        if "out" in kwargs:
            (kwargs["out"],) = kwargs["out"]
        name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
        return _apply(_counterpart(name), *args, **kwargs)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        name = f"{function.__module__}.{function.__name__}".removeprefix("numpy.")
        return _apply(_counterpart(name), *args, **kwargs)

    @classmethod
    def __torch_function__(cls, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        args, kwargs = tree_map(lambda it: it.tensor if isinstance(it, cls) else it, (args, kwargs or {}))
        return function(*args, **kwargs)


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
    # Arrays and typed scalars that the function found elsewhere.
    if type(value).__module__ == "numpy" and hasattr(value, "ndim") and hasattr(value, "tolist"):
        return torch_numpy.ndarray(torch.tensor(value.tolist(), dtype=getattr(torch, value.dtype.name)))
    return value


def _apply(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    args, kwargs = tree_map(_unwrapped, (args, kwargs))
    return tree_map(_wrapped, function(*args, **kwargs))


def _operator(name: str) -> Callable[..., Any]:
    return lambda *args: _apply(getattr(torch_numpy.ndarray, name), *args)


for _name in [*_UNARY, *_OTHERS, *(side + name for name in _BINARY for side in ("", "r", "i"))]:
    setattr(TracedArray, f"__{_name}__", _operator(f"__{_name}__"))
