"""Runs a function without values and takes back its changes to Python state, but nobody else's."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

from .state import ABSENT, State, Unsteady, content_of, contents_of, has_items, items_of

Result = TypeVar("Result")
# The address of what holds a value, and its name if it has one.
Place = tuple[int, str]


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
        for place, change in (second | first).items():
            # A run that went another way shows little, but it may have lacked what an import had set.
            may_be_imported = place in first and (change.before is ABSENT or place[0] in state.classes)
            stays = (place in first) != (place in second) and (is_repeated or may_be_imported)
            change.put(change.after if stays else change.before)


def _changes(state: State) -> Iterator[tuple[Place, Change]]:
    absent = [(space, name, ABSENT) for space, names in state.absent for name in names]
    for space, name, value in [*state.names, *absent]:
        if (now := space.get(name, ABSENT)) is not value:
            put = functools.partial(_name, state.classes.get(id(space), space), name)
            yield (id(space), name), Change(put, value, now)
    for cell, value in state.cells:
        if (now := content_of(cell)) is not value:
            yield (id(cell), ""), Change(functools.partial(_bind, cell), value, now)
    for container, items in state.containers:
        if not has_items(container, items):
            yield (
                (id(container), ""),
                Change(functools.partial(_refill, container), items, items_of(container)),
            )
    for array, contents in state.arrays:
        if (now := contents_of(array)) != contents and now[:2] == contents[:2]:
            yield (id(array), ""), Change(functools.partial(_overwrite, array), contents, now)


def _name(holder: type | dict[str, Any], name: str, value: Any) -> None:
    if isinstance(holder, dict):
        holder.pop(name, None) if value is ABSENT else holder.update({name: value})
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


def _overwrite(array: Any, contents: tuple[Any, ...]) -> None:
    shape, dtype, data = contents
    array[...] = sys.modules["numpy"].frombuffer(data, dtype).reshape(shape)
