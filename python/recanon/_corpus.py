"""A corpus, its patterns and their points, as the command describes them."""

from __future__ import annotations

import functools
import linecache
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recanon._binary import ask

if TYPE_CHECKING:
    import torch


def load(path: str | os.PathLike[str] = "repros") -> Corpus:
    """The corpus at `path`, in any layout that the command reads."""
    corpus = Corpus(Path(path).absolute())
    _ = corpus.patterns
    return corpus


@dataclass(frozen=True)
class Corpus:
    """Iterating gives its patterns, and indexing the one with a folder name or the start of a hash."""

    path: Path

    @functools.cached_property
    def patterns(self) -> list[Pattern]:
        return [found.pattern for found in self.find("_")]

    def __iter__(self) -> Iterator[Pattern]:
        return iter(self.patterns)

    def __len__(self) -> int:
        return len(self.patterns)

    def __getitem__(self, name: str) -> Pattern:
        return Pattern(self, self._ask("show", "--", name)["dir"])

    def find(self, query: str, *, exact: bool = False, model: str | None = None) -> list[Found]:
        """The patterns that hold `query`, such as `rmsnorm` or `sum(exp(_))`, in models that fit the glob."""
        flags = ["--exact"] * exact + [f"--model={model}"] * (model is not None)
        return [
            Found(
                Pattern(self, it["dir"]),
                [Match(one["node"], one["captures"]) for one in it["matches"]],
                it["points"],
            )
            for it in self._ask("find", *flags, "--", query)
        ]

    def _ask(self, command: str, *arguments: str) -> Any:
        return ask(command, f"--corpus={self.path}", *arguments)


@dataclass(frozen=True)
class Pattern:
    """A program with its sizes and constants left open."""

    corpus: Corpus = field(repr=False)
    name: str

    @functools.cached_property
    def points(self) -> list[Point]:
        listed = self.corpus._ask("show", "--", self.name)["points"]
        return [
            Point(
                self,
                it["point"],
                it["bytes"],
                {name: use["occurrences"] for name, use in it["models"].items()},
            )
            for it in listed
        ]


@dataclass(frozen=True)
class Point:
    """One set of inputs and constants. `models` has each model's occurrences, where recorded."""

    pattern: Pattern
    id: str
    bytes: int | None
    models: dict[str, int | None] = field(compare=False)

    def source(self, device: str | None = None) -> str:
        """The file that `recanon export` writes. `device` is cuda, cpu or meta; by default, as captured."""
        flags = [f"--device={device}"] * (device is not None)
        return str(
            self.pattern.corpus._ask("export", *flags, "--", f"{self.pattern.name}@{self.id}")["source"]
        )

    def module(self, device: str | None = None) -> torch.nn.Module:
        """The graph, with this point's constants written in. It takes `tensors()`."""
        module: torch.nn.Module = self._exported(device)["Repro"]()
        return module

    def tensors(self, device: str | None = None) -> list[Any]:
        """The module's arguments, the same each time. PyTorch's own random state is left as it was."""
        import torch

        with torch.random.fork_rng(
            devices=range(torch.cuda.device_count()) if torch.cuda.is_initialized() else []
        ):
            return list(self._exported(device)["make_inputs"]())

    def _exported(self, device: str | None) -> dict[str, Any]:
        source, name = self.source(device), f"<recanon {self.pattern.name}@{self.id} on {device}>"
        # Lets tracebacks and torch.compile show the lines.
        linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
        scope: dict[str, Any] = {"__name__": __name__}
        exec(compile(source, name, "exec"), scope)
        return scope


@dataclass(frozen=True)
class Match:
    """The node at the root of a match, and what each `$name` of the query holds."""

    node: str
    captures: dict[str, str]


@dataclass(frozen=True)
class Found:
    """A pattern that holds a query, with the ids of the points at which it does."""

    pattern: Pattern
    matches: list[Match]
    point_ids: list[str]
