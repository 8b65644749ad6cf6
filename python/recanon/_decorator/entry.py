"""`@recanon.native`, which imports PyTorch only when its function is called."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, Literal, TypeVar, overload

Function = TypeVar("Function", bound=Callable[..., Any])
TargetName = Literal["cuda", "cpu"]


@overload
def native(function: Function, /, *, target: TargetName | None = None) -> Function: ...
@overload
def native(*, target: TargetName | None = None) -> Callable[[Function], Function]: ...


def native(function: Callable[..., Any] | None = None, /, *, target: TargetName | None = None) -> Any:
    """Compiles a function of PyTorch tensors, NumPy arrays and scalars to fused kernels on its first call.

    It runs where its tensors are, or on `target`. What the compiler does not have runs in PyTorch, and
    `recanon.fallbacks()` names it.
    """
    if target not in (None, "cuda", "cpu"):
        raise ValueError(f"the target must be 'cuda' or 'cpu', not {target!r}")
    if function is None:
        return functools.partial(native, target=target)
    if not callable(function):
        raise TypeError(f"native takes a function, not {function!r}; a target is given as target=...")

    @functools.cache
    def compiled() -> Callable[..., Any]:
        from .function import NativeFunction

        return NativeFunction(function, target)

    @functools.wraps(function, updated=())
    def call(*args: Any, **kwargs: Any) -> Any:
        return compiled()(args, kwargs)

    return call
