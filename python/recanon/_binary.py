"""Finds and runs the `recanon` command, which does all the work."""

from __future__ import annotations

import functools
import importlib.metadata
import json
import os
import shutil
import subprocess
import warnings
from typing import Any


class RecanonError(RuntimeError):
    """The command could not run. The message is its own."""


@functools.cache
def _installed() -> str | None:
    try:
        files = importlib.metadata.files("recanon") or []
    except importlib.metadata.PackageNotFoundError:
        return None
    paths = (os.path.abspath(str(file.locate())) for file in files if file.name == "recanon")
    return next(filter(os.path.isfile, paths), None)


def binary() -> str:
    """`$RECANON`, else the one that was installed with this package, else the one on the path."""
    found = os.environ.get("RECANON") or _installed() or shutil.which("recanon")
    if not found:
        raise RecanonError("the recanon command is not installed")
    return found


def run(*arguments: str) -> str:
    """The command's output. What it skipped becomes a warning."""
    done = subprocess.run([binary(), *arguments], capture_output=True, encoding="utf-8", check=False)
    if done.returncode not in (0, 1):
        raise RecanonError(done.stderr.strip().removeprefix("error: "))
    if done.returncode == 1:
        warnings.warn(done.stderr.strip(), stacklevel=3)
    return done.stdout


def ask(command: str, *arguments: str) -> Any:
    return json.loads(run(command, "--json", *arguments))
