"""Tensors over the memory in which the scheduler has generated a point's inputs."""

from __future__ import annotations

import ctypes
import functools
import mmap
from types import SimpleNamespace
from typing import Any

import torch

Argument = dict[str, Any]
# Bytes, by the number that the arguments which lie in them share.
Storages = dict[int, torch.Tensor]

LAZY_PEER_ACCESS = 1


class IpcHandle(ctypes.Structure):
    _fields_ = [("reserved", ctypes.c_ubyte * 64)]


@functools.cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def call_driver(name: str, *arguments: Any) -> None:
    if status := getattr(_driver(), name)(*arguments):
        text = ctypes.c_char_p()
        _driver().cuGetErrorString(status, ctypes.byref(text))
        raise RuntimeError(f"{name}: {(text.value or b'failed').decode()}")


class Mapping:
    def __init__(self, shared: dict[str, Any]) -> None:
        self.starts: list[int] = shared["starts"]
        self.address = ctypes.c_uint64()
        self.host: mmap.mmap | None = None
        if handle := shared["cuda_handle"]:
            opened = IpcHandle.from_buffer_copy(bytes(handle))
            call_driver("cuIpcOpenMemHandle_v2", ctypes.byref(self.address), opened, LAZY_PEER_ACCESS)
        elif path := shared["file"]:
            with open(path, "r+b") as file:
                self.host = mmap.mmap(file.fileno(), 0)

    def storages(self, arguments: list[Argument]) -> Storages:
        placed = zip(arguments, self.starts, strict=True)
        return {it["storage"]: self._bytes(it, start) for it, start in placed if "storage" in it}

    def _bytes(self, argument: Argument, start: int) -> torch.Tensor:
        count = argument["storage_bytes"]
        if count == 0:
            return torch.empty(0, dtype=torch.uint8, device=argument["device"])
        if self.host is not None:
            return torch.frombuffer(self.host, dtype=torch.uint8, offset=start, count=count)
        data = (self.address.value + start, False)
        interface = {"shape": (count,), "typestr": "|u1", "data": data, "strides": None, "version": 2}
        on_gpu = torch.as_tensor(SimpleNamespace(__cuda_array_interface__=interface), device="cuda")
        return on_gpu.to(argument["device"])

    def close(self) -> None:
        if self.address.value:
            call_driver("cuIpcCloseMemHandle", self.address)


def placeholders(arguments: list[Argument]) -> Storages:
    """Storages with no values, for use under a fake mode."""
    tensors = (it for it in arguments if "storage" in it)
    return {
        it["storage"]: torch.empty(it["storage_bytes"], dtype=torch.uint8, device=it["device"])
        for it in tensors
    }


def views(arguments: list[Argument], storages: Storages) -> list[Any]:
    return [_view(it, storages[it["storage"]]) if "storage" in it else it["value"] for it in arguments]


def _view(argument: Argument, storage: torch.Tensor) -> torch.Tensor:
    dtype, shape, strides = getattr(torch, argument["dtype"]), argument["shape"], argument["strides"]
    if 0 in shape:
        return torch.empty_strided(shape, strides, dtype=dtype, device=storage.device)
    whole = storage.narrow(0, 0, len(storage) - len(storage) % dtype.itemsize).view(dtype)
    return whole.as_strided(shape, strides, argument["offset"]).detach()
