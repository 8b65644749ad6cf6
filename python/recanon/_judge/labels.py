"""Finds the inputs that hold a loss's labels, of which some may be marked as ignored."""

import weakref
from collections.abc import Mapping
from typing import Any

import torch

from .call import tensors_in

# PyTorch's default.
IGNORE_INDEX = -100


class Labels:
    """Follows a run. `positions` has those of the inputs' storages."""

    def __init__(self, positions: Mapping[torch.UntypedStorage, int]) -> None:
        self.holders, self.guards = weakref.WeakKeyDictionary(positions), weakref.WeakSet[Any]()
        self.compared: set[int] = set()
        self.unguarded: set[int] = set()

    def follow(self, operator: Any, name: str, args: Any, result: Any) -> None:
        given = [it.untyped_storage() for it in tensors_in(args)]
        for storage in filter(self.holders.__contains__, given):
            at = self.holders[storage]
            if name in ("clone", "constant_pad_nd"):
                self.holders[result.untyped_storage()] = at
            elif name in ("ne", "eq") and type(args[1]) is int and args[1] == IGNORE_INDEX:
                self.guards.add(result.untyped_storage())
                self.compared |= {at} if args[0].dtype == torch.int64 else set()
            elif not operator.is_view and not (name == "where" and given[0] in self.guards):
                self.unguarded.add(at)

    def found(self) -> list[int]:
        return sorted(self.compared - self.unguarded)
