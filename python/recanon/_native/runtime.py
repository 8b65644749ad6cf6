"""The way to the compiler and its kernels, which are an extension that the `recanon` command carries."""

from __future__ import annotations

import ctypes
import functools
import importlib.machinery
import importlib.util
import os
import subprocess
import sys
import textwrap
from typing import TYPE_CHECKING, Any

import torch

from .._binary import RecanonError, binary

_CLOSE_ON_EXEC = 1


class Refused(RecanonError):
    """The native compiler does not take this graph. The message names the operator or the cause."""


def _load() -> Any:
    """From a file in memory, which stays open since the loader knows a library by its path."""
    # Conda's Python has no `os.memfd_create`.
    file = ctypes.CDLL(None, use_errno=True).memfd_create(b"recanon", _CLOSE_ON_EXEC)
    if file < 0:
        raise RecanonError(f"could not load the extension: {os.strerror(ctypes.get_errno())}")
    written = subprocess.run([binary(), "extension"], stdout=file, stderr=subprocess.PIPE, text=True)
    if written.returncode:
        raise RecanonError(f"{binary()} gives no extension: {written.stderr.strip()}")
    loader = importlib.machinery.ExtensionFileLoader(f"{__package__}.extension", f"/proc/self/fd/{file}")
    spec = importlib.machinery.ModuleSpec(loader.name, loader, origin=loader.path)
    loader.exec_module(module := importlib.util.module_from_spec(spec))
    module.start(sys.executable, RecanonError, Refused)
    return module


if TYPE_CHECKING:
    from . import extension as extension
else:
    extension = _load()


def source_of(graph: torch.fx.Graph) -> str:
    """In the form of a capture, which is what the compiler reads."""
    forward = textwrap.indent(graph.python_code("self").src.strip(), "    ")
    return f"class Repro(torch.nn.Module):\n{forward}\n"


def addresses_storage(source: str) -> bool:
    """Whether a graph may reach outside its inputs, by offsets from the start of their storage."""
    return "as_strided" in source


def graph_of(source: str, target: extension.Target, **options: Any) -> extension.Graph:
    sharing = extension.Sharing.STORAGES if addresses_storage(source) else extension.Sharing.ELEMENTS
    return extension.Graph(source, target, sharing, **options)


def target_for(device: torch.device) -> extension.Target:
    if device.type == "cpu":
        return _target(None)
    if device.type != "cuda":
        raise RecanonError(f"native kernels run on cuda and cpu, not on {device.type}")
    if not torch.cuda.is_available():
        raise RecanonError(f"PyTorch {torch.__version__} sees no GPU")
    index: int | None = device.index
    return _target(torch.cuda.current_device() if index is None else index)


@functools.cache
def _target(gpu: int | None) -> extension.Target:
    if gpu is None:
        # OpenMP would wait for ever for the threads that a fork has left behind.
        os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))
    return extension.Target(gpu)
