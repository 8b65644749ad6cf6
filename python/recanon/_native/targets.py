"""Loads and launches compiled kernels."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Sequence
from ctypes import POINTER, byref, c_char_p, c_int, c_uint, c_uint64, c_void_p
from pathlib import Path
from typing import Any, Protocol

import torch

from .._binary import RecanonError

Launch = dict[str, Any]


class Target(Protocol):
    device: torch.device
    # What the compiler is told of it.
    request: dict[str, Any]

    def run(self, launches: Sequence[Launch], arguments: Sequence[Sequence[int]]) -> None:
        """Starts the launches in order, each with the bits of its arguments."""


class Cpu:
    def __init__(self) -> None:
        self.device = torch.device("cpu")
        self.request: dict[str, Any] = {"target": "cpu"}
        self.kernels: dict[str, Any] = {}

    def run(self, launches: Sequence[Launch], arguments: Sequence[Sequence[int]]) -> None:
        for launch, words in zip(launches, arguments, strict=True):
            if launch["id"] not in self.kernels:
                kernel = ctypes.CDLL(launch["file"]).kernel
                kernel.argtypes, kernel.restype = [POINTER(c_uint64)], None
                self.kernels[launch["id"]] = kernel
            self.kernels[launch["id"]]((c_uint64 * len(words))(*words))


_DRIVER_FUNCTIONS: dict[str, list[Any]] = {
    "cuInit": [c_uint],
    "cuGetErrorString": [c_int, POINTER(c_char_p)],
    "cuDeviceGet": [POINTER(c_int), c_int],
    "cuDevicePrimaryCtxRetain": [POINTER(c_void_p), c_int],
    "cuCtxPushCurrent_v2": [c_void_p],
    "cuCtxPopCurrent_v2": [POINTER(c_void_p)],
    "cuModuleLoadData": [POINTER(c_void_p), c_char_p],
    "cuModuleGetFunction": [POINTER(c_void_p), c_void_p, c_char_p],
    "cuLaunchKernel": [c_void_p, *[c_uint] * 7, c_void_p, POINTER(c_void_p), POINTER(c_void_p)],
}


@functools.cache
def _driver() -> dict[str, Any]:
    library = ctypes.CDLL("libcuda.so.1")
    return {
        name: ctypes.CFUNCTYPE(c_int, *parameters)((name, library))
        for name, parameters in _DRIVER_FUNCTIONS.items()
    }


def _call(name: str, *arguments: Any) -> None:
    if status := _driver()[name](*arguments):
        text = c_char_p()
        _driver()["cuGetErrorString"](status, byref(text))
        raise RecanonError(f"{name}: {text.value.decode() if text.value else status}")


class Cuda:
    def __init__(self, index: int) -> None:
        self.device = torch.device("cuda", index)
        gpu = torch.cuda.get_device_properties(index)
        self.request: dict[str, Any] = {
            "target": "cuda",
            "arch": f"sm_{gpu.major}{gpu.minor}",
            "processors": gpu.multi_processor_count,
        }
        self.kernels: dict[str, c_void_p] = {}
        handle, self.context = c_int(), c_void_p()
        _call("cuInit", 0)
        _call("cuDeviceGet", byref(handle), index)
        _call("cuDevicePrimaryCtxRetain", byref(self.context), handle)

    def run(self, launches: Sequence[Launch], arguments: Sequence[Sequence[int]]) -> None:
        stream = torch.cuda.current_stream(self.device).cuda_stream
        # This thread may have another device's context, or none yet.
        _call("cuCtxPushCurrent_v2", self.context)
        try:
            for launch, words in zip(launches, arguments, strict=True):
                # The driver reads as many bytes of each as the parameter has, and the low ones come first.
                values = (c_uint64 * len(words))(*words)
                first = ctypes.addressof(values)
                pointers = (c_void_p * len(words))(*range(first, first + 8 * len(words), 8))
                grid, block = (launch["blocks"], 1, 1), (launch["threads"], 1, 1)
                _call("cuLaunchKernel", self._loaded(launch), *grid, *block, 0, stream, pointers, None)
        finally:
            _call("cuCtxPopCurrent_v2", byref(c_void_p()))

    def _loaded(self, launch: Launch) -> c_void_p:
        if launch["id"] not in self.kernels:
            module, kernel = c_void_p(), c_void_p()
            image = Path(launch["file"]).read_bytes()
            _call("cuModuleLoadData", byref(module), image)
            _call("cuModuleGetFunction", byref(kernel), module, b"kernel")
            self.kernels[launch["id"]] = kernel
        return self.kernels[launch["id"]]


def target_for(device: torch.device) -> Target:
    if device.type == "cpu":
        return _target(None)
    if device.type != "cuda":
        raise RecanonError(f"native kernels run on cuda and cpu, not on {device.type}")
    if not torch.cuda.is_available():
        raise RecanonError(f"PyTorch {torch.__version__} sees no GPU")
    index: int | None = device.index
    return _target(torch.cuda.current_device() if index is None else index)


@functools.cache
def _target(gpu: int | None) -> Target:
    return Cpu() if gpu is None else Cuda(gpu)
