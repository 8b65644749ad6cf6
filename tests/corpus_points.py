"""A pattern's first point as a module with valid inputs, at its own size or a smaller one."""

from __future__ import annotations

import math
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import torch
from eager_reference import class_of

# `recanon shrink` lowers sizes for as long as this fails: while a file has the calls, outputs and layouts
# of the first that it saw, and no size has fallen below `least`.
STILL_THE_PATTERN = r"""
/^class /, /^def make/ { form = form gsub(/torch\.ops|\[[0-9]+\]$/, "&") }
/^ *(def forward|return \()/ { form = form "," gsub(/,/, "&") }
/^def make/, /^def compare/ { form = form gsub(/as_strided/, "&") }
{
    for (rest = $0; match(rest, /\[[0-9, ]+\]"/); rest = substr(rest, RSTART + RLENGTH))
        for (dim = split(substr(rest, RSTART + 1, RLENGTH - 3), sizes, ", "); dim; dim--)
            form = form " " (sizes[dim] < least ? sizes[dim] : least)
}
END {
    if ((getline first < kept) > 0) exit form == first
    print form > kept
    exit 1
}
"""


def _run(*command: Any) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode > 1:
        raise RuntimeError(done.stderr.strip())
    return done.stdout


def largest_tensor(module: str) -> int:
    """In elements."""
    shapes = re.findall(r'"\w+\[([\d, ]+)\]"', class_of(module))
    return max((math.prod(map(int, shape.split(", "))) for shape in shapes), default=0)


def exported(recanon: str, corpus: Path, name: str, least_size: int | None = None) -> str:
    subject = [name, "--corpus", corpus, "--device", "cpu"]
    if least_size is None:
        return _run(recanon, "export", *subject)
    with tempfile.TemporaryDirectory() as folder:
        test = ["awk", "-v", f"least={least_size}", "-v", f"kept={folder}/form", STILL_THE_PATTERN, "{}"]
        command = list(map(str, [recanon, "shrink", *subject, "-o", f"{folder}/small.py", "--", *test]))
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        ) as shrink:
            assert shrink.stderr
            for line in shrink.stderr:
                # The second try has every size at its least.
                if least_size <= 2 and "still fails (try 2)" in line:
                    shrink.terminate()
        return Path(folder, "small.py").read_text()


def graph_and_inputs(module: str, device: str, inputs_device: str | None = None) -> tuple[str, list[Any]]:
    """Tensors that were captured on the host move too."""
    source = class_of(module).replace("device(type='cpu')", f"device(type='{device}')")
    maker = re.search(r"^def make_inputs.*?(?=^\S)", module, re.DOTALL | re.MULTILINE)
    assert maker, "the module has no make_inputs"
    namespace: dict[str, Any] = {"torch": torch, "inf": math.inf, "nan": math.nan}
    exec(maker[0], namespace)
    return source, namespace["make_inputs"](inputs_device or device)
