"""The types of `crates/compiler/python`, which documents them."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from torch import Tensor

class Sharing:
    NOTHING: ClassVar[Sharing]
    ELEMENTS: ClassVar[Sharing]
    STORAGES: ClassVar[Sharing]

class Target:
    def __init__(self, gpu: int | None = None, *, emulates: bool = False) -> None: ...

class Launch:
    source: str
    blocks: int
    threads: int
    arguments: list[tuple[int, bool]]

class Call:
    addresses: list[int]
    launches: list[Launch]
    mutated: list[int]
    def compile(self) -> bool: ...
    def run(
        self,
        *,
        seed: int | None = None,
        allocate: Callable[[int], Tensor] | None = None,
        emulate: Callable[[int, list[int]], object] | None = None,
    ) -> list[Any]: ...

class Graph:
    plans: int
    def __init__(
        self,
        source: str,
        target: Target,
        sharing: Sharing,
        *,
        specialize: bool = False,
        processors: int | None = None,
        spare: Sequence[int] = (),
        dynamic: bool = False,
    ) -> None: ...
    def __call__(self, arguments: Sequence[Any]) -> list[Any]: ...
    def bind(self, arguments: Sequence[Any]) -> Call: ...
    def candidates(self, arguments: Sequence[Any]) -> list[Call]: ...
    def use_winner(self, arguments: Sequence[Any], is_cold: bool) -> None: ...

def alias_groups(arguments: Sequence[Any]) -> list[int | None]: ...
def operators() -> list[str]: ...
def prepare(examples: Sequence[tuple[Graph, Sequence[Any]]]) -> None: ...
