from __future__ import annotations

import contextlib
import itertools
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from recanon import _binary, _hook
from recanon._hook import sidecar

_unnamed_blocks = itertools.count()


@contextlib.contextmanager
def capture(
    corpus: str | os.PathLike[str] = "repros",
    model: str | None = None,
    out: str | os.PathLike[str] = "captures",
    rule: str = "users",
    replace: bool = False,
) -> Iterator[None]:
    """Adds what `torch.compile` compiles inside the block to `corpus`, as `recanon capture` does.

    That happens when the block ends, also by an exception. `model` is by default the script's name.
    """
    flags = [f"--corpus={Path(corpus).absolute()}", f"--out={Path(out).absolute()}", f"--rule={rule}"]
    flags += [f"--model={model}"] * bool(model) + ["--replace"] * replace
    # Each rank has a block of its own, and would replace what the others captured.
    if (rank := sidecar.rank()) not in (None, "0"):
        flags.append(f"--suffix=.rank{rank}")
    command = ["--", *_command_line()]
    if not model:
        # Two blocks of one script are two sources.
        command.append(f"block {next(_unnamed_blocks)}")
    begun = _binary.ask("capture", *flags, "--begin", *command)
    environment = begun["environment"]
    before = {variable: os.environ.get(variable) for variable in environment}
    os.environ.update(environment)
    try:
        _hook.install()
        yield
    except BaseException as error:
        if not (isinstance(error, SystemExit) and error.code in (None, 0)):
            flags.append("--failed")
        raise
    finally:
        for variable, value in before.items():
            if value is None:
                os.environ.pop(variable, None)
            else:
                os.environ[variable] = value
        _binary.run("capture", *flags, f"--finish={begun['folder']}", *command)


def _command_line() -> list[str]:
    """With the script's whole path, since the program may have changed its directory."""
    script = getattr(sys.modules["__main__"], "__file__", None)
    return [script or Path(sys.argv[0]).stem.lstrip("-") or "model", *sys.argv[1:]]
