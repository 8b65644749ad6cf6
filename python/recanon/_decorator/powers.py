"""What a function could change in the state that it reaches. Any other change is another thread's."""

from __future__ import annotations

import collections
import dis
import functools
import itertools
from collections.abc import Iterator
from types import CellType, CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

from .state import State, codes_in, is_alone, is_own

_FROZEN: dict[type, type] = {list: tuple, collections.deque: tuple, set: frozenset, dict: MappingProxyType}
# For each kind of container, the methods that change it, as `operator` would name them.
_CHANGING = {
    kind: {it.strip("_") for it in {*dir(kind)} - {*dir(frozen)}} - {"copy", "reversed"}
    | {"ior" if kind is dict else "iconcat"}
    for kind, frozen in _FROZEN.items()
}
_IN_PLACE = {"+=": "iadd", "*=": "imul", "-=": "isub", "|=": "ior", "&=": "iand", "^=": "ixor"}
# Python 3.10 has an opcode for each.
_IN_PLACE |= {
    f"INPLACE_{it.upper()}": f"i{it[:3]}" for it in ("add", "multiply", "subtract", "or", "and", "xor")
}
# With these, code sets attributes and variables that it does not name.
_REFLECTING = {
    "setattr",
    "delattr",
    "vars",
    "__setattr__",
    "__delattr__",
    "__dict__",
    "__globals__",
    "cell_contents",
}
# The classes of libraries whose methods change no attribute.
_INERT = {"ABC", "Generic", "Namespace", "SimpleNamespace", "_AttributeHolder", "object"}


class Powers:
    """By the bytecode of the user's functions. A library may change all that its own objects hold."""

    def __init__(self, state: State) -> None:
        values = [value for value, _ in state.reached.values()]
        functions = [it for it in values if _is_own_function(it)]
        codes = [code for it in functions for code in codes_in(it.__code__)]
        callees = state.words | {
            getattr(it, "__name__", "") for it in values if callable(it) and not is_own(it)
        }
        self.is_unbounded = (state.was_alone and is_alone()) or not _REFLECTING.isdisjoint(callees)
        self.stores = {it.argval for code in codes for it in _writes(code) if isinstance(it.argval, str)}
        self.methods = {it.strip("_") for it in callees} | {it for code in codes for it in _implied(code)}
        self.variables = {
            id(cell): name
            for it in functions
            for cell, name in zip(it.__closure__ or (), it.__code__.co_freevars, strict=True)
        }
        self.attributes = {id(getattr(it, "__dict__", None)) for it in values if not isinstance(it, type)}
        self.managed = _held_by([it for it in values if _has_library_code(it)], state)

    def can_set(self, name: str) -> bool:
        return self.is_unbounded or name in self.stores

    def can_bind(self, cell: CellType) -> bool:
        return id(cell) in self.managed or self.can_set(self.variables.get(id(cell), ""))

    def can_only_set_attributes(self, container: Any) -> bool:
        return id(container) in self.attributes and not (self.is_unbounded or id(container) in self.managed)

    def can_change(self, container: Any) -> bool:
        changing = _CHANGING.get(type(container))
        is_free = self.is_unbounded or id(container) in self.managed
        return is_free or changing is None or not changing.isdisjoint(self.methods)


def _writes(code: CodeType) -> Iterator[dis.Instruction]:
    """But for those of local variables, and of the attributes of an object that is being made."""
    maker = code.co_varnames[:1] if code.co_name in ("__init__", "__post_init__") else ()
    for before, step in itertools.pairwise(dis.get_instructions(code)):
        is_of_new_object = before.opname.startswith("LOAD_FAST") and before.argrepr.split()[-1] in maker
        is_local = "FAST" in step.opname or ("DEREF" in step.opname and step.argval not in code.co_freevars)
        is_private = is_local or (step.opname == "STORE_ATTR" and is_of_new_object)
        if step.opname.startswith(("STORE", "DELETE")) and not is_private:
            yield step


def _implied(code: CodeType) -> Iterator[str]:
    """The methods that its statements call without naming them."""
    yield from ("setitem" for it in _writes(code) if it.opname.endswith(("SUBSCR", "SLICE")))
    for step in dis.get_instructions(code):
        if name := _IN_PLACE.get(step.argrepr or step.opname):
            yield name


def _is_own_function(value: Any) -> bool:
    return isinstance(value, FunctionType) and is_own(value)


def _has_library_code(value: Any) -> bool:
    if isinstance(value, FunctionType):
        return not is_own(value)
    if isinstance(value, (type, ModuleType, functools.partial)) or not hasattr(value, "__dict__"):
        return False
    return any(not is_own(it) and it.__name__ not in _INERT for it in type(value).__mro__)


def _held_by(holders: list[Any], state: State) -> set[int]:
    """The addresses of all that they lead to, short of the user's code."""
    held = set[int]()
    while holders:
        value = holders.pop()
        if id(value) not in held and not isinstance(value, type) and not _is_own_function(value):
            held.add(id(value))
            holders += state.reached[id(value)][1]
    return held
