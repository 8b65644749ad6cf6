"""The Python state that a function can reach, so that a trace of it is used only while that is as it was."""

from __future__ import annotations

import collections
import dis
import enum
import functools
import itertools
import numbers
import operator
import sys
from collections.abc import Iterable, Iterator
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import torch

# Their code is not followed, but their objects are.
_LIBRARIES = {*sys.stdlib_module_names, "numpy", "recanon", "torch"}
# The libraries whose code computes from its arguments alone. The others read clocks, write files and so on.
_STEADY = {
    *(
        "_abc",
        "_collections",
        "_functools",
        "_operator",
        "abc",
        "argparse",
        "builtins",
        "cmath",
        "collections",
    ),
    *("contextlib", "copy", "dataclasses", "enum", "functools", "itertools", "math", "numbers", "numpy"),
    *("operator", "recanon", "reprlib", "torch", "types", "typing"),
}
_UNSTEADY_BUILTINS = {"breakpoint", "eval", "exec", "globals", "id", "input", "open", "print"}
# Of NumPy and PyTorch.
_UNSTEADY_ATTRIBUTES = {"backends", "distributed", "load", "manual_seed", "random", "save", "set_rng_state"}
CONSTANTS = (
    *(type(None), type(...), type(NotImplemented), numbers.Number, str, bytes, range, enum.Enum),
    *(torch.dtype, torch.device, torch.layout, torch.memory_format, torch.finfo, torch.iinfo),
    *(torch._ops.OpOverload, torch._ops.OpOverloadPacket, torch._ops._OpNamespace),
)
MOST_OBJECTS = 100_000
ABSENT = object()


class Unsteady(Exception):
    """No check can tell whether a trace still holds."""


class Untraceable(Unsteady):
    """Dynamo's graph would not do what the function does either."""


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


class Uses(NamedTuple):
    """What a piece of code names. `words` also has its strings."""

    names: set[str]
    words: set[str]
    globals: set[str]
    imports: set[str]


@functools.lru_cache(maxsize=4096)
def _uses(outer: CodeType) -> Uses:
    codes = [*_codes(outer)]
    names = {it for code in codes for it in code.co_names}
    steps = [it for code in codes for it in dis.get_instructions(code)]
    return Uses(
        names,
        names | {it for code in codes for it in code.co_consts if isinstance(it, str)},
        {it.argval for it in steps if "GLOBAL" in it.opname},
        {it.argval for it in steps if it.opname == "IMPORT_NAME"},
    )


def layout_of(tensor: torch.Tensor) -> tuple[Any, ...]:
    return tensor.dtype, tensor.shape, tensor.stride(), tensor.device


class State:
    """All that `roots` lead to, as it is now. A tensor's values do not count, since kernels read those."""

    def __init__(self, roots: Iterable[Any]) -> None:
        # Kept, since a trace may be looked up by their addresses.
        self.roots = list(roots)
        self.containers: list[tuple[Any, list[Any]]] = []
        self.names: list[tuple[Any, str, Any]] = []
        self.cells: list[tuple[CellType, Any]] = []
        self.arrays: list[tuple[Any, tuple[Any, ...]]] = []
        self.tensors: list[tuple[torch.Tensor, tuple[Any, ...]]] = []
        # Of modules and classes, only what some code names is followed.
        self.words, self.spaces = {"__call__", "forward"}, list[tuple[Any, set[str]]]()
        # By the address of its namespace, which cannot be written.
        self.classes: dict[int, type] = {}
        waiting, seen = list(self.roots), dict[int, Any]()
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
        self.absent = [(space, self.words.difference(space)) for space, _ in self.spaces]

    def _named(self, space: Any, name: str) -> Any:
        self.names.append((space, name, value := space.get(name, ABSENT)))
        return value

    def _parts(self, value: Any) -> list[Any]:
        if isinstance(value, CONSTANTS) or value is ABSENT:
            return []
        module = _module_of(value)
        library = module.partition(".")[0]
        is_own = library not in _LIBRARIES
        if not (is_own or library in _STEADY) or module.startswith("numpy.random"):
            raise Unsteady(f"it uses `{module}`")
        match value:
            case torch.Tensor():
                self.tensors += [(value, layout_of(value))] if value.layout == torch.strided else []
                return [vars(value)]
            case dict() | list() | set() | collections.deque() | bytearray():
                self.containers.append((value, items := items_of(value)))
                return [*items, *(self._of_object(value) if is_own else [])]
            case tuple() | frozenset():
                return [*value, type(value)]
            case slice():
                return [value.start, value.stop, value.step]
            case torch.jit.ScriptFunction() | torch.jit.ScriptModule():
                raise Unsteady("it uses TorchScript")
            case BuiltinFunctionType():
                return [] if isinstance(value.__self__, ModuleType) else [value.__self__]
            case CellType():
                self.cells.append((value, content := content_of(value)))
                return [content]
            case FunctionType() if library == "recanon":
                return [vars(value).get("__wrapped__")]
            case FunctionType():
                return self._of_function(value) if is_own else [*(value.__closure__ or ())]
            case MethodType():
                return [value.__func__, value.__self__]
            case functools.partial():
                return [value.func, value.args, value.keywords]
            case property():
                return [value.fget, value.fset, value.fdel]
            case staticmethod() | classmethod():
                return [value.__func__]
            case ModuleType():
                self.spaces += [(vars(value), set())] if is_own else []
            case type() if is_own:
                # A module that is there already is not made again.
                space = vars(value)
                self.spaces.append((space, {"__init__"} if issubclass(value, torch.nn.Module) else set()))
                self.classes[id(space)] = value
                special = {name for name, it in space.items() if name.startswith("__") and callable(it)}
                # Python 3.14 keeps annotations as a function, which leads to all of the class.
                self.words |= special - {"__annotate__", "__annotate_func__"}
                return list(value.__bases__)
            case type():
                pass
            case _ if library == "numpy":
                self.arrays += [(value, snapshot_of(value))] if type(value).__name__ == "ndarray" else []
            case torch.nn.Module():
                hooks = torch.nn.modules.module
                return [*self._of_object(value), hooks._global_forward_hooks, hooks._global_forward_pre_hooks]
            case _ if library == "typing" or (
                not is_own and hasattr(value, "__get__") and not _is_cache(value)
            ):
                pass
            case _:
                return self._of_object(value)
        return []

    def _of_object(self, value: Any) -> list[Any]:
        has_slots = any(vars(it).get("__slots__") for it in type(value).__mro__)
        if has_slots or _is_cache(value) or not hasattr(value, "__dict__"):
            raise Unsteady(f"it uses a `{type(value).__name__}`, whose state cannot be checked")
        return [vars(value), type(value)]

    def _of_function(self, function: FunctionType) -> list[Any]:
        uses = _uses(function.__code__)
        self.words |= uses.words
        if "set_default_dtype" in uses.names:
            raise Untraceable("it uses `set_default_dtype`")
        unsteady = uses.globals & _UNSTEADY_BUILTINS - function.__globals__.keys()
        for name in sorted(unsteady | _UNSTEADY_ATTRIBUTES & uses.names):
            raise Unsteady(f"it uses `{name}`")
        parts = [self._named(function.__globals__, it) for it in uses.globals]
        parts += [sys.modules.get(it) for it in uses.imports]
        return [
            *parts,
            vars(function),
            *(function.__closure__ or ()),
            function.__defaults__,
            function.__kwdefaults__,
        ]

    def holds(self) -> bool:
        """Every call pays for this, so it starts no loop over nothing."""
        return not (
            (self.names and any([space.get(name, ABSENT) is not value for space, name, value in self.names]))
            or (self.absent and not all(space.keys().isdisjoint(words) for space, words in self.absent))
            or (self.cells and any(content_of(cell) is not value for cell, value in self.cells))
            or (self.containers and not all(itertools.starmap(has_items, self.containers)))
            or (self.tensors and any(layout_of(tensor) != layout for tensor, layout in self.tensors))
            or (self.arrays and any(snapshot_of(array) != contents for array, contents in self.arrays))
        )


def _is_cache(value: Any) -> bool:
    return isinstance(value, functools._lru_cache_wrapper)


def items_of(container: Any) -> list[Any]:
    return [*container, *container.values()] if isinstance(container, dict) else list(container)


def has_items(container: Any, items: list[Any]) -> bool:
    if not container:
        return not items
    now = items_of(container)
    return len(now) == len(items) and all(map(operator.is_, now, items))


def content_of(cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return ABSENT


def snapshot_of(array: Any) -> tuple[Any, ...]:
    return array.shape, array.dtype, array.tobytes()
