"""Adds to a sidecar the least and the greatest value of each integer input."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from . import folder, sidecar
from .graphs import Saved


def observe_examples(saved: Saved) -> None:
    """Nothing calls what AOTInductor compiles, but it is given real examples."""
    from torch._inductor.virtualized import V

    if V.aot_compilation is True and isinstance(V.real_inputs, Sequence):
        _record(saved, V.real_inputs)


def observe_first_call(compiled: Any, saved: Saved) -> None:
    """Only a call has the real inputs, those of a backward graph too."""
    run = compiled.current_callable

    def first_call(inputs: list[Any]) -> Any:
        if compiled.current_callable is first_call:
            compiled.current_callable = run
        if waiting and waiting.pop() and saved.path.exists():
            with folder.harmless("read the integer inputs of a graph"):
                _record(saved, inputs)
        return run(inputs)

    waiting = [True]
    compiled.current_callable = first_call


def _record(saved: Saved, inputs: Sequence[Any]) -> None:
    from torch.utils._python_dispatch import _disable_current_modes

    entries = saved.sidecar["inputs"]
    with _disable_current_modes():
        added = [sidecar.add_range(entry, value) for entry, value in zip(entries, inputs, strict=False)]
    if any(added):
        saved.write_sidecar()
