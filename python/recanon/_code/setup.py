"""Runs the user's setup file, and sees what it has replaced."""

from __future__ import annotations

import importlib.util
import linecache
import os
import sys
import traceback
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import torch

from .origin import is_foreign, is_within

NAME = "recanon_setup"


class SetupError(Exception):
    category = "error"


class Setup:
    """`file` has a `path` and the `bytes` that are to be run."""

    def __init__(self, file: dict[str, Any] | None) -> None:
        self.sources: list[bytes] = []
        self.patches: dict[str, Any] = {}
        self.variables: set[str] = set()
        self.operators: list[str] = []
        if file is None:
            return
        members, variables, modules = dict(_members()), dict(os.environ), set(sys.modules)
        operators = set(torch.library._impls)
        _run(file["path"], bytes(file["bytes"]))
        self.patches = {name: it for name, it in _members() if _is_patch(name, it, members)}
        self.variables = {name for name, _ in variables.items() ^ os.environ.items()}
        self.operators = sorted(torch.library._impls - operators)
        self.sources = [bytes(file["bytes"])]
        for name in sorted(sys.modules.keys() - modules - {NAME}):
            path = vars(sys.modules[name]).get("__file__")
            if is_foreign(name) and path and os.path.isfile(path):
                with open(path, "rb") as source:
                    self.sources.append(source.read())


def _run(path: str, source: bytes) -> None:
    module = sys.modules[NAME] = ModuleType(NAME)
    module.__file__ = path
    sys.path.append(os.path.dirname(path))
    try:
        code = compile(source, path, "exec", dont_inherit=True)
        # Triton reads a kernel's text, and the file need not be on this machine.
        lines = importlib.util.decode_source(source).splitlines(keepends=True)
        linecache.cache[path] = (len(source), None, lines, path)
        exec(code, vars(module))
    except (Exception, SystemExit) as error:
        frames = [it.lineno for it in traceback.extract_tb(error.__traceback__) if it.filename == path]
        line = frames[-1] if frames else getattr(error, "lineno", None)
        place = os.path.basename(path) + (f":{line}" if line else "")
        raise SetupError(f"{place}: {type(error).__name__}: {error}") from error


def _members() -> Iterator[tuple[str, Any]]:
    """Of the modules of PyTorch and Triton, and of their classes."""
    for prefix, module in [*sys.modules.items()]:
        if is_within(prefix, ("torch", "triton")) and isinstance(module, ModuleType):
            for name, value in [*vars(module).items()]:
                yield f"{prefix}.{name}", value
                if issubclass(type(value), type) and vars(value).get("__module__") == prefix:
                    yield from ((f"{prefix}.{name}.{member}", it) for member, it in vars(value).items())


def _is_patch(name: str, value: Any, before: dict[str, Any]) -> bool:
    if name not in before:
        return callable(value) and is_foreign(getattr(value, "__globals__", {}).get("__name__"))
    is_code = callable(value) or type(value) in (classmethod, property)
    # PyTorch's own variables change as it is used.
    return value is not before[name] and (is_code or name.startswith("triton."))
