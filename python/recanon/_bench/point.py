"""One point on its way through a worker."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from . import backends, memory, oracles, verify
from .timing import Timer


class Point:
    def __init__(self, job: dict[str, Any], backend: str, timer: Timer) -> None:
        self.job, self.backend, self.timer = job, backend, timer
        self.function: backends.Function | None = None
        self.mapping: memory.Mapping | None = None
        self.timed: Callable[[], object] | None = None

    def compile(self, options: dict[str, Any], specialize: bool) -> dict[str, Any]:
        """Needs no real tensor, so many workers can do it while another has the device."""
        started = time.perf_counter()
        facts: dict[str, Any] = {}
        if self.backend == "inductor":
            self.function, facts = backends.inductor(self.job, self.timer.device, options)
        elif self.backend == "native":
            self.function, facts = backends.native(self.job, self.timer.device, specialize)
        elif self.backend == "oracle":
            self.function = oracles.oracle(self.job, self.timer.device)
        else:
            self.function = backends.eager(self.job)
        return {"seconds": time.perf_counter() - started, **facts}

    def run(self, shared: dict[str, Any], is_verified: bool) -> dict[str, Any]:
        """The first run, in which kernels are tuned."""
        function = self.function
        assert function is not None
        self.mapping = memory.Mapping(shared)
        storages = self.mapping.storages(self.job["arguments"])
        arguments = memory.views(self.job["arguments"], storages)
        pristine = memory.copies(storages) if is_verified else {}
        self.timer.wake()
        started = time.perf_counter()
        outputs = function(arguments)
        self.timer.wait()
        seconds = time.perf_counter() - started
        if is_verified:
            verify.against_eager(self.job, pristine, arguments, outputs)
        del outputs, pristine
        self.timed, kernels = self.timer.prepare(lambda: function(arguments))
        return {"seconds": seconds, "cuda_graph": kernels is not None, "kernels": kernels}

    def time(self) -> dict[str, Any]:
        assert self.timed is not None
        return {"rounds": self.timer.rounds(self.timed)}

    def close(self) -> None:
        self.function = self.timed = None
        self.timer.wait()
        if self.mapping is not None:
            self.mapping.close()
