"""The hand-written kernels in a pattern's `oracle.py`."""

from __future__ import annotations

import contextlib
import os
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch

from . import memory
from .backends import Function, Unsupported
from .streams import joined_streams

# The folder of the last oracle, if it was added to the path.
_folders: list[str] = []


def oracle(job: dict[str, Any], device: str) -> Function:
    if device == "cuda":
        # An oracle may choose other kernels inside a CUDA graph.
        for is_capturing in (False, True):
            # Whatever stops this, such as reading a value, only leaves more compiling to the first run.
            with contextlib.suppress(Exception):
                _rehearse(job, is_capturing)
    function = _load(job, device)
    return joined_streams()(function) if device == "cuda" else function


def _rehearse(job: dict[str, Any], is_capturing: bool) -> None:
    """Fills Triton's cache, by calling a copy of the oracle on tensors without values."""
    from torch._functorch import config
    from torch._subclasses.fake_tensor import FakeTensorMode

    function = _load(job, "cuda")
    with (
        # So that nothing but Triton can be handed an address.
        config.patch(fake_tensor_allow_unsafe_data_ptr_access=False),
        FakeTensorMode(allow_non_fake_inputs=True, allow_fallback_kernels=False),
        mock.patch.object(torch.cuda, "is_current_stream_capturing", lambda: is_capturing),
        _compiling_instead_of_launching(),
    ):
        function(memory.views(job["arguments"], memory.placeholders(job["arguments"])))


@contextlib.contextmanager
def _compiling_instead_of_launching() -> Iterator[None]:
    from torch._inductor.runtime.triton_heuristics import CachingAutotuner
    from torch.utils._pytree import tree_map_only
    from triton.runtime import Autotuner, JITFunction

    run = JITFunction.run

    def pointer(tensor: torch.Tensor) -> Any:
        """Triton specializes on the type, and on whether the address is aligned."""
        address = tensor.storage_offset() * tensor.itemsize
        return types.SimpleNamespace(dtype=tensor.dtype, data_ptr=lambda: address)

    def compile_kernel(kernel: Any, *arguments: Any, warmup: bool, **options: Any) -> Any:
        arguments, options = tree_map_only(torch.Tensor, pointer, (arguments, options))
        compiled = run(kernel, *arguments, warmup=True, **options)
        # Asking for its launcher builds it, with a C compiler.
        return compiled.run and compiled

    def compile_configs(tuner: Any, *arguments: Any, warmup: bool, **options: Any) -> Any:
        return tuner.warmup(*arguments, **options)

    with (
        mock.patch.object(JITFunction, "run", compile_kernel),
        mock.patch.object(Autotuner, "run", compile_configs),
        # A kernel that was copied from Inductor's code has a launcher of its own, which takes any address.
        mock.patch.object(CachingAutotuner, "run", lambda *_, **__: None),
    ):
        yield


def _import_from(folder: str) -> None:
    """What came from the last oracle's folder is forgotten, since this one may have the same names."""
    for last in filter(sys.path.__contains__, _folders):
        sys.path.remove(last)
        for name, module in [*sys.modules.items()]:
            if os.path.dirname(getattr(module, "__dict__", {}).get("__file__") or "") == last:
                del sys.modules[name]
    _folders[:] = [] if folder in sys.path else [folder]
    sys.path += _folders
    sys.dont_write_bytecode = True


def _load(job: dict[str, Any], device: str) -> Function:
    """Of the functions registered for this point, one for this hardware; else one for any point."""
    registered: list[tuple[str | None, str | None, Callable[..., Any], dict[str, Any]]] = []

    def oracle_impl(
        hardware: Any = None,
        shapes: Any = None,
        point: str | None = None,
        description: str | None = None,
        **options: Any,
    ) -> Any:
        if callable(hardware):
            return oracle_impl()(hardware)
        if shapes is not None:
            raise Unsupported("oracle_impl(shapes=...) is not read; register it with point=...")

        def register(function: Callable[..., Any]) -> Callable[..., Any]:
            registered.append((point, hardware, function, options))
            return function

        return register

    harness = sys.modules["oracle_harness"] = types.ModuleType("oracle_harness")
    vars(harness)["oracle_impl"] = oracle_impl
    module = sys.modules["oracle"] = types.ModuleType("oracle")
    module.__file__ = job["oracle"]
    # As a script, it may import the files beside it.
    _import_from(os.path.dirname(job["oracle"]))
    with open(job["oracle"], "rb") as file:
        exec(compile(file.read(), job["oracle"], "exec"), vars(module))
    if not registered and hasattr(module, "oracle_forward"):
        registered.append((None, None, module.oracle_forward, {}))

    name = torch.cuda.get_device_name() if device == "cuda" else "CPU"
    fitting = [entry for entry in registered if entry[0] in (None, job["point"])]
    if not fitting:
        raise Unsupported(f"{os.path.basename(job['oracle'])} has no function for this point")
    _, _, function, options = min(
        fitting, key=lambda entry: (entry[0] is None, (entry[1] or "?") not in name)
    )
    return lambda arguments: function(arguments, **options)
