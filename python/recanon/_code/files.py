"""The files and folders that this process has read. What it wrote holds while they stay as they are."""

from __future__ import annotations

import os
import re
import site
import sys
import time
from pathlib import Path
from typing import Any

from .origin import OURS, folder_of

STARTED_NS = time.time_ns()
# Of a file that changed after this process began, and so perhaps after it was read.
UNKNOWN = [0, 0, 0]
LIBRARY = re.compile(r"/.*\.so.*")


class Files:
    def __init__(self, caches: list[str]) -> None:
        self.ignored = tuple(os.path.realpath(it) + os.sep for it in ["/proc", "/sys", "/dev", OURS, *caches])
        self.opened = {sys.executable, *site.getsitepackages()}
        self.packages = tuple(str(folder_of(it)) for it in ("torch", "triton"))
        self.written: set[str] = set()
        self.told: set[str] = set()
        self.modules: dict[str, object] = {}
        sys.addaudithook(self.hear)

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int):
            path, _, flags = arguments
            is_written = flags & (os.O_WRONLY | os.O_RDWR)
            (self.written if is_written else self.opened).add(os.path.abspath(os.fsdecode(path)))
        elif event in ("os.listdir", "os.scandir") and not isinstance(arguments[0], int):
            path = os.path.abspath(os.fsdecode(arguments[0] or "."))
            # Importing lists folders that change all the time, and bytecode changes those of PyTorch.
            if "importlib" not in sys._getframe(1).f_code.co_filename and not path.startswith(self.packages):
                self.opened.add(path)

    def news(self) -> dict[str, list[int] | None]:
        """The size and times of each that has not been told yet, or None if it is not there."""
        loaded, self.modules = self.modules, dict(sys.modules)
        new = (it for name, it in self.modules.items() if loaded.get(name) is not it)
        modules = (getattr(it, "__dict__", {}).get("__file__") for it in new)
        libraries = LIBRARY.findall(Path("/proc/self/maps").read_text())
        fresh = {it for it in (*modules, *libraries, *self.opened) if isinstance(it, str)} - self.told
        self.told |= fresh
        paths = (it for it in fresh - self.written if os.path.isabs(it) and not it.endswith(".pyc"))
        # A link may come to point elsewhere, unless it is ours.
        paths = (os.path.realpath(it) if it.startswith(OURS) else it for it in paths)
        return {it: _stamp(it) for it in paths if not (it + os.sep).startswith(self.ignored)}


def _stamp(path: str) -> list[int] | None:
    try:
        found = os.stat(path)
    except OSError:
        return None
    return (
        UNKNOWN if found.st_ctime_ns > STARTED_NS else [found.st_size, found.st_mtime_ns, found.st_ctime_ns]
    )
