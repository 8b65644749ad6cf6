"""Runs a function without values and takes back the changes to Python state that it makes again."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

from .state import ABSENT, State, Unsteady, content_of, has_items, items_of, snapshot_of

Result = TypeVar("Result")
# The address of what holds a value, and its name if it has one.
Spot = tuple[int, str]


class Change(NamedTuple):
    put: Callable[[Any], None]
    before: Any
    after: Any


def without_effects(state: State, run: Callable[[], Result]) -> Result:
    ending: type | None = None
    try:
        result = run()
    except BaseException as error:
        ending = type(error)
        raise
    finally:
        if not (is_pure := state.holds()):
            _take_back(state, run, ending)
    if not is_pure:
        raise Unsteady("it changes Python state")
    return result


def _take_back(state: State, run: Callable[[], object], ending: type | None) -> None:
    """From the same state, the function makes its own changes again. Another thread or an import does not."""
    first = dict(_changes(state))
    for change in first.values():
        change.put(change.before)
    if ending is KeyboardInterrupt:
        return
    is_repeated = False
    try:
        run()
        is_repeated = ending is None
    except Exception as error:
        is_repeated = ending is type(error)
    finally:
        second = dict(_changes(state))
        for spot, change in (second | first).items():
            # A run that went another way shows little, but it may have lacked what an import had set.
            may_be_imported = spot in first and (change.before is ABSENT or spot[0] in state.classes)
            stays = (spot in first) != (spot in second) and (is_repeated or may_be_imported)
            change.put(change.after if stays else change.before)


def _changes(state: State) -> Iterator[tuple[Spot, Change]]:
    absent = [(space, name, ABSENT) for space, names in state.absent for name in names]
    for space, name, value in [*state.names, *absent]:
        if (now := space.get(name, ABSENT)) is not value:
            put = functools.partial(_assign, state.classes.get(id(space), space), name)
            yield (id(space), name), Change(put, value, now)
    for cell, value in state.cells:
        if (now := content_of(cell)) is not value:
            yield (id(cell), ""), Change(functools.partial(_bind, cell), value, now)
    for container, items in state.containers:
        if not has_items(container, items):
            put = functools.partial(_refill, container)
            yield (id(container), ""), Change(put, items, items_of(container))
    for array, snapshot in state.arrays:
        if (now := snapshot_of(array)) != snapshot and now[:2] == snapshot[:2]:
            yield (id(array), ""), Change(functools.partial(_overwrite, array), snapshot, now)


def _assign(holder: type | dict[str, Any], name: str, value: Any) -> None:
    if isinstance(holder, dict):
        if value is ABSENT:
            holder.pop(name, None)
        else:
            holder[name] = value
    elif value is not ABSENT:
        type.__setattr__(holder, name, value)
    elif name in vars(holder):
        type.__delattr__(holder, name)


def _bind(cell: Any, value: Any) -> None:
    if value is ABSENT:
        del cell.cell_contents
    else:
        cell.cell_contents = value


def _refill(container: Any, items: list[Any]) -> None:
    half = len(items) // 2
    container.clear()
    refill = getattr(container, "extend", None) or container.update
    refill(dict(zip(items[:half], items[half:], strict=True)) if isinstance(container, dict) else items)


def _overwrite(array: Any, snapshot: tuple[Any, ...]) -> None:
    shape, dtype, data = snapshot
    array[...] = sys.modules["numpy"].frombuffer(data, dtype).reshape(shape)
