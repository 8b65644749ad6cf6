"""The files that this process has read. What it wrote holds for as long as they stay as they are."""

from __future__ import annotations

import os
import site
import sys
import time
from pathlib import Path
from typing import Any

from .origin import OURS

STARTED_NS = time.time_ns()
# Of a file that changed after this process began, and so perhaps after it was read.
UNKNOWN = [0, 0, 0]


class Files:
    def __init__(self, caches: list[str]) -> None:
        self.ignored = tuple(os.path.realpath(it) + os.sep for it in ["/proc", "/sys", "/dev", OURS, *caches])
        self.opened = {sys.executable, *site.getsitepackages()}
        self.written: set[str] = set()
        self.told: set[str] = set()
        sys.addaudithook(self.hear)

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int):
            path, _, flags = arguments
            is_written = flags & (os.O_WRONLY | os.O_RDWR)
            (self.written if is_written else self.opened).add(os.path.abspath(os.fsdecode(path)))

    def news(self) -> dict[str, list[int] | None]:
        """The size and times of each that has not been told yet, or None if it is not there."""
        modules = (getattr(it, "__dict__", {}).get("__file__") for it in [*sys.modules.values()])
        maps = Path("/proc/self/maps").read_text().splitlines()
        libraries = (it[it.index("/") :] for it in maps if ".so" in it and "/" in it)
        fresh = {it for it in (*modules, *libraries, *self.opened) if isinstance(it, str)} - self.told
        self.told |= fresh
        paths = (it for it in fresh - self.written if os.path.isabs(it) and not it.endswith(".pyc"))
        # A link may come to point elsewhere, unless it is ours.
        paths = (os.path.realpath(it) if it.startswith(OURS) else it for it in paths)
        return {it: _stamp(it) for it in paths if not it.startswith(self.ignored)}


def _stamp(path: str) -> list[int] | None:
    try:
        found = os.stat(path)
    except OSError:
        return None
    return (
        UNKNOWN if found.st_ctime_ns > STARTED_NS else [found.st_size, found.st_mtime_ns, found.st_ctime_ns]
    )
