from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from recanon import _binary, _hook


@contextlib.contextmanager
def capture(
    corpus: str | os.PathLike[str] = "repros",
    model: str | None = None,
    out: str | os.PathLike[str] = "captures",
    rule: str = "users",
) -> Iterator[None]:
    """Adds what `torch.compile` compiles inside the block to `corpus`, as `recanon capture` does.

    That happens when the block ends, also by an exception. `model` is by default the script's name.
    """
    name = model or Path(sys.argv[0]).stem.lstrip("-") or "model"
    # Each rank has a block of its own, and would replace what the others captured.
    if (rank := os.environ.get("RANK", "0")) != "0":
        name += f".rank{rank}"
    flags = [
        f"--corpus={Path(corpus).absolute()}",
        f"--out={Path(out).absolute()}",
        f"--model={name}",
        f"--rule={rule}",
    ]
    begun = _binary.ask("capture", *flags, "--begin")
    environment = begun["environment"]
    before = {variable: os.environ.get(variable) for variable in environment}
    os.environ.update(environment)
    try:
        _hook.install()
        yield
    finally:
        for variable, value in before.items():
            if value is None:
                os.environ.pop(variable, None)
            else:
                os.environ[variable] = value
        _binary.run("capture", *flags, f"--finish={begun['folder']}")
