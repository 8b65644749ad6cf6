"""Takes samples of a function's time. The scheduler works out what they amount to.

The steps are those of `recanon_gpu::timing`, whose numbers the scheduler sends.
"""

from __future__ import annotations

import functools
import gc
import itertools
import statistics
from collections.abc import Callable, Iterator, Sequence
from time import perf_counter_ns

import torch

from .method import Method
from .replay import Replay

Run = Callable[[], object]
# Makes the inputs ready, outside the time. It is told if the run is the last of its round.
Before = Callable[[bool], object] | None
# What the libraries' workspaces may keep on a GPU between points.
KEPT_BYTES = 256 << 20


class Timer:
    def __init__(self, method: Method, on_gpu: bool, is_cold: bool) -> None:
        self.method, self.on_gpu, self.is_cold = method, on_gpu, is_cold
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
            torch.cuda._sleep(self.method.wake_cycles)
            self.wait()

    def trial_ms(self, run: Run) -> float:
        """One of Inductor's trials. It is launched from Python, which can be slower than its kernel."""
        times = sorted(self._on_gpu(run, self.method.inductor_trial_runs, is_watched=True))
        return statistics.fmean(times[: len(times) // 2]) / 1e3

    def wait(self) -> None:
        if self.on_gpu:
            torch.cuda.synchronize()

    def empty_l2(self) -> None:
        """Unless it is to stay warm."""
        if self.flush is not None:
            self.flush.zero_()
        elif self.is_cold:
            self.flush = torch.zeros(self.method.flush_bytes // 4, dtype=torch.int32, device="cuda")

    def release(self) -> None:
        self.flush = None
        # Cycles may still hold a point's tensors, and the collector counts objects, not bytes.
        if not self.on_gpu or torch.cuda.memory_allocated() > KEPT_BYTES:
            gc.collect()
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
        self,
        run: Run,
        count: int | None = None,
        before: Before = None,
        after: Run = lambda: None,
        restored: int = 0,
    ) -> list[list[float]]:
        """`after` follows each round."""
        rounds = []
        for times in itertools.islice(self.sampling(run, before, restored), count or self.method.rounds):
            rounds.append(times)
            after()
        return rounds

    def sampling(self, run: Run, before: Before = None, restored: int = 0) -> Iterator[list[float]]:
        """Rounds without end. `before` restores as many inputs as `restored` says."""
        method = self.method

        def sample(runs: int) -> list[float]:
            if not self.on_gpu:
                return self._on_cpu(run, runs, before)
            # No head start is long enough for a function that waits for the GPU.
            is_watched = before is not None and isinstance(run, Replay)
            return self._on_gpu(run, runs, before, restored, is_watched)

        estimate_us = max(min(sample(method.estimating_runs)), 1)
        runs = int((method.gpu_round_us if self.on_gpu else method.cpu_round_us) / estimate_us)
        runs = min(max(runs, method.fewest_in_round), method.most_in_round)
        # A round of warm-up.
        sample(runs)
        for number in itertools.count(1):
            yield sample(runs)
            if isinstance(run, Replay):
                if number % method.rounds == 0:
                    torch.cuda.empty_cache()
                run.move(method.most_moved_bytes)

    def copy_rounds(self, size: int | None) -> list[list[float]]:
        """Reading half of `size` bytes and writing the other half."""
        if size is None:
            return []
        count = max(size // 8, 1)
        try:
            source = torch.zeros(count + -count % self.method.copy_multiple, device=self.device)
            target = torch.empty_like(source)
            return self.rounds(lambda: torch.add(source, 1, out=target), self.method.copy_rounds)
        except torch.OutOfMemoryError:
            return []

    def _on_gpu(
        self, run: Run, runs: int, before: Before = None, restored: int = 0, is_watched: bool = False
    ) -> list[float]:
        method = self.method
        if self.flush is None:
            self.empty_l2()
        if before is not None:
            before(False)
        run()
        befores = [before and functools.partial(before, at == runs - 1) for at in range(runs)]
        batches = (befores[at : at + method.most_in_batch] for at in range(0, runs, method.most_in_batch))
        lead = method.lead_cycles + method.restoring_cycles * restored
        return [it for batch in batches for it in self._batch(run, batch, lead, is_watched)]

    def _batch(self, run: Run, befores: Sequence[Run | None], lead: int, is_watched: bool) -> list[float]:
        """Is run again behind a longer head start if the GPU is seen to catch up with the host."""
        events = [[torch.cuda.Event(enable_timing=True) for _ in "se"] for _ in befores]
        for factor in self.method.lead_factors:
            torch.cuda._sleep(factor * lead * len(events))
            has_waited = False
            for (start, end), before in zip(events, befores, strict=True):
                if before is not None:
                    before()
                self.empty_l2()
                start.record()
                run()
                end.record()
                has_waited |= is_watched and start.query()
            self.wait()
            if not has_waited:
                break
        return [1e3 * start.elapsed_time(end) for start, end in events]

    def _on_cpu(self, run: Run, runs: int, before: Before) -> list[float]:
        times = []
        for at in range(runs):
            if before is not None:
                before(at == runs - 1)
            started = perf_counter_ns()
            run()
            times.append((perf_counter_ns() - started) / 1e3)
        return times
