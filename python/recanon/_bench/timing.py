"""Takes samples of a function's time. The scheduler works out what they amount to."""

from __future__ import annotations

import ctypes
import time
from collections.abc import Callable

import torch

from .memory import call_driver

Run = Callable[[], object]

ROUNDS = 5
GPU_ROUND_US, CPU_ROUND_US = 6_000, 20_000
FEWEST_IN_ROUND, MOST_IN_ROUND = 3, 40
FLUSH_BYTES = 256 << 20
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
            self.wait()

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

    def _on_gpu(self, run: Run, runs: int) -> list[float]:
        events = [[torch.cuda.Event(enable_timing=True) for _ in "se"] for _ in range(runs)]
        # A head start, so that no time between two events is spent waiting for the host.
        for _ in range(2 if self.is_cold else runs):
            self._empty_the_cache()
        run()
        for start, end in events:
            if self.is_cold:
                self._empty_the_cache()
            start.record()
            run()
            end.record()
        self.wait()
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
