"""Takes samples of a function's time. The scheduler works out what they amount to.

Native kernels are timed in the same way, by `timer.rs` of `recanon-jit` and `stopwatch.rs` of `recanon-gpu`.
"""

from __future__ import annotations

import functools
import statistics
from collections.abc import Callable, Sequence
from time import perf_counter_ns
from typing import Any

import torch

from .replay import Replay

Run = Callable[[], object]
# Makes the inputs ready, outside the time. It is told if the run is the last of its round.
Before = Callable[[bool], object] | None

ROUNDS = 5
GPU_ROUND_US, CPU_ROUND_US = 6_000, 20_000
FEWEST_IN_ROUND, MOST_IN_ROUND = 3, 24
# A run with more than seven queued behind it takes up to 1 us longer.
MOST_IN_BATCH = 6
FLUSH_BYTES = 256 << 20
TRIAL_RUNS = 12
# A trial is launched from Python, which can be slower than its kernel.
TRIAL_LEADS = (1, 4, 16)
# About 0.15 ms, in which the host can queue one run.
LEAD_CYCLES = 300_000
# About 20 ms, in which a GPU that was idle raises its clocks.
WAKE_CYCLES = 40_000_000


class Timer:
    def __init__(self, on_gpu: bool, is_cold: bool) -> None:
        self.on_gpu, self.is_cold = on_gpu, is_cold
        self.device = "cuda" if on_gpu else "cpu"
        self.flush: torch.Tensor | None = None
        if on_gpu:
            # The default stream cannot be captured, and using two streams adds 0.3 us to each kernel.
            torch.cuda.set_stream(torch.cuda.Stream())
            # Loads these kernels now, while no other worker has to wait for it.
            torch.zeros(1024, dtype=torch.int32, device="cuda").float().add(1)
            torch.cuda._sleep(1)
            self.wait()

    def wake(self) -> None:
        if self.on_gpu:
            torch.cuda._sleep(WAKE_CYCLES)
            self.wait()

    def time_inductors_trials(self) -> None:
        """Inductor's own timer can pick a launch shape that is 50% slower, and another in the next sweep."""
        from torch._inductor.runtime.benchmarking import benchmarker
        from torch._inductor.runtime.triton_heuristics import CachingAutotuner

        theirs = benchmarker.benchmark_gpu

        def milliseconds(run: Run, **options: Any) -> Any:
            if "return_mode" in options or "quantiles" in options:
                return theirs(run, **options)
            times = sorted(self._on_gpu(run, TRIAL_RUNS, TRIAL_LEADS))
            return statistics.fmean(times[: TRIAL_RUNS // 2]) / 1e3

        vars(benchmarker)["benchmark_gpu"] = milliseconds
        # A trial's time includes cloning what the kernel changes, or else uploading it from the host if a
        # clone would raise the peak of memory. One kernel's trials could differ in that, so all clone.
        setattr(CachingAutotuner, "copy_args_to_cpu_if_needed", lambda *_, **__: {})  # noqa: B010

    def wait(self) -> None:
        if self.on_gpu:
            torch.cuda.synchronize()

    def release(self) -> None:
        self.flush = None
        if self.on_gpu:
            torch.cuda.synchronize()
            torch.cuda.empty_cache()

    def prepare(self, run: Run) -> tuple[Run, int | None]:
        """A replay of `run` as a CUDA graph and the number of its kernels, or else `run` itself.

        It must have run before, since libraries cannot set themselves up during a capture.
        """
        if not self.on_gpu:
            return run, None
        self.wait()
        torch.cuda.empty_cache()
        try:
            replay = Replay(run)
        except RuntimeError:
            self.wait()
            return run, None
        return replay, replay.kernels()

    def rounds(
        self, run: Run, count: int = ROUNDS, before: Before = None, after: Run = lambda: None
    ) -> list[list[float]]:
        """`after` follows each round."""
        sample = functools.partial(self._on_gpu if self.on_gpu else self._on_cpu, run, before=before)
        first = max(min(sample(2)), 1)
        runs = int((GPU_ROUND_US if self.on_gpu else CPU_ROUND_US) / first)
        runs = min(max(runs, FEWEST_IN_ROUND), MOST_IN_ROUND)
        # A round of warm-up.
        sample(runs)
        rounds: list[list[float]] = []
        while len(rounds) < count:
            if rounds and isinstance(run, Replay):
                run.move()
            rounds.append(sample(runs))
            after()
        return rounds

    def copy_rounds(self, size: int | None) -> list[list[float]]:
        """Reading half of `size` bytes and writing the other half."""
        if size is None:
            return []
        try:
            source = torch.zeros(max(size // 8, 256), device=self.device)
            target = torch.empty_like(source)
            return self.rounds(lambda: torch.add(source, 1, out=target), 1)
        except torch.OutOfMemoryError:
            return []

    def _empty_the_cache(self) -> None:
        if self.flush is None:
            self.flush = torch.empty(FLUSH_BYTES // 4, dtype=torch.int32, device="cuda")
        self.flush.zero_()

    def _on_gpu(
        self, run: Run, runs: int, leads: tuple[int, ...] = (1,), before: Before = None
    ) -> list[float]:
        if self.is_cold:
            # This may allocate, which would use up a head start.
            self._empty_the_cache()
        if before is not None:
            before(False)
            # Only a replay is sure to be launched in less time than its head start.
            leads = TRIAL_LEADS if isinstance(run, Replay) else leads
        run()
        batches = (range(done, min(done + MOST_IN_BATCH, runs)) for done in range(0, runs, MOST_IN_BATCH))
        steps = ([before and functools.partial(before, at == runs - 1) for at in it] for it in batches)
        return [it for batch in steps for it in self._batch(run, batch, leads)]

    def _batch(self, run: Run, befores: Sequence[Run | None], leads: tuple[int, ...]) -> list[float]:
        """Tries each of `leads` times the head start, until the GPU never has to wait for the host."""
        events = [[torch.cuda.Event(enable_timing=True) for _ in "se"] for _ in befores]
        for lead in leads:
            torch.cuda._sleep(lead * LEAD_CYCLES * len(events))
            has_waited = False
            for (start, end), before in zip(events, befores, strict=True):
                if before is not None:
                    before()
                if self.is_cold:
                    self._empty_the_cache()
                start.record()
                run()
                end.record()
                has_waited |= len(leads) > 1 and start.query()
            self.wait()
            if not has_waited:
                break
        return [1e3 * start.elapsed_time(end) for start, end in events]

    def _on_cpu(self, run: Run, runs: int, before: Before = None) -> list[float]:
        times = []
        for at in range(runs):
            if before is not None:
                before(at == runs - 1)
            started = perf_counter_ns()
            run()
            times.append((perf_counter_ns() - started) / 1e3)
        return times
