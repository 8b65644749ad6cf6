"""Takes samples of a function's time. The scheduler works out what they amount to."""

from __future__ import annotations

import ctypes
import statistics
import time
from collections.abc import Callable
from typing import Any

import torch

from .memory import call_driver

Run = Callable[[], object]

ROUNDS = 5
GPU_ROUND_US, CPU_ROUND_US = 6_000, 20_000
FEWEST_IN_ROUND, MOST_IN_ROUND = 3, 40
FLUSH_BYTES = 256 << 20
TRIAL_RUNS = 15
# A trial is launched from Python, which can be slower than its kernel.
TRIAL_LEADS = (1, 4, 16)
# About 0.15 ms, in which the host can queue one run.
LEAD_CYCLES = 300_000
# About 20 ms, in which a GPU that was idle raises its clocks.
WAKE_CYCLES = 40_000_000
KERNEL_NODE = 0


class Timer:
    def __init__(self, on_gpu: bool, is_cold: bool) -> None:
        self.on_gpu, self.is_cold = on_gpu, is_cold
        self.device = "cuda" if on_gpu else "cpu"
        self.flush: torch.Tensor | None = None
        if on_gpu:
            # Loads these kernels now, while no other worker has to wait for it.
            self.stream = torch.cuda.Stream()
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
        """A replay of `run` as a CUDA graph and the number of its kernels, or else `run` itself."""
        if not self.on_gpu:
            return run, None
        graph = torch.cuda.CUDAGraph(keep_graph=True)
        with torch.cuda.stream(self.stream):
            # Libraries set up their workspaces for each stream, which a capture does not allow.
            run()
            self.wait()
            torch.cuda.empty_cache()
            try:
                graph.capture_begin()
                try:
                    run()
                finally:
                    graph.capture_end()
            except RuntimeError:
                self.wait()
                return run, None
        graph.instantiate()

        def replay(inputs_stay_alive: Run = run) -> None:
            graph.replay()

        return replay, _kernels_in(graph)

    def rounds(self, run: Run, count: int = ROUNDS) -> list[list[float]]:
        sample = self._on_gpu if self.on_gpu else self._on_cpu
        first = max(min(sample(run, 2)), 1)
        runs = int((GPU_ROUND_US if self.on_gpu else CPU_ROUND_US) / first)
        runs = min(max(runs, FEWEST_IN_ROUND), MOST_IN_ROUND)
        # The first round is a warm-up.
        return [sample(run, runs) for _ in range(count + 1)][1:]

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

    def _on_gpu(self, run: Run, runs: int, leads: tuple[int, ...] = (1,)) -> list[float]:
        """Tries each of `leads` times the head start, until the GPU never has to wait for the host."""
        events = [[torch.cuda.Event(enable_timing=True) for _ in "se"] for _ in range(runs)]
        if self.is_cold:
            # This may allocate, which would use up the head start.
            self._empty_the_cache()
        run()
        for lead in leads:
            torch.cuda._sleep(lead * LEAD_CYCLES * min(runs, TRIAL_RUNS))
            has_waited = False
            for start, end in events:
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

    def _on_cpu(self, run: Run, runs: int) -> list[float]:
        times = []
        for _ in range(runs):
            started = time.perf_counter_ns()
            run()
            times.append((time.perf_counter_ns() - started) / 1e3)
        return times


def _kernels_in(graph: torch.cuda.CUDAGraph) -> int:
    handle, count, kind = ctypes.c_void_p(graph.raw_cuda_graph()), ctypes.c_size_t(), ctypes.c_int()
    call_driver("cuGraphGetNodes", handle, None, ctypes.byref(count))
    if count.value == 0:
        return 0
    nodes = (ctypes.c_void_p * count.value)()
    call_driver("cuGraphGetNodes", handle, nodes, ctypes.byref(count))
    kernels = 0
    for node in nodes:
        call_driver("cuGraphNodeGetType", ctypes.c_void_p(node), ctypes.byref(kind))
        kernels += kind.value == KERNEL_NODE
    return kernels
