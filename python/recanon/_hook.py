"""Saves each graph that Inductor compiles, just before its post-grad passes.

`recanon capture` puts a copy of this file on the path of any Python, so it imports nothing of the package.
It must not import PyTorch before the program does, and nothing that goes wrong here may reach the program.
"""

from __future__ import annotations

import collections
import contextlib
import functools
import importlib.abc
import importlib.util
import itertools
import json
import os
import re
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

VARIABLE = "RECANON_GRAPH_DIR"
_COMPILER = "torch._inductor.compile_fx"
_MOST_INTEGERS, _MOST_FLOATS = 4096, 16

_compiling = threading.local()


def install() -> None:
    """Hooks this process. Graphs are saved for as long as the environment names a folder for them."""
    if _COMPILER in sys.modules:
        _patch(sys.modules[_COMPILER])
    elif not any(map(_is_ours, sys.meta_path)):
        sys.meta_path.insert(0, _Finder())
    _leave_mark("python")


def _is_ours(finder: object) -> bool:
    """The command's copy of this file and the package's may both be loaded."""
    return hasattr(finder, "patches_for_recanon")


class _Finder(importlib.abc.MetaPathFinder):
    """Patches the compiler as soon as it has been imported."""

    patches_for_recanon = True

    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        if name != _COMPILER:
            return None
        others = (finder.find_spec(name, path, target) for finder in sys.meta_path if not _is_ours(finder))
        spec: Any = next(filter(None, others), None)
        if spec is not None:
            execute = spec.loader.exec_module

            def execute_and_patch(module: Any) -> None:
                execute(module)
                _patch(module)

            spec.loader.exec_module = execute_and_patch
        return spec


def _folder() -> Path | None:
    return Path(os.environ[VARIABLE]) if os.environ.get(VARIABLE) else None


def _leave_mark(name: str, line: str = "") -> None:
    """Tells the command how far a process came, or what went wrong."""
    if folder := _folder():
        with contextlib.suppress(OSError), open(folder / f".{name}", "a") as file:
            file.write(line)


@contextlib.contextmanager
def _harmless(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        _leave_mark("errors", f"could not {what}: {error!r:.300}\n")


def _patch(compiler: Any) -> None:
    _leave_mark("inductor")
    if getattr(compiler, "_recanon_patched", False):
        return
    compiler._recanon_patched = True
    for name, around in [
        ("compile_fx", _compile),
        ("_compile_fx_inner", _compile_one),
        ("post_grad_passes", _passes),
    ]:
        with _harmless("hook this PyTorch"):
            setattr(compiler, name, _wrapped(getattr(compiler, name), around))


def _wrapped(original: Callable[..., Any], around: Callable[[Callable[[], Any]], Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        call = functools.partial(original, *args, **kwargs)
        return around(call) if _folder() else call()

    return wrapper


def _switched_off(config: Any, *names: str) -> Any:
    return config.patch({name: False for name in names if hasattr(config, name)})


def _compile(call: Callable[[], Any]) -> Any:
    """A hit in either cache of whole graphs would skip the passes. Compiled kernels are still reused."""
    from torch._functorch import config

    with _switched_off(config, "enable_autograd_cache", "enable_remote_autograd_cache"):
        return call()


def _compile_one(call: Callable[[], Any]) -> Any:
    from torch._inductor import config

    _compiling.saved = None
    with _switched_off(config, "fx_graph_cache", "fx_graph_remote_cache"):
        compiled = call()
    # A graph's subgraphs go through the passes before it does.
    if _compiling.saved and getattr(compiled, "current_callable", None):
        _observe_first_call(compiled, *_compiling.saved)
    return compiled


def _passes(call: Callable[[], Any]) -> Any:
    from torch._inductor import config

    users_pass: Any = config.post_grad_custom_pre_pass

    def save_after_users_pass(graph: Any) -> None:
        if users_pass:
            users_pass(graph)
        _compiling.saved = None
        with _harmless("save a graph"):
            _compiling.saved = _save(graph.owning_module)

    with config.patch(post_grad_custom_pre_pass=save_after_users_pass):
        return call()


def _save(module: Any) -> tuple[Path, dict[str, Any]]:
    from torch.utils._python_dispatch import _disable_current_modes

    text = module.print_readable(print_output=False, include_stride=True, include_device=True)
    with _disable_current_modes():
        sidecar = _describe(module)
    path = _claim_name()
    sidecar["graph"] = path.name
    _replace(path.with_suffix(".meta.json"), json.dumps(sidecar))
    _replace(path, _without_folders(text).rstrip() + "\n")
    return path, sidecar


def _claim_name() -> Path:
    """The next name that no process has taken."""
    paths = (Path(os.environ[VARIABLE], f"full_graph_{number:03}.py") for number in itertools.count())
    while True:
        with contextlib.suppress(FileExistsError):
            (path := next(paths)).with_suffix(".meta.json").touch(exist_ok=False)
            return path


def _replace(path: Path, text: str) -> None:
    partial = path.with_name(f".{path.name}.partial")
    partial.write_text(text, encoding="utf-8")
    partial.replace(path)


def _without_folders(text: str) -> str:
    """Source lines name their files as an import would find them, not by where this machine keeps them."""
    folders = sorted({os.path.abspath(folder) for folder in [*sys.path, "."]}, key=len, reverse=True)
    return re.sub(f"File: (?:{'|'.join(map(re.escape, folders))})/", "File: ", text)


def _describe(module: Any) -> dict[str, Any]:
    import torch

    nodes = list(module.graph.nodes)
    inputs = {node.name: node.meta.get("val") for node in nodes if node.op == "placeholder"}
    results = torch.utils._pytree.tree_leaves(nodes[-1].args)
    outputs = [getattr(result, "meta", {}).get("val") for result in results]
    attributes = {node.target: getattr(module, node.target, None) for node in nodes if node.op == "get_attr"}
    storages = collections.defaultdict(list)
    for name, value in inputs.items():
        if isinstance(value, torch.Tensor):
            storages[value.untyped_storage()._cdata].append(name)
    return {
        "schema_version": 2,
        "inputs": [_entry(value, n=name) for name, value in inputs.items()],
        "outputs": [_entry(value, n=f"output_{place}") for place, value in enumerate(outputs)],
        "tensor_attrs": {
            name: _constant(it) for name, it in attributes.items() if isinstance(it, torch.Tensor)
        },
        "storage_groups": [names for names in storages.values() if len(names) > 1],
        "source": {"kind": "model", "torch": torch.__version__, "rank": os.environ.get("RANK")},
        **_symbols([node.meta.get("val") for node in nodes]),
        **_accounting([node for node in nodes if node.op == "call_function"]),
    }


def _hint(size: Any) -> Any:
    """The value that a size had, read without adding a guard. None if it depends on data."""
    return size.node.hint if hasattr(size, "node") else size


def _entry(value: Any, **options: Any) -> list[Any] | None:
    """The compact form of an input, at the sizes that it was compiled with."""
    import torch

    if isinstance(value, torch.SymInt | torch.SymFloat | int | float):
        hint = _hint(value)
        return None if hint is None else ["sym" if type(hint) is int else "sc", hint]
    if not isinstance(value, torch.Tensor) or value.layout != torch.strided:
        return None
    shape, strides = [*map(_hint, value.shape)], [*map(_hint, value.stride())]
    offset = _hint(value.storage_offset())
    if None in [*shape, *strides, offset]:
        return None
    options["st"] = strides
    if offset:
        options["off"] = offset
    if value.device.type != "cuda":
        options["dev"] = value.device.type
    short_names = torch.fx.graph.dtype_abbrs  # type: ignore[attr-defined]
    return [shape, short_names.get(value.dtype, str(value.dtype)), options]


def _constant(tensor: Any) -> list[Any] | None:
    from torch._subclasses.fake_tensor import is_fake

    is_small = tensor.numel() <= (_MOST_FLOATS if tensor.is_floating_point() else _MOST_INTEGERS)
    if is_small and not (is_fake(tensor) or tensor.is_meta or tensor.is_complex()):
        return _entry(tensor, data=tensor.flatten().tolist())
    return _entry(tensor)


def _symbols(values: list[Any]) -> dict[str, Any]:
    import torch

    tensors = [value for value in values if isinstance(value, torch.Tensor) and value.layout == torch.strided]
    sizes = [*values, *(size for tensor in tensors for size in (*tensor.shape, *tensor.stride()))]
    nodes: list[Any] = [size.node for size in sizes if isinstance(size, torch.SymInt)]
    used = {symbol for node in nodes for symbol in node.expr.free_symbols}
    if not used:
        return {}
    shapes = nodes[0].shape_env
    hints = shapes.backed_var_to_val if hasattr(shapes, "backed_var_to_val") else shapes.var_to_val

    def describe(symbol: Any) -> dict[str, Any]:
        span = shapes.var_to_range[symbol]
        bounds = [int(end) if end.is_Integer else None for end in (span.lower, span.upper)]
        return {"hint": int(hints[symbol]) if symbol in hints else None, "range": bounds}

    guards = (guard.expr for guard in shapes.guards if guard.expr.free_symbols <= used)
    return {
        "symbols": {str(symbol): describe(symbol) for symbol in sorted(used, key=str)},
        "guards": list(dict.fromkeys(map(str, guards))),
    }


def _accounting(calls: list[Any]) -> dict[str, Any]:
    """Which of the graph's operators this PyTorch can fuse, if it can tell."""
    try:
        from torch._inductor.fx_passes.fusion_regions import is_fusible_node
    except ImportError:
        return {}
    ops: dict[str, collections.Counter[str]] = {
        bucket: collections.Counter() for bucket in ("fusible", "non_fusible")
    }
    for node in calls:
        if hasattr(node.target, "_schema"):
            ops["fusible" if is_fusible_node(node) else "non_fusible"][str(node.target)] += 1
    return {"node_accounting": {"total_call_functions": len(calls), "ops": ops}}


def _observe_first_call(compiled: Any, path: Path, sidecar: dict[str, Any]) -> None:
    """Only a call has the real inputs, those of a backward graph too."""
    run = compiled.current_callable

    def first_call(inputs: list[Any]) -> Any:
        if compiled.current_callable is first_call:
            compiled.current_callable = run
        if waiting and waiting.pop() and path.exists():
            with _harmless("read the integer inputs of a graph"):
                if _add_ranges(sidecar["inputs"], inputs):
                    _replace(path.with_suffix(".meta.json"), json.dumps(sidecar))
        return run(inputs)

    waiting = [True]
    compiled.current_callable = first_call


def _add_ranges(entries: list[Any], inputs: list[Any]) -> bool:
    import torch

    has_added = False
    for entry, value in zip(entries, inputs, strict=False):
        is_integer = (
            entry and entry[1] in ("i8", "i16", "i32", "i64", "u8") and isinstance(value, torch.Tensor)
        )
        if is_integer and value.numel() and not (value.is_cuda and torch.cuda.is_current_stream_capturing()):
            least, most = (int(end) for end in torch.aminmax(value.detach()))
            entry[2]["x"] = {"observed": {"min": least, "max": most}}
            has_added = True
    return has_added
