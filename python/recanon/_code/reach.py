"""Digests of code as it is loaded, so that an edit and a patch both show, and a comment does not."""

from __future__ import annotations

import enum
import functools
import hashlib
import re
import sys
from collections.abc import Iterator, Mapping
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import torch
from torch._dynamo.utils import counters
from torch._inductor import utils

from .origin import is_foreign, is_within, without_places
from .text import python_without_comments

PLAIN = (type(None), bool, int, float, complex, bytes, enum.Enum, re.Pattern, torch.dtype, torch.device)
# What Python itself keeps in a class.
BOOKKEEPING = re.compile(r"_abc_impl|__(doc|dict|weakref|module|firstlineno|slotnames|\w*annotat\w+)__")


def digest(text: str | bytes) -> str:
    return hashlib.sha256(text.encode() if isinstance(text, str) else text).hexdigest()[:16]


def nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


class Reach:
    """Follows the global names in code of `packages`, and in the user's."""

    def __init__(self, packages: tuple[str, ...]) -> None:
        self.packages = (*packages, utils.__name__)
        self.digests: dict[str, str] = {}
        # What the code may look up in Inductor's options, and its strings.
        self.options: set[str] = set()
        self.strings: set[str] = set()
        self.waiting: list[tuple[str, Any]] = []
        self.open: list[int] = []

    def add(self, name: str, value: Any) -> None:
        self.waiting.append((name, value))
        while self.waiting:
            name, value = self.waiting.pop()
            if name not in self.digests:
                self.digests[name] = digest(self.describe(value))

    def describe(self, value: Any) -> str:
        if isinstance(value, str):
            return repr(without_places(value))
        if isinstance(value, PLAIN):
            return repr(value)
        # Any pass may count something in `counters`.
        if id(value) in self.open or value is counters:
            return "itself"
        self.open.append(id(value))
        try:
            return self._compound(value)
        finally:
            self.open.pop()

    def _compound(self, value: Any) -> str:
        describe, kind = self.describe, type(value)
        if isinstance(value, (list, tuple)):
            return f"[{','.join(map(describe, value))}]"
        if isinstance(value, (set, frozenset)):
            return describe(sorted(map(describe, value)))
        if isinstance(value, dict):
            return describe([*value.items()])
        if isinstance(value, CodeType):
            return self._code(value, None)
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, type):
            return self._class(value)
        if isinstance(value, ModuleType):
            return value.__name__
        if isinstance(value, (MethodType, classmethod, staticmethod)):
            return describe([value.__func__, getattr(value, "__self__", None)])
        if isinstance(value, property):
            return describe([value.fget, value.fset])
        if isinstance(value, (functools.partial, functools.partialmethod)):
            return describe([value.func, value.args, value.keywords])
        if isinstance(value, functools.cached_property):
            return describe(value.func)
        if isinstance(value, torch.Tensor):
            content = value.detach().cpu().contiguous().view(-1).view(torch.uint8).clone().untyped_storage()
            return describe([value.dtype, value.shape, value.stride(), digest(bytes(content.tolist()))])
        if isinstance(value, torch._ops.OperatorBase) or kind.__name__ == "builtin_function_or_method":
            return str(getattr(value, "__qualname__", value))
        members = getattr(value, "__dict__", {})
        if is_within(kind.__module__, ("triton",)) and "fn" in members:
            return self._triton_function(value)
        if is_foreign(kind.__module__):
            return describe([kind, dict(members)])
        # The state of a library's objects varies from run to run.
        return describe([kind.__qualname__, members.get("__wrapped__")])

    def is_followed(self, module: object) -> bool:
        return is_foreign(module) or is_within(module, self.packages)

    def _code(self, code: CodeType, doc: str | None) -> str:
        constants = [None if it == doc else it for it in code.co_consts[:1]] + [*code.co_consts[1:]]
        arguments = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        handlers = getattr(code, "co_exceptiontable", None)
        return digest(self.describe([code.co_code, handlers, code.co_names, arguments, constants]))

    def instructions(self, function: FunctionType) -> str:
        return self._code(function.__code__, function.__doc__)

    def _function(self, function: FunctionType) -> str:
        code, module = function.__code__, function.__globals__.get("__name__")
        enclosed = [*cells_of(function)]
        names = {name for it in nested(code) for name in it.co_names}
        if any("config" in name for name in names):
            self.options |= names
        self.strings.update(it for inner in nested(code) for it in inner.co_consts if isinstance(it, str))
        if self.is_followed(module):
            self.follow(names, function.__globals__)
        else:
            enclosed = [it for it in enclosed if isinstance(it, FunctionType)]
        defaults = [function.__defaults__, function.__kwdefaults__]
        return self.describe([self.instructions(function), defaults, enclosed])

    def _triton_function(self, function: Any) -> str:
        """Triton compiles its text."""
        if not hasattr(function, "src"):
            return self.describe(function.fn)
        source = python_without_comments(function.src)
        self.follow(set(re.findall(r"\w+", source)), function.fn.__globals__)
        return source

    def follow(self, names: set[str], namespace: Mapping[str, Any]) -> None:
        # A function may import from `utils` in its body.
        spaces = [namespace, {name: it for name, it in vars(utils).items() if name in names and callable(it)}]
        modules = (namespace[name] for name in sorted(names & namespace.keys()))
        spaces += [vars(it) for it in modules if isinstance(it, ModuleType) and self.is_followed(it.__name__)]
        for space in spaces:
            prefix = space.get("__name__", utils.__name__)
            own = (name for name in sorted(names & space.keys()) if not name.startswith("__"))
            self.waiting += [(f"{prefix}.{name}", space[name]) for name in own]

    def _class(self, kind: type) -> str:
        name = f"{kind.__module__}.{kind.__qualname__}"
        if self.is_followed(kind.__module__) and kind.__module__ in sys.modules:
            self.waiting += members_of(name, kind)
        return name


def members_of(name: str, kind: type) -> list[tuple[str, Any]]:
    members = ((member, it) for member, it in vars(kind).items() if not BOOKKEEPING.fullmatch(member))
    return [(f"{name}.{member}", it) for member, it in [*members, ("__bases__", kind.__bases__)]]


def cells_of(function: FunctionType) -> Iterator[Any]:
    for cell in function.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:
            continue
