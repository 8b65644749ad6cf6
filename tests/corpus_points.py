"""A pattern's first point as a module with valid inputs, at its own size or a smaller one."""

from __future__ import annotations

import contextlib
import json
import math
import re
import subprocess
from pathlib import Path
from typing import Any

from native_check import class_of

LEAST_SIZE = 4


def _run(*command: Any) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode > 1:
        raise RuntimeError(done.stderr.strip())
    return done.stdout


def largest_tensor(module: str) -> int:
    """In elements."""
    shapes = re.findall(r'"\w+\[([\d, ]+)\]"', class_of(module))
    return max((math.prod(map(int, shape.split(", "))) for shape in shapes), default=0)


def _halved(size: int) -> int:
    """A multiple of 8 stays one while it can, and an odd size stays odd, since both shape the kernels."""
    return size // 16 * 8 + size % 8 if size >= 16 else size // 2 | size % 2


def _sizes_within(family: dict[str, Any], elements: int) -> list[int]:
    """Lowers the largest size of the largest input or output, until that fits."""
    sizes = {f"s{number}": size for number, size in enumerate(family["sizes"])}
    counts = [
        "*".join(f"({dim})" for dim in it["dims"])
        for it in family["inputs"] + family["outputs"]
        if it.get("dims")
    ]
    while counts:
        count, largest = max((eval(it, {}, sizes), it) for it in counts)
        symbols = [it for it in re.findall(r"s\d+", largest) if sizes[it] > LEAST_SIZE]
        if count <= elements or not symbols:
            counts.remove(largest)
        else:
            symbol = max(symbols, key=sizes.__getitem__)
            sizes[symbol] = _halved(sizes[symbol])
    return list(sizes.values())


def exported(recanon: str, corpus: Path, name: str, elements: int | None = None) -> str:
    """With `elements`, sizes are lowered until no input or output has more, as far as the graph allows."""

    def at(sizes: list[int] | None) -> str:
        flags = ["--sizes", ",".join(map(str, sizes))] if sizes else []
        return _run(recanon, "export", name, "--corpus", corpus, "--device", "cpu", *flags)

    family = elements and json.loads(_run(recanon, "show", name, "--corpus", corpus, "--json"))["family"]
    if not (elements and family):
        return at(None)
    sizes, wanted = family["sizes"], _sizes_within(family, elements)
    with contextlib.suppress(RuntimeError):
        return at(wanted)
    # A slice or an index needs some of them as they are.
    for number, size in enumerate(wanted):
        with contextlib.suppress(RuntimeError):
            at(tried := [*sizes[:number], size, *sizes[number + 1 :]])
            sizes = tried
    return at(sizes)


def input_maker(module: str) -> Any:
    """Its `make_inputs`."""
    namespace: dict[str, Any] = {"__name__": "exported"}
    exec(compile(module, "exported", "exec", dont_inherit=True), namespace)
    return namespace["make_inputs"]


def graph_and_inputs(module: str, device: str, inputs_device: str | None = None) -> tuple[str, list[Any]]:
    """Tensors that were captured on the host move too."""
    source = class_of(module).replace("device(type='cpu')", f"device(type='{device}')")
    return source, input_maker(module)(inputs_device or device)
