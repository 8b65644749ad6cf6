"""A graph written as a few lines, for tests of the native compiler."""

import re
from dataclasses import dataclass, field

import pytest
import torch
from cuda_emulator import KernelFailure
from native_check import verdicts
from recanon import RecanonError

ASSIGNMENT = re.compile(r"(\w+) = ")
MOST_REPORTED = 12


@dataclass
class Graph:
    """A line is an output, unless it gives a name to a value. Inputs that no line names are left out."""

    lines: list[str]
    inputs: dict[str, torch.Tensor]
    options: dict = field(default_factory=dict)

    @property
    def outputs(self):
        return [line for line in self.lines if not ASSIGNMENT.match(line)]

    @property
    def used(self):
        words = set(re.findall(r"(?<![\w.])\w+", " ".join(self.lines)))
        return {name: tensor for name, tensor in self.inputs.items() if name in words}

    def source(self, place="cpu"):
        numbers = iter(range(len(self.lines)))
        body = [line if ASSIGNMENT.match(line) else f"out{next(numbers)} = {line}" for line in self.lines]
        body.append(f"return ({''.join(f'out{number}, ' for number in range(len(self.outputs)))})")
        text = re.sub(r"\b(aten|prims)\.", r"torch.ops.\1.", "\n        ".join(body))
        text = text.replace("HERE", f"device(type='{place}')")
        parameters = ", ".join(["self", *self.used])
        return f"class Repro(torch.nn.Module):\n    def forward({parameters}):\n        {text}\n"

    def only(self, output):
        """With what `output` needs, and what writes in place."""
        kept, needed = [], set()
        for line in reversed(self.lines):
            named = ASSIGNMENT.match(line)
            if line == output or (named and (named[1] in needed or "_.default" in line)):
                kept.insert(0, line)
                needed.update(re.findall(r"\w+", line))
        return Graph(kept, self.inputs, self.options)

    def problems(self, device):
        place = "cuda" if device == "cuda" else "cpu"
        options = {"candidates": device != "cpu", **self.options}
        try:
            found = verdicts(self.source(place), moved(self.used.values(), place), device, **options)
        except (RecanonError, KernelFailure, IndexError) as error:
            return [f"{type(error).__name__}: {str(error)[:400]}"]
        return list({verdict.wrong: None for verdict in found if verdict.wrong})

    def describe(self):
        layouts = (
            f"{name}: {it.dtype}{list(it.shape)} strides {it.stride()} offset {it.storage_offset()}"
            for name, it in self.used.items()
        )
        return "\n".join([*self.lines, *layouts, *[str(self.options)] * bool(self.options)])

    def assert_matches_eager(self, device):
        """A failure shows the outputs that also fail alone, or else the whole graph."""
        if not (problems := self.problems(device)):
            return
        numbers = [re.match(r"output (\d+)", text) for text in problems]
        suspects = [self.outputs[int(it[1])] for it in numbers] if all(numbers) else self.outputs
        reports = []
        for part in map(self.only, dict.fromkeys(suspects)):
            if len(reports) < MOST_REPORTED and (own := part.problems(device)):
                reports.append(f"{part.describe()}\n  -> {own[0]}")
        pytest.fail("\n\n".join(reports or [self.describe(), *problems[:MOST_REPORTED]]), pytrace=False)


def moved(tensors, place):
    """With the same strides, offsets and aliases."""
    storages = {it.untyped_storage()._cdata: it.untyped_storage() for it in tensors}
    if place == "cuda":
        storages = {key: storage.cuda() for key, storage in storages.items()}
    return [
        torch.empty(0, dtype=it.dtype, device=place).set_(
            storages[it.untyped_storage()._cdata], it.storage_offset(), it.shape, it.stride()
        )
        for it in tensors
    ]
