"""Wraps functions of PyTorch, each as soon as its module has been imported."""

from __future__ import annotations

import functools
import importlib.abc
import inspect
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from . import folder


class Patch(NamedTuple):
    module: str
    #: `function` or `Class.method`.
    name: str
    #: Called in its place while a capture goes on, with the original before the arguments.
    around: Callable[..., Any]
    #: Whether every supported PyTorch has it.
    is_required: bool = True


def install(patches: Sequence[Patch]) -> None:
    for name in dict.fromkeys(patch.module for patch in patches):
        if name in sys.modules:
            _apply(patches, sys.modules[name])
    if not any(map(_is_ours, sys.meta_path)):
        sys.meta_path.insert(0, _Finder(patches))


def _is_ours(thing: object) -> bool:
    """The command's copy of the hook and the package's may both be loaded."""
    return hasattr(thing, "patches_for_recanon")


class _Finder(importlib.abc.MetaPathFinder):
    def __init__(self, patches: Sequence[Patch]) -> None:
        self.patches_for_recanon = patches

    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        if all(patch.module != name for patch in self.patches_for_recanon):
            return None
        others = (finder.find_spec(name, path, target) for finder in sys.meta_path if not _is_ours(finder))
        spec: Any = next(filter(None, others), None)
        if spec is not None:
            execute = spec.loader.exec_module

            def execute_and_patch(module: Any) -> None:
                execute(module)
                _apply(self.patches_for_recanon, module)

            spec.loader.exec_module = execute_and_patch
        return spec


def _apply(patches: Sequence[Patch], module: Any) -> None:
    folder.leave_mark("modules", module.__name__)
    if _is_ours(module):
        return
    module.patches_for_recanon = patches
    for patch in (patch for patch in patches if patch.module == module.__name__):
        holder_name, _, name = patch.name.rpartition(".")
        holder = getattr(module, holder_name, None) if holder_name else module
        if hasattr(holder, name):
            with folder.harmless(f"hook {patch.name}"):
                setattr(holder, name, _wrapped(inspect.getattr_static(holder, name), patch.around))
        elif patch.is_required:
            folder.report(f"this PyTorch has no {patch.module}.{patch.name}, so graphs may be missing")


def _wrapped(original: Any, around: Callable[..., Any]) -> Any:
    if isinstance(original, staticmethod | classmethod):
        return type(original)(_wrapped(original.__func__, around))

    @functools.wraps(original)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        return around(original, *args, **kwargs) if folder.is_capturing() else original(*args, **kwargs)

    return wrapper
