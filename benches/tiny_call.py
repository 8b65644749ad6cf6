"""Times a call of a tiny function through the backend, `@native` and Inductor, on each device.

    python benches/tiny_call.py

They take turns, and each figure is the least of its rounds. `$RECANON` names the command.
"""

from __future__ import annotations

import functools
import timeit
import types
from collections.abc import Callable
from typing import Any

import recanon
import torch

WAYS: dict[str, Callable[..., Any]] = {
    "the backend": functools.partial(torch.compile, backend=recanon.backend),
    "@native": recanon.native,
    "Inductor": torch.compile,
}
ROUNDS, CALLS = 30, 1000


def tiny(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    return (x * y + 1).relu()


def main() -> None:
    for device in ["cpu", *["cuda"] * torch.cuda.is_available()]:
        given = [torch.randn(8, 8, device=device) for _ in range(2)]
        # Dynamo tries all that it has compiled for one code object.
        calls = [
            functools.partial(way(types.FunctionType(tiny.__code__.replace(), globals())), *given)
            for way in WAYS.values()
        ]
        rounds = [[timeit.timeit(it, number=CALLS) / CALLS * 1e6 for it in calls] for _ in range(ROUNDS)]
        least = map(min, zip(*rounds, strict=True))
        print(device, *(f"{name} {us:.1f} µs;" for name, us in zip(WAYS, least, strict=True)))


if __name__ == "__main__":
    main()
