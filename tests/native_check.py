"""Runs a graph natively, in guarded memory, and has the judge try it."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import cuda_emulator
import torch
import torch._inductor.inductor_prims
from eager_prims import STAND_INS
from recanon._judge.draws import NATIVE_SEED
from recanon._judge.poison import POISON
from recanon._judge.survey import copied
from recanon._judge.trials import Judge, Unjudged, Wrong
from recanon._native.runtime import addresses_storage, extension, graph_of, target_for

GUARD_BYTES = 256


class Program(NamedTuple):
    """A graph on its arguments. `emulated` is its CUDA source, on the CPU."""

    call: extension.Call
    arguments: Sequence[Any]
    device: str
    reads_storages: bool


def home_of(device: str) -> str:
    """Where its tensors lie."""
    return "cuda" if device == "cuda" else "cpu"


@functools.cache
def target_called(device: str) -> extension.Target:
    return extension.Target(emulates=True) if device == "emulated" else target_for(torch.device(device))


def programs_for(
    source: str, arguments: Sequence[Any], device: str, candidates: bool = False, **options: Any
) -> list[Program]:
    graph = graph_of(source, target_called(device), **options)
    calls = graph.candidates(arguments) if candidates else [graph.bind(arguments)]
    if device == "emulated":
        cuda_emulator.load([launch for call in calls for launch in call.launches])
    return [Program(it, arguments, device, addresses_storage(source)) for it in calls]


def _input_ranges(program: Program) -> list[tuple[int, int]]:
    """Each ends with its storage under `as_strided`, and otherwise with the last tensor that lies in it."""
    tensors = [
        (start, it) for start, it in zip(program.call.addresses, program.arguments, strict=True) if start
    ]

    def end(it: torch.Tensor) -> int:
        if program.reads_storages:
            return it.untyped_storage().data_ptr() + it.untyped_storage().nbytes()
        last = sum((size - 1) * step for size, step in zip(it.shape, it.stride(), strict=True))
        return it.data_ptr() + (last + 1) * it.itemsize

    return [(start, max(end(it) for own, it in tensors if own == start)) for start, _ in tensors]


def run_guarded(program: Program) -> list[Any]:
    allowed, zones, launches = _input_ranges(program), [], program.call.launches

    def allocate(size: int) -> torch.Tensor:
        block = torch.full(
            (size + 2 * GUARD_BYTES,), POISON, dtype=torch.uint8, device=home_of(program.device)
        )
        zones.extend([block[:GUARD_BYTES], block[-GUARD_BYTES:]])
        inner = block[GUARD_BYTES:-GUARD_BYTES]
        allowed.append((inner.data_ptr(), inner.data_ptr() + size))
        return inner

    def emulate(at: int, words: list[int]) -> None:
        cuda_emulator.run(at, launches[at], words, allowed)

    is_emulated = program.device == "emulated"
    outputs = program.call.run(seed=NATIVE_SEED, allocate=allocate, emulate=emulate if is_emulated else None)
    if zones and (torch.cat(zones) != POISON).any():
        raise cuda_emulator.KernelFailure("a kernel wrote beside a buffer")
    return outputs


def class_of(module: str) -> str:
    """`class Repro`, without the rest of a file."""
    found = re.search(r"^class Repro\b.*?(?=^\S|\Z)", module, re.DOTALL | re.MULTILINE)
    assert found, "the source has no class Repro"
    return found[0]


def forward_of(source: str) -> Callable[[list[Any]], Any]:
    names: dict[str, Any] = {
        "torch": torch,
        "device": torch.device,
        "inf": math.inf,
        "nan": math.nan,
        "math": math,
    }
    exec(class_of(source), names)
    return lambda arguments: names["Repro"]().forward(*arguments)


class Verdict(NamedTuple):
    wrong: str | None
    unjudged: str | None


def verdicts(source: str, arguments: Sequence[Any], device: str, **options: Any) -> list[Verdict]:
    """One for each program. `arguments` are not changed."""
    own, judge = copied(arguments), Judge(forward_of(source), ["native"], STAND_INS)
    programs = programs_for(source, own, device, **options)
    trial = judge.trial(own, seed=0)

    def verdict(program: Program) -> Verdict:
        announced = {own[position].untyped_storage() for position in program.call.mutated}
        if unlisted := [at for at in trial.survey.written if own[at].untyped_storage() not in announced]:
            return Verdict(f"input {unlisted[0]} is not listed as mutated", None)
        try:
            trial.check(lambda: run_guarded(program))
        except Wrong as fault:
            return Verdict(str(fault), None)
        # Its draws are known, so nothing may have been left to their distribution.
        assert judge.draws <= {"native"}, judge.draws
        try:
            judge.conclude()
        except Unjudged as doubt:
            return Verdict(None, str(doubt))
        return Verdict(None, None)

    return [*map(verdict, programs)]
