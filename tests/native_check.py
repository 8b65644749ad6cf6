"""Runs a graph natively, in guarded memory, and has the judge try it."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
import torch._inductor.inductor_prims
from cuda_emulator import Emulator, KernelFailure
from eager_prims import STAND_INS
from recanon._judge.draws import NATIVE_SEED
from recanon._judge.poison import POISON
from recanon._judge.survey import copied
from recanon._judge.trials import Judge, Unjudged, Wrong
from recanon._native.layout import TensorLayout, addresses_storage, describe, span
from recanon._native.program import Program, compile_graph
from recanon._native.targets import Target, target_for

GUARD_BYTES = 256


@functools.cache
def target_called(device: str) -> Target:
    return Emulator() if device == "emulated" else target_for(torch.device(device))


def programs_for(source: str, arguments: Sequence[Any], target: Target, **options: Any) -> list[Program]:
    programs = compile_graph(source, describe(arguments, addresses_storage(source)), target, **options)
    if isinstance(target, Emulator):
        target.load([launch for program in programs for launch in program.launches])
    return programs


def _input_ranges(program: Program, arguments: Sequence[Any]) -> list[tuple[int, int]]:
    ranges = []
    for position, it in enumerate(program.layouts.arguments):
        if isinstance(it, TensorLayout):
            start = program.input_address(arguments, position)
            size = (it.offset + span(it.shape, it.strides)) * it.dtype.itemsize
            if it.alias_group is not None:
                size = program.layouts.alias_group_bytes[it.alias_group]
            ranges.append((start, start + size))
    return ranges


def run_guarded(program: Program, arguments: Sequence[Any]) -> list[Any]:
    target, zones = program.target, []
    allowed = _input_ranges(program, arguments)
    if isinstance(target, Emulator):
        target.allowed = allowed

    def allocate(size: int) -> torch.Tensor:
        block = torch.full((size + 2 * GUARD_BYTES,), POISON, dtype=torch.uint8, device=target.device)
        zones.extend([block[:GUARD_BYTES], block[-GUARD_BYTES:]])
        inner = block[GUARD_BYTES:-GUARD_BYTES]
        allowed.append((inner.data_ptr(), inner.data_ptr() + size))
        return inner

    outputs = program.run(arguments, seed=NATIVE_SEED, checks_indices=True, allocate=allocate)
    if zones and (torch.cat(zones) != POISON).any():
        raise KernelFailure("a kernel wrote beside a buffer")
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
    programs = programs_for(source, own, target_called(device), **options)
    trial = judge.trial(own, seed=0)

    def verdict(program: Program) -> Verdict:
        announced = {own[position].untyped_storage() for position in program.mutated}
        if unlisted := [at for at in trial.survey.written if own[at].untyped_storage() not in announced]:
            return Verdict(f"input {unlisted[0]} is not listed as mutated", None)
        try:
            trial.check(lambda: run_guarded(program, own))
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
