"""What counting its calls adds to a call of a compiled block, static and dynamic.

    python benches/recording_cost.py

Two copies of one small block take turns in one process, of which one was compiled under `recanon.capture`.
"""

from __future__ import annotations

import contextlib
import statistics
import tempfile
import timeit
from collections.abc import Callable

import recanon
import torch

TURNS, CALLS = 200, 100


def compiled_block(is_dynamic: bool) -> Callable[[], object]:
    layers = torch.nn.Sequential(torch.nn.LayerNorm(8), torch.nn.Linear(8, 8), torch.nn.GELU())
    # Dynamo keeps compiled code by the function's code object, so each copy needs its own.
    block, x = (
        torch.compile(eval("lambda x: layers(x)", {"layers": layers}), dynamic=is_dynamic),
        torch.ones(4, 8),
    )
    block(x)
    return lambda: block(x)


def main() -> None:
    torch.set_grad_enabled(False)
    torch.set_num_threads(1)
    plain = {it: compiled_block(it) for it in (False, True)}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), recanon.capture(model="block"):
        for is_dynamic, alone in plain.items():
            counted = compiled_block(is_dynamic)
            turns = [
                [timeit.timeit(it, number=CALLS) / CALLS * 1e6 for it in (alone, counted)]
                for _ in range(TURNS)
            ]
            base, added = (statistics.median(it) for it in zip(*((a, b - a) for a, b in turns), strict=True))
            print(f"{'dynamic' if is_dynamic else 'static'}: {base:.1f} us a call, and {added:.2f} us more")


if __name__ == "__main__":
    main()
