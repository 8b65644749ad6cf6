"""The Python state that a function can reach, so that a trace of it is used only while that is as it was."""

from __future__ import annotations

import collections
import dis
import functools
import operator
import sys
from collections.abc import Iterable, Iterator
from types import CellType, CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import torch

# Their code and objects hold nothing that a user changes, but for those that `_parts` names.
_LIBRARIES = {*sys.stdlib_module_names, "numpy", "recanon", "torch"}
# What comes from these differs from call to call.
_UNSTEADY = ("_random", "datetime", "numpy.random", "os", "posix", "random", "secrets", "time", "uuid")
_UNSTEADY_BUILTINS = {"eval", "exec", "globals", "input", "open"}
MOST_OBJECTS = 100_000
_ABSENT = object()


class Unsteady(Exception):
    """No check can tell whether a trace still holds."""


def _module_of(value: Any) -> str:
    if isinstance(value, ModuleType):
        return value.__name__
    if isinstance(value, FunctionType):
        return str(value.__globals__.get("__name__"))
    owner = (
        value if isinstance(value, type) or callable(value) and hasattr(value, "__name__") else type(value)
    )
    return str(getattr(owner, "__module__", None) or type(getattr(value, "__self__", None)).__module__)


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in (it for it in code.co_consts if isinstance(it, CodeType)):
        yield from _codes(constant)


def _layout(tensor: torch.Tensor) -> tuple[Any, ...]:
    return tensor.dtype, tensor.shape, tensor.stride(), tensor.device


class State:
    """All that `roots` lead to, as it is now. A tensor's values do not count, since kernels read those."""

    def __init__(self, roots: Iterable[Any]) -> None:
        self.containers: list[tuple[Any, list[Any]]] = []
        self.names: list[tuple[Any, str, Any]] = []
        self.cells: list[tuple[CellType, Any]] = []
        self.arrays: list[tuple[Any, tuple[Any, ...]]] = []
        self.tensors: list[tuple[torch.Tensor, tuple[Any, ...]]] = []
        # Of modules and classes, only what some code names is followed.
        self.words, self.spaces = {"__call__", "forward"}, list[tuple[Any, set[str]]]()
        waiting, seen = list(roots), dict[int, Any]()
        while waiting:
            while waiting:
                if id(value := waiting.pop()) not in seen:
                    seen[id(value)] = value
                    waiting += self._parts(value)
                if len(seen) > MOST_OBJECTS:
                    raise Unsteady(f"it can reach more than {MOST_OBJECTS} Python objects")
            for space, followed in self.spaces:
                for name in self.words.intersection(space) - followed:
                    followed.add(name)
                    waiting.append(self._named(space, name))
        if "random" in self.words and id(sys.modules.get("numpy", _ABSENT)) in seen:
            raise Unsteady("it uses `numpy.random`")

    def _named(self, space: Any, name: str) -> Any:
        self.names.append((space, name, value := space.get(name, _ABSENT)))
        return value

    def _parts(self, value: Any) -> list[Any]:
        if value is None or isinstance(value, (bool, int, float, str, bytes)):
            return []
        module = _module_of(value)
        if any(module == it or module.startswith(f"{it}.") for it in _UNSTEADY):
            raise Unsteady(f"it uses `{module}`")
        is_own = module.partition(".")[0] not in _LIBRARIES
        match value:
            case torch.Tensor():
                self.tensors += [(value, _layout(value))] if value.layout == torch.strided else []
            case dict() | list() | set() | collections.deque() | bytearray():
                self.containers.append((value, items := _items(value)))
                return [*items, *(self._of_object(value) if is_own else [])]
            case tuple() | frozenset():
                return list(value)
            case CellType():
                self.cells.append((value, content := _content(value)))
                return [content]
            case FunctionType():
                return self._of_function(value) if is_own else [*(value.__closure__ or ())]
            case MethodType():
                return [value.__func__, value.__self__]
            case functools.partial():
                return [value.func, value.args, value.keywords]
            case property():
                return [value.fget]
            case staticmethod() | classmethod():
                return [value.__func__]
            case ModuleType():
                self.spaces += [(vars(value), set())] if is_own else []
            case type() if is_own:
                # A module that is there already is not made again.
                self.spaces.append(
                    (vars(value), {"__init__"} if issubclass(value, torch.nn.Module) else set())
                )
                self.words.update(
                    name for name, it in vars(value).items() if name.startswith("__") and callable(it)
                )
                return list(value.__bases__)
            case _ if module == "numpy" and type(value).__name__ == "ndarray":
                self.arrays.append((value, _contents(value)))
            case _ if is_own or isinstance(value, (torch.nn.Module, SimpleNamespace)):
                return self._of_object(value)
            case _ if hasattr(value, "__next__"):
                raise Unsteady("it uses an iterator")
        return []

    def _of_object(self, value: Any) -> list[Any]:
        if any(vars(it).get("__slots__") for it in type(value).__mro__):
            raise Unsteady(f"it uses an object with slots, of {type(value).__name__}")
        return [getattr(value, "__dict__", None), type(value)]

    def _of_function(self, function: FunctionType) -> list[Any]:
        codes = [*_codes(function.__code__)]
        self.words.update(
            name for code in codes for name in (*code.co_names, *code.co_consts) if isinstance(name, str)
        )
        steps = [it for code in codes for it in dis.get_instructions(code)]
        names = {it.argval for it in steps if "GLOBAL" in it.opname}
        for name in sorted(names & _UNSTEADY_BUILTINS - function.__globals__.keys()):
            raise Unsteady(f"it uses `{name}`")
        parts = [self._named(function.__globals__, it) for it in names]
        # What it imports itself.
        parts += [sys.modules.get(it.argval) for it in steps if it.opname == "IMPORT_NAME"]
        return [*parts, *(function.__closure__ or ()), function.__defaults__, function.__kwdefaults__]

    def holds(self) -> bool:
        return (
            all(space.get(name, _ABSENT) is value for space, name, value in self.names)
            and all(_content(cell) is value for cell, value in self.cells)
            and all(_has(container, items) for container, items in self.containers)
            and all(_layout(tensor) == layout for tensor, layout in self.tensors)
            and all(_contents(array) == contents for array, contents in self.arrays)
        )

    def restore(self) -> None:
        """Undoes what tracing has done, which may have left tensors without values there."""
        for space, name, value in self.names:
            if space.get(name, _ABSENT) is not value and isinstance(space, dict):
                space.pop(name) if value is _ABSENT else space.update({name: value})
        for cell, value in self.cells:
            if value is not _ABSENT:
                cell.cell_contents = value
        for container, items in self.containers:
            if not _has(container, items):
                container.clear()
                half = len(items) // 2
                refill = getattr(container, "extend", None) or container.update
                refill(
                    dict(zip(items[:half], items[half:], strict=True))
                    if isinstance(container, dict)
                    else items
                )
        for array, (shape, dtype, data) in self.arrays:
            if array.shape == shape and array.tobytes() != data:
                array[...] = sys.modules["numpy"].frombuffer(data, dtype).reshape(shape)


def _items(container: Any) -> list[Any]:
    return [*container, *container.values()] if isinstance(container, dict) else list(container)


def _has(container: Any, items: list[Any]) -> bool:
    if not container:
        return not items
    now = _items(container)
    return len(now) == len(items) and all(map(operator.is_, now, items))


def _content(cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return _ABSENT


def _contents(array: Any) -> tuple[Any, ...]:
    return array.shape, array.dtype, array.tobytes()
