"""Imports PyTorch and opens the GPU, at the same time."""

from __future__ import annotations

import contextlib
import ctypes
import gc
import importlib
import os
import threading

# Between two collections. At Python's 700, collecting takes a twelfth of a compile.
YOUNG_OBJECTS = 100_000


def load(needs_inductor: bool, on_gpu: bool) -> None:
    # The driver admits one process at a time, so each waits for it while it imports.
    opening = threading.Thread(target=_open_gpu, daemon=True)
    if on_gpu:
        # An old driver would otherwise load all of PyTorch's kernels, and it reads this only once.
        os.environ.setdefault("CUDA_MODULE_LOADING", "LAZY")
        opening.start()
    # Modules are never garbage, and the collector would walk them again and again.
    gc.disable()
    try:
        importlib.import_module("torch._inductor.compile_fx" if needs_inductor else "torch")
    finally:
        gc.freeze()
        gc.set_threshold(YOUNG_OBJECTS)
        gc.enable()
    if on_gpu:
        opening.join()


def _open_gpu() -> None:
    """PyTorch repeats these steps, then quickly, and says what is wrong if one fails."""
    with contextlib.suppress(OSError, AttributeError):
        driver, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
        if driver.cuInit(0) == 0:
            driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
        ctypes.CDLL("libnvidia-ml.so.1").nvmlInit_v2()
