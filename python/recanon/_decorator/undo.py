"""Undoes what a function did while it was traced, which may have left tensors without values in its state."""

from __future__ import annotations

import sys
from types import ModuleType
from typing import Any

from .powers import Powers
from .state import ABSENT, State, has_items


def undo(state: State) -> None:
    powers = Powers(state)
    added = [
        (space, name, ABSENT)
        for space, names in state.absent
        for name in names.intersection(space)
        # A second import would not add it to its package again.
        if not isinstance(space[name], ModuleType)
    ]
    for space, name, value in [*state.names, *added]:
        if space.get(name, ABSENT) is not value and powers.can_set(name):
            _put(state.classes.get(id(space), space), name, value)
    for cell, value in state.cells:
        if value is not ABSENT and powers.can_bind(cell):
            cell.cell_contents = value
    for container, items in (it for it in state.containers if not has_items(*it)):
        if powers.can_only_set_attributes(container):
            before = _as_dict(items)
            # A `cached_property` adds one without a statement.
            for name in powers.stores | container.keys() - before.keys():
                _put(container, name, before.get(name, ABSENT))
        elif powers.can_change(container):
            container.clear()
            refill = getattr(container, "extend", None) or container.update
            refill(_as_dict(items) if isinstance(container, dict) else items)
    for array, (shape, dtype, data) in state.arrays:
        if array.shape == shape and array.tobytes() != data:
            array[...] = sys.modules["numpy"].frombuffer(data, dtype).reshape(shape)


def _put(holder: type | dict[str, Any], name: str, value: Any) -> None:
    if isinstance(holder, type):
        delattr(holder, name) if value is ABSENT else setattr(holder, name, value)
    else:
        holder.pop(name, None) if value is ABSENT else holder.update({name: value})


def _as_dict(items: list[Any]) -> dict[Any, Any]:
    half = len(items) // 2
    return dict(zip(items[:half], items[half:], strict=True))
