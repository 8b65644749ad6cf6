"""The folder that all processes of one capture save into, and the marks that they leave for the command."""

from __future__ import annotations

import contextlib
import itertools
import os
from collections.abc import Iterator
from pathlib import Path

_VARIABLE = "RECANON_GRAPH_DIR"


def is_capturing() -> bool:
    return bool(os.environ.get(_VARIABLE))


def _path(name: str) -> Path:
    return Path(os.environ[_VARIABLE], name)


def leave_mark(name: str, line: str = "") -> None:
    """Tells the command and the other processes how far this one came."""
    if is_capturing():
        with contextlib.suppress(OSError), open(_path(f".{name}"), "a", encoding="utf-8") as file:
            file.write(line and f"{line}\n")


def has_mark(name: str, line: str) -> bool:
    path = _path(f".{name}")
    return path.exists() and line in path.read_text(encoding="utf-8").splitlines()


def report(problem: str) -> None:
    """The command prints it, and its status shows it."""
    leave_mark("errors", problem)


@contextlib.contextmanager
def harmless(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        report(f"could not {what}: {error!r:.300}")


def sidecar_of(graph: Path) -> Path:
    return graph.with_suffix(".meta.json")


def claim_name() -> Path:
    """The next name for a graph that no process has taken."""
    paths = (_path(f"full_graph_{number:03}.py") for number in itertools.count())
    while True:
        with contextlib.suppress(FileExistsError):
            sidecar_of(path := next(paths)).touch(exist_ok=False)
            return path


def replace(path: Path, text: str) -> None:
    partial = path.with_name(f".{path.name}.partial")
    partial.write_text(text, encoding="utf-8")
    partial.replace(path)
