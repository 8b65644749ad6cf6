"""Fills the memory that outputs may land in, so that an element that is never written shows."""

import contextlib
import ctypes
from collections.abc import Iterator, Sequence

import torch

from .survey import Place

# NaN in every float type, and no valid bool.
POISON = 0xFF
M_PERTURB = -6


@contextlib.contextmanager
def poisoned(outputs: Sequence[Place]) -> Iterator[None]:
    if on_gpu := [it for it in outputs if it.device.type == "cuda"]:
        # PyTorch keeps what is freed and hands it out again, so after this it has room for them.
        for stream in {torch.cuda.current_stream(), torch.cuda.default_stream()}:
            with torch.cuda.stream(stream):
                [torch.empty(it.end - it.start, dtype=torch.uint8, device=it.device) for it in on_gpu]
        torch.cuda.synchronize()
        fill = ctypes.CDLL("libcuda.so.1").cuMemsetD8_v2
        for segment in torch.cuda.memory_snapshot():
            address = segment["address"]
            for block in segment["blocks"]:
                # A CUDA graph keeps its temporaries in blocks that count as free.
                if block["state"] == "inactive" and not any(segment["segment_pool_id"]):
                    fill(ctypes.c_uint64(address), POISON, ctypes.c_size_t(block["size"]))
                address += block["size"]
        torch.cuda.synchronize()
    # glibc then fills each allocation with the complement of the low byte. Other C libraries lack the option.
    set_option = getattr(ctypes.CDLL(None), "mallopt", lambda *_: 0)
    set_option(M_PERTURB, 0x100 | POISON ^ 0xFF)
    try:
        yield
    finally:
        set_option(M_PERTURB, 0)
