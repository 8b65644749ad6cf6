"""Runs a graph natively, in guarded memory, and has the eager reference judge it."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import philox
import torch
from cuda_emulator import Emulator, KernelFailure
from eager_reference import Copy, Reference, Verdict
from recanon._native.layout import TensorLayout, addresses_storage, describe, span
from recanon._native.program import Program, compile_graph
from recanon._native.targets import Target, target_for

SEED = 0x1234_5678_9ABC_DEF1
GUARD_BYTES = 256
# NaN in every float type, and no valid bool.
POISON = 0xFF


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

    outputs = program.run(arguments, seed=SEED, checks_indices=True, allocate=allocate)
    if zones and (torch.cat(zones) != POISON).any():
        raise KernelFailure("a kernel wrote beside a buffer")
    return outputs


def verdicts(
    source: str, arguments: Sequence[Any], device: str, draw: Any = philox, **options: Any
) -> list[Verdict]:
    """One for each program. `arguments` are not changed."""
    copy = Copy(arguments)
    programs = programs_for(source, copy.arguments, target_called(device), **options)
    reference = Reference(source, arguments, SEED, draw)
    found: list[Verdict] = []
    for program in programs:
        copy = Copy(arguments) if found else copy
        found.append(reference.judge(copy, run_guarded(program, copy.arguments), program.mutated))
    return found
