"""One point on its way through a worker."""

from __future__ import annotations

import contextlib
import functools
import time
from collections.abc import Callable, Iterator
from typing import Any

import torch

from . import backends, memory, oracles
from .judging import Judging
from .replay import Replay
from .streams import waited_for
from .timing import Timer


class Point:
    def __init__(self, job: dict[str, Any], backend: str, timer: Timer) -> None:
        self.job, self.backend, self.timer = job, backend, timer
        self.function: backends.Function | None = None
        self.mapping: memory.Mapping | None = None
        self.timed: Callable[[], object] | None = None
        self.restore: Callable[[], object] | None = None
        self.restored = 0
        self.judging: Judging | None = None
        self.arguments: list[Any] = []
        self.direct: Callable[[], object] | None = None
        self.sampling: Iterator[list[float]] | None = None

    def compile(self, options: dict[str, Any], specialize: bool) -> dict[str, Any]:
        """Needs no real tensor, so many workers can do it while another has the device."""
        started = time.perf_counter()
        facts: dict[str, Any] = {}
        if self.backend == "inductor":
            self.function, facts = backends.inductor(self.job, options)
        elif self.backend == "native":
            self.function, facts = backends.native(self.job, self.timer, specialize)
        elif self.backend == "oracle":
            self.function = oracles.oracle(self.job, self.timer.device)
        else:
            self.function = backends.eager(self.job)
        return {"seconds": time.perf_counter() - started, **facts}

    def views(self, storages: memory.Storages) -> list[Any]:
        return memory.views(self.job["arguments"], storages)

    def borrow(self, shared: dict[str, Any]) -> None:
        """Copies the inputs, for `tune`."""
        mapping = memory.Mapping(shared)
        try:
            storages = {at: it.clone() for at, it in mapping.storages(self.job["arguments"]).items()}
            self.arguments = self.views(storages)
        except torch.OutOfMemoryError:
            pass
        self.timer.wait()
        mapping.close()

    def tune(self) -> dict[str, Any]:
        """A first run outside the turn, since it compiles. What there is no room for is left to `run`."""
        assert self.function is not None
        started, arguments, self.arguments = time.perf_counter(), self.arguments, []
        with contextlib.suppress(torch.OutOfMemoryError):
            if arguments:
                self.function(arguments)
        del arguments
        self.timer.release()
        return {"seconds": time.perf_counter() - started}

    def run(self, shared: dict[str, Any], is_judged: bool) -> dict[str, Any]:
        """The first run, in which kernels are tuned."""
        function = self.function
        assert function is not None
        self.mapping = memory.Mapping(shared)
        storages = self.mapping.storages(self.job["arguments"])
        arguments = self.views(storages)
        changed = [
            storages[it] for it in {self.job["arguments"][at]["storage"] for at in self.job["mutated"]}
        ]
        self.restored = len(changed)
        if changed:
            pristine = [it.clone() for it in changed]
            self.restore = lambda: torch._foreach_copy_(changed, pristine)

        def call() -> Any:
            return function(list(arguments))

        is_foreign = self.backend == "oracle" and self.timer.on_gpu
        direct = functools.partial(waited_for, call) if is_foreign else call
        self.arguments, self.direct = arguments, direct
        if is_judged:
            self.judging = Judging(self.job, self.backend, arguments, direct)
        if not shared["is_awake"]:
            self.timer.wake()
        started = time.perf_counter()
        direct()
        self.timer.wait()
        seconds = time.perf_counter() - started
        return {"seconds": seconds, **self.prepare(call)}

    def prepare(self, call: Callable[[], object]) -> dict[str, Any]:
        """Chooses what is timed."""
        replay, kernels = self.timer.prepare(call)
        self.timed = replay if isinstance(replay, Replay) else self.direct
        return {"kernels": kernels, "cuda_graph": isinstance(replay, Replay)}

    def judge(self, trial: int, seed: int) -> None:
        assert self.judging is not None and self.timed is not None
        self.timed = self.judging.begin(trial, seed, self.timed)

    def round(self) -> list[float]:
        assert self.timed is not None
        if self.sampling is None:
            restore = self.restore
            self.sampling = self.timer.sampling(self.timed, restore and (lambda _: restore()), self.restored)
        return next(self.sampling)

    def time(self) -> dict[str, Any]:
        assert self.timed is not None
        if self.judging is None:
            rounds = [self.round() for _ in range(self.timer.method.rounds)]
        else:
            rounds = self.judging.rounds(self.timer, self.restore, self.restored)
        return {"rounds": rounds, "cuda_graph": isinstance(self.timed, Replay)}

    def close(self) -> None:
        self.function = self.timed = self.direct = self.restore = self.judging = self.sampling = None
        self.arguments = []
        self.timer.wait()
        if self.mapping is not None:
            self.mapping.close()
