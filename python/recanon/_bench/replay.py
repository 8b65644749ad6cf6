"""A function as a CUDA graph."""

from __future__ import annotations

import contextlib
import ctypes
from collections.abc import Callable
from unittest import mock

import torch

from .memory import call_driver

KERNEL_NODE = 0


class BrokenCapture(Exception):
    """PyTorch's allocator and generators then think that the capture goes on."""

    spoils_worker = True


class Replay:
    """Keeps the function, and so its inputs, alive. Raises `RuntimeError` if it cannot be captured."""

    def __init__(self, run: Callable[[], object]) -> None:
        self.run = run
        reserved = torch.cuda.memory_reserved()
        asking = torch.cuda.is_current_stream_capturing
        with mock.patch.object(torch.cuda, "is_current_stream_capturing", wraps=asking) as asked:
            self.graph, self.outputs = _capture(run)
        # Whether it may do something else in a graph than outside one.
        self.looks_for_capture = asked.called
        self.buffer_bytes = torch.cuda.memory_reserved() - reserved

    def __call__(self) -> None:
        self.graph.replay()

    def move(self, most_bytes: int) -> None:
        """Puts outputs and temporaries elsewhere, if there is room. Their place can cost a kernel 20%."""
        free, _ = torch.cuda.mem_get_info()
        if 0 < self.buffer_bytes <= min(most_bytes, free // 2):
            # The old memory stays reserved, and so is not given out again, until PyTorch's cache is emptied.
            with contextlib.suppress(torch.OutOfMemoryError):
                self.graph, self.outputs = _capture(self.run)

    def kernels(self) -> int:
        handle, count, kind = ctypes.c_void_p(self.graph.raw_cuda_graph()), ctypes.c_size_t(), ctypes.c_int()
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


def _capture(run: Callable[[], object]) -> tuple[torch.cuda.CUDAGraph, object]:
    graph = torch.cuda.CUDAGraph(keep_graph=True)
    graph.capture_begin()
    # Has PyTorch refuse to wait for the GPU, which would break the capture.
    torch.cuda.set_sync_debug_mode("error")
    try:
        outputs = run()
    finally:
        torch.cuda.set_sync_debug_mode("default")
        try:
            graph.capture_end()
        except RuntimeError as error:
            raise BrokenCapture("it does what a CUDA graph forbids, such as synchronize()") from error
    graph.instantiate()
    return graph, outputs
