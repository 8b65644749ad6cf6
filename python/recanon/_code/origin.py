"""Whose a file or a function is."""

from __future__ import annotations

import functools
import importlib.util
import os
import re
import sys
from pathlib import Path

from torch._inductor.runtime.cache_dir_utils import cache_dir

LIBRARIES = {"torch", "triton", "sympy", "typing_extensions", *sys.stdlib_module_names}
# The worker's own files, among them those that a commit lays over PyTorch.
OURS = str(Path(__file__).resolve().parents[2])


@functools.cache
def folder_of(package: str) -> Path | None:
    spec = importlib.util.find_spec(package)
    return Path(spec.origin).parent if spec and spec.origin else None


def is_foreign(module: object) -> bool:
    """Whether the module of that name is the user's."""
    return isinstance(module, str) and module.partition(".")[0] not in LIBRARIES


def is_within(module: object, packages: tuple[str, ...]) -> bool:
    return isinstance(module, str) and any(f"{module}.".startswith(f"{it}.") for it in packages)


@functools.cache
def _places(_cache_variable: str | None) -> list[tuple[str, str]]:
    places = {cache_dir(): "<cache>", str(folder_of("torch")): "<torch>", sys.prefix: "<python>"}
    return sorted(places.items(), key=lambda it: -len(it[0]))


def without_places(text: str) -> str:
    """Two installations, and two caches, differ in where they are."""
    for place, name in _places(os.environ.get("TORCHINDUCTOR_CACHE_DIR")) if "/" in text else ():
        if place in text:
            text = re.sub(rf"{re.escape(place)}(?![\w.-])", name, text)
    return text
