"""The code that Inductor writes for a point, with the compilers behind it left out."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import shutil
import uuid
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import FunctionType, MethodType, ModuleType
from typing import Any
from unittest import mock

import torch
from torch._inductor import codecache, cpp_builder, cpu_vec_isa, metrics
from torch._inductor.dtype_propagation import DtypePropagationOpsHandler
from torch._inductor.runtime import triton_helpers
from torch._inductor.runtime.triton_heuristics import CachingAutotuner
from torch._inductor.utils import op_dtype_propagation_rules
from torch._library import custom_ops

from . import text
from .origin import is_foreign, without_places
from .reach import Reach, cells_of, digest, nested

# Where Inductor loads what it has written.
GENERATED = "torch._inductor.runtime.compile_tasks."
CALLS_LIBRARY = re.compile(r"\b(torch\.ops|extern_kernels|aten|inductor_ops)\.[\w.]+\(")


class Unbuilt(ModuleType):
    def __getattr__(self, name: str) -> Callable[..., None]:
        return lambda *_: None


class Recording:
    def __init__(self) -> None:
        self.wrappers: list[ModuleType] = []
        self.commands: list[str] = []

    @contextlib.contextmanager
    def of_wrappers(self) -> Iterator[None]:
        """What Inductor compiles on the way, to time it, is still compiled."""
        load = codecache.PyCodeCache.load_by_key_path

        # On Python 3.10, a `classmethod` of a bound method does not get the class.
        def note_command(*given: Any, **options: Any) -> Any:
            return self.note_command(*given, **options)

        def load_unbuilt(key: str, path: str, linemap: Any = None, attrs: Any = None, **more: Any) -> Any:
            if attrs is None:
                return load(key, path, linemap, attrs, **more)
            with (
                mock.patch.object(CachingAutotuner, "precompile", lambda *_, **__: None),
                mock.patch.object(codecache.CppCodeCache, "load_async", classmethod(note_command)),
            ):
                self.wrappers.append(load(key, path, linemap, attrs, **more))
            return self.wrappers[-1]

        # A kernel that an earlier point has tuned has lost its other configurations.
        codecache.PyCodeCache.cache_clear()
        try:
            with mock.patch.object(codecache.PyCodeCache, "load_by_key_path", load_unbuilt):
                yield
        finally:
            codecache.PyCodeCache.cache_clear()

    def note_command(
        self, cache: Any, /, _: str, device_type: str = "cpu", *, extra_flags: Sequence[str] = (), **__: Any
    ) -> Callable[[], ModuleType]:
        flags = {**cache.cpp_compile_command_flags, "device_type": device_type, "extra_flags": extra_flags}
        options = cpp_builder.CppTorchDeviceOptions(vec_isa=cpu_vec_isa.pick_vec_isa(), **flags)
        command = cpp_builder.CppBuilder(name="o", sources="i", BuildOption=options).get_command_line()
        self.commands += [_version_of(options.get_compiler()), *re.split(r"\s+(?=-)", command)]
        return lambda: Unbuilt("unbuilt")


@functools.cache
def _version_of(compiler: str) -> str:
    # It thereby counts among the files that were read.
    Path(shutil.which(compiler) or os.devnull).open("rb").close()
    return f"version {digest(cpp_builder.get_compiler_version_info(compiler))}"


@contextlib.contextmanager
def _dtype_rules_built_once() -> Iterator[None]:
    """Inductor fills this one table anew for every operation that it writes, from rules that only grow."""
    build, sizes = DtypePropagationOpsHandler.__init__, dict[Any, int]()

    def build_if_stale(table: Any) -> None:
        if sizes.get(table) != len(op_dtype_propagation_rules):
            build(table)
            # One that a change has given a state is left to be reset.
            if all(isinstance(it, functools.partial) for it in vars(table).values()):
                sizes[table] = len(op_dtype_propagation_rules)

    with mock.patch.object(DtypePropagationOpsHandler, "__init__", build_if_stale):
        yield


def written(compile_point: Callable[[], Any]) -> dict[str, Any]:
    """`uses` names the groups of a side's facts that bear on this code."""
    recording = Recording()
    with recording.of_wrappers(), _dtype_rules_built_once():
        compiled = compile_point()
    parts, uses = [], {"any"}
    for wrapper in recording.wrappers:
        source = Path(str(wrapper.__file__)).read_text(encoding="utf-8")
        parts.append(code := text.normalized(source))
        names = text.kernel_names(source)
        kernels = {name: it for name, it in vars(wrapper).items() if isinstance(it, CachingAutotuner)}
        for name, kernel in kernels.items():
            parts += _section(f"launches of {names.get(name, name)}", _launches(kernel))
        if "@triton" in code:
            uses.add("triton")
        if "@triton_heuristics." in code and not kernels:
            parts += _section("launches that could not be seen", [uuid.uuid4().hex])
        parts += _section("helpers and constants", _helpers(code, wrapper))
        uses.update(["library"] if CALLS_LIBRARY.search(code) else [])
    if recording.commands:
        uses.add("cpp")
        parts += _section("C++ compiler", dict.fromkeys(recording.commands))
    if metrics.generated_kernel_count and not recording.wrappers:
        parts += _section("kernels that could not be seen", [uuid.uuid4().hex])
    parts += _section("called through", _callers(compiled, set()))
    kernel_count = metrics.generated_kernel_count
    return {"text": without_places("".join(parts)), "uses": sorted(uses), "kernels": kernel_count}


def _section(title: str, lines: Any) -> list[str]:
    body = [f"    {line}\n" for line in lines]
    return [f"{title}:\n", *body] if body else []


def _launches(kernel: Any) -> Iterator[str]:
    """The heuristics have run, and may have changed what the kernel's text gave them."""
    reach = Reach(())
    for config in kernel.configs:
        settings = {**vars(config), **config.kwargs, "kwargs": None}
        yield ", ".join(f"{key}={reach.describe(it)}" for key, it in settings.items() if it is not None)
    metadata = [kernel.triton_meta, {**kernel.inductor_meta, "kernel_name": None}, kernel.size_hints]
    yield f"{type(kernel).__name__} {digest(reach.describe([kernel.heuristic_type, *metadata]))}"


def _helpers(code: str, wrapper: ModuleType) -> Iterator[str]:
    reach, names = Reach((triton_helpers.__name__,)), set(re.findall(r"\w+", code))
    for name in sorted(set(re.findall(r"\btriton_helpers\.(\w+)", code)) - {"set_driver_to_gpu"}):
        reach.add(f"{triton_helpers.__name__}.{name}", getattr(triton_helpers, name, None))
    for alias, name in sorted(set(re.findall(r"\b(libdevice|tl_math)\.(\w+)", code))):
        module = getattr(triton_helpers, alias.removeprefix("tl_"))
        function = getattr(module, name, None)
        reach.add(
            f"{alias}.{name}", [*(getattr(it, "__name__", None) for it in (module, function)), function]
        )
    for space, name in sorted(set(re.findall(r"\btorch\.ops\.(\w+)\.(\w+)", code))):
        if defined := custom_ops.OPDEFS.get(f"{space}::{name}"):
            reach.add(f"{space}.{name}", [defined._init_fn, *defined._backend_fns.values()])
    for name in sorted(set(re.findall(r"\bextern_kernels\.(\w+)", code))):
        reach.add(f"extern_kernels.{name}", getattr(wrapper.extern_kernels, name, None))
    own = (it for it in vars(wrapper).values() if _is_generated(it))
    functions = [it for one in own for it in [one, *vars(one).values()] if isinstance(it, FunctionType)]
    called = {name for it in functions for inner in nested(it.__code__) for name in inner.co_names}
    for name, value in vars(wrapper).items():
        is_function = isinstance(value, FunctionType) and not _is_generated(value)
        if isinstance(value, torch.Tensor) or (is_function and name in names & called):
            reach.add(name, value)
    return (f"{name} {it}" for name, it in sorted(reach.digests.items()))


def _is_generated(value: Any) -> bool:
    return isinstance(value, (FunctionType, type)) and value.__module__.startswith(GENERATED)


def _callers(value: Any, seen: set[int]) -> Iterator[str]:
    """The functions between the caller and the wrapper, which a compiler can add to."""
    if not callable(value) or isinstance(value, (type, torch.nn.Module)) or id(value) in seen:
        return
    seen.add(id(value))
    inner: list[Any]
    if isinstance(value, FunctionType):
        module, name, inner = value.__globals__.get("__name__"), value.__code__.co_name, [*cells_of(value)]
        if str(module).startswith(GENERATED):
            return
    elif isinstance(value, MethodType):
        module, name, inner = None, "", [value.__func__, value.__self__]
    elif isinstance(value, functools.partial):
        module, name, inner = None, "", [value.func, *value.args]
    else:
        module, name = type(value).__module__, type(value).__name__
        inner = [type(value).__call__, *getattr(value, "__dict__", {}).values()]
    if is_foreign(module):
        reach = Reach(())
        reach.add(name, value)
        yield f"{name} {digest(repr(sorted(reach.digests.items())))}"
    elif isinstance(value, FunctionType):
        yield f"{name} {Reach(()).instructions(value)}"
    for it in inner:
        yield from _callers(it, seen)
