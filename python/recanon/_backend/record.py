"""What has been left to PyTorch in this process."""

from __future__ import annotations

import collections
from typing import NamedTuple


class Fallback(NamedTuple):
    """An operator or a function that runs in PyTorch, why, and in how many places of the compiled graphs."""

    name: str
    reason: str
    places: int


_places: collections.Counter[tuple[str, str]] = collections.Counter()


def note(name: str, reason: str) -> None:
    _places[name, reason] += 1


def fallbacks(*, clear: bool = False) -> list[Fallback]:
    """What the backend and `@native` have not compiled so far, the most frequent first."""
    found = [Fallback(*key, places) for key, places in _places.most_common()]
    if clear:
        _places.clear()
    return found
