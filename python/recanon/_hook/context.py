"""What a graph needs beside its text to be compiled and run again as the program had it."""

from __future__ import annotations

import contextlib
import json
import re
import sys
from contextvars import ContextVar
from typing import Any

# Options for how code is compiled, kept and called, which the worker sets as it needs them.
_NOT_OF_KERNELS = re.compile(
    r"^_|aot|cache|compile_t|cpp_wrapper|cubin|cudagraph|debug|freez|profile|trace|worker"
)


def describe(module: Any) -> dict[str, Any]:
    calls = [node for node in module.graph.nodes if node.op == "call_function"]
    found = {
        "visible_outputs": module.graph.find_nodes(op="output")[0].meta.get("user_visible_output_idxs"),
        "settings": _settings(),
        "options": _options() or None,
        "imports": sorted({it for node in calls for it in _modules_of(node)}) or None,
        "triton_kernels": _triton_kernels(calls) or None,
    }
    return {key: value for key, value in found.items() if value is not None}


def _settings() -> dict[str, bool]:
    import torch

    def takes_tf32(owner: Any, newer_owner: Any) -> bool:
        try:
            return bool(owner.allow_tf32)
        # PyTorch refuses the old name of a setting that was made by its new one.
        except RuntimeError:
            return bool(newer_owner.fp32_precision == "tf32")

    matmul, cudnn = torch.backends.cuda.matmul, torch.backends.cudnn
    return {
        "matmul_tf32": takes_tf32(matmul, matmul),
        "cudnn_tf32": takes_tf32(cudnn, getattr(cudnn, "conv", None)),
        "cudnn_benchmark": bool(cudnn.benchmark),
    }


def _options() -> dict[str, Any]:
    """Inductor's flags and numbers that are not at their defaults."""
    from torch._inductor import config

    entries: Any = vars(config)["_config"]
    given = {name: it.user_override for name, it in entries.items() if not _NOT_OF_KERNELS.search(name)}
    # Later releases keep one for each thread.
    given = {name: it.get(None) if isinstance(it, ContextVar) else it for name, it in given.items()}
    return {
        name: it for name, it in given.items() if isinstance(it, int | float) and it != entries[name].default
    }


def _modules_of(node: Any) -> list[str]:
    """Those that define the operator, or the one that it wraps."""
    from torch._library.custom_ops import OPDEFS

    names = [it._schema.name for it in (node.target, *node.args[:2]) if hasattr(it, "_schema")]
    modules = (OPDEFS[it]._init_fn.__module__ if it in OPDEFS else it.partition("::")[0] for it in names)
    return [it for it in modules if it in sys.modules and it not in ("__main__", "__mp_main__")]


def _triton_kernels(calls: list[Any]) -> dict[str, Any]:
    """By `kernel_idx` and `constant_args_idx`. One that cannot be described is left open when it is timed."""
    found = {}
    for node in (it for it in calls if "kernel_idx" in it.kwargs):
        with contextlib.suppress(Exception):
            kernel, constants = node.kwargs["kernel_idx"], node.kwargs["constant_args_idx"]
            found[f"{kernel} {constants}"] = _triton_kernel(kernel, constants)
    return found


def _triton_kernel(kernel_index: int, constants_index: int) -> dict[str, Any]:
    from torch._higher_order_ops.triton_kernel_wrap import kernel_side_table
    from torch._inductor.codegen import wrapper

    kernel = kernel_side_table.get_kernel(kernel_index)
    configs = getattr(kernel, "configs", [])
    function = kernel.fn if configs else kernel
    closure: Any = wrapper.user_defined_triton_kernel_transitive_closure_source_code
    described = {
        "name": function.__name__,
        "source": closure(function),
        "configs": [[it.kwargs, it.num_warps, it.num_stages] for it in configs],
        "constants": kernel_side_table.get_constant_args(constants_index),
    }
    return dict(json.loads(json.dumps(described)))
