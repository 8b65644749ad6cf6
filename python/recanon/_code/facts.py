"""All that acts on a point's code after it is written. A point is `changed` if any of that differs."""

from __future__ import annotations

import contextlib
import hashlib
import importlib
import importlib.metadata
import itertools
import operator
import os
import platform
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import torch
from torch._inductor import config

from .origin import folder_of, is_within
from .reach import Reach, digest, members_of
from .setup import Setup

INDUCTOR = "torch._inductor"
# For each kind of point: modules, of which every class counts, and single members.
LATER = {
    "any": [
        f"{INDUCTOR}.output_code",
        f"{INDUCTOR}.async_compile",
        f"{INDUCTOR}.codecache:PyCodeCache",
        f"{INDUCTOR}.runtime.compile_tasks:_reload_python_module",
        "torch._functorch._aot_autograd.runtime_wrappers",
    ],
    # These do not reach the functions that propose launch configurations, whose results are part of the code.
    "triton": [
        f"{INDUCTOR}.runtime.triton_heuristics",
        f"{INDUCTOR}.runtime.coordinate_descent_tuner",
        f"{INDUCTOR}.runtime.static_triton_launcher",
        f"{INDUCTOR}.runtime.static_cuda_launcher",
        f"{INDUCTOR}.runtime.benchmarking",
        f"{INDUCTOR}.runtime.hints",
        f"{INDUCTOR}.runtime.runtime_utils:",
        f"{INDUCTOR}.runtime.compile_tasks:_set_triton_ptxas_path",
        f"{INDUCTOR}.codegen.multi_kernel:MultiKernelCall",
        f"{INDUCTOR}.cudagraph_trees",
    ],
    "cpp": [
        f"{INDUCTOR}.codecache:CppCodeCache",
        f"{INDUCTOR}.codecache:CppPythonBindingsCodeCache",
        f"{INDUCTOR}.codecache:CppWrapperCodeCache",
        f"{INDUCTOR}.codecache:_worker_compile_cpp",
        f"{INDUCTOR}.codecache:_precompile_header",
        f"{INDUCTOR}.cpp_builder",
    ],
    "library": [],
}
# Whatever is changed in these, apart from the above, shows in the code that they write.
WRITERS = (
    INDUCTOR,
    "torch._decomp",
    "torch._dynamo",
    "torch._functorch",
    "torch._meta_registrations",
    "torch._prims_common",
    "torch._refs",
    "torch._subclasses",
    "torch.fx",
    "torch.utils._sympy",
)
# Operators that the wrapper calls may be written in these.
OPERATORS = ["_ops.py", "_inductor/inductor_prims.py", "_prims/*.py", "_native/**/*.py"]
# What PyTorch's libraries are told.
SETTINGS = """
    are_deterministic_algorithms_enabled backends.cpu.get_cpu_capability backends.cuda.cudnn_sdp_enabled
    backends.cuda.flash_sdp_enabled backends.cuda.math_sdp_enabled backends.cuda.mem_efficient_sdp_enabled
    backends.cuda.matmul.allow_bf16_reduced_precision_reduction backends.cuda.matmul.allow_fp16_accumulation
    backends.cuda.matmul.allow_fp16_reduced_precision_reduction backends.cuda.matmul.allow_tf32
    backends.cuda.matmul.fp32_precision backends.cuda.preferred_blas_library backends.cudnn.allow_tf32
    backends.cudnn.benchmark backends.cudnn.conv.fp32_precision backends.cudnn.deterministic
    backends.cudnn.enabled backends.mkldnn.conv.fp32_precision backends.mkldnn.enabled
    backends.mkldnn.matmul.fp32_precision
"""
# Variables that only say what is logged, or where things lie.
HARMLESS = (
    "PYTHONPATH PYTHONPYCACHE TORCH_COMPILE_DEBUG TORCH_LOGS TORCH_TRACE TORCHINDUCTOR_CACHE TRITON_CACHE"
)
# Variables that compiled code reads, whoever else does.
NATIVE = """
    ATEN_ CUBLAS CUDA CUDNN CUFFT CUSOLVER CUSPARSE DNNL_ GOMP_ KMP_ LD_ LLVM_ MALLOC_ MKL MLIR_ NVIDIA_
    NVPTX_ OMP_ ONEDNN_ PTXAS PYTORCH_ TRITON_
"""


def modules_of(entries: Iterable[str]) -> Iterator[tuple[ModuleType, str | None]]:
    """Those that this release of PyTorch has, each with the member that is named."""
    for entry in entries:
        name, colon, member = entry.partition(":")
        with contextlib.suppress(ModuleNotFoundError):
            yield importlib.import_module(name), member if colon else None


def load() -> None:
    """What a setup replaces can be seen only in a module that was there before."""
    for entries in [*LATER.values(), ["triton.compiler", "triton.backends.nvidia.compiler"]]:
        list(modules_of(entries))


def survey(setup: Setup, variables: Iterable[str], compares_builds: bool) -> dict[str, dict[str, str]]:
    """By kind of point, then by name. `variables` are those that the side has set."""
    reaches = {kind: _reach(entries) for kind, entries in LATER.items()}
    for name, value in setup.patches.items():
        if not is_within(name, WRITERS):
            reaches["triton" if name.startswith("triton.") else "any"].add(name, value)
    facts = {kind: {**_options(reach), **reach.digests} for kind, reach in reaches.items()}
    facts["any"] |= _state()
    facts["triton"] |= _triton()
    facts["library"] |= _sources("torch", OPERATORS)
    if setup.operators:
        facts["library"]["the operators of the setup"] = digest(repr([setup.operators, setup.sources]))
    later = {it for reach in reaches.values() for it in reach.strings}
    for name in {*variables, *setup.variables}:
        is_harmless = name.startswith(tuple(HARMLESS.split()))
        if not is_harmless and (name in later or not _only_writers_read(name, setup)):
            facts["any"][f"${name}"] = digest(repr(os.environ.get(name)))
        elif not is_harmless and setup.operators:
            facts["library"][f"${name}"] = digest(repr(os.environ.get(name)))
    if compares_builds:
        facts["any"] |= _sources("torch", ["*.so", "lib/*.so*"]) | _vendored()
        facts["triton"] |= _sources("triton", ["_C/libtriton*.so", "backends/nvidia/bin/ptxas*", "**/*.bc"])
        facts["cpp"]["torch/include"] = digest(
            repr(_sources("torch", ["include/**/*.h", "_inductor/**/*.h"]))
        )
    return facts


def _reach(entries: list[str]) -> Reach:
    roots = [*modules_of(entries)]
    reach = Reach(tuple(module.__name__ for module, member in roots if not member))
    for module, member in roots:
        for name, value in [*vars(module).items()]:
            is_class, path = isinstance(value, type), f"{module.__name__}.{name}"
            if name == member or (member is None and is_class and value.__module__ == module.__name__):
                for root in members_of(path, value) if is_class else [(path, value)]:
                    reach.add(*root)
    return reach


def _options(reach: Reach) -> dict[str, str]:
    options: Any = config
    read = (name for name in options._config if name.rpartition(".")[2] in reach.options)
    return {f"option {name}": digest(Reach(()).describe(getattr(config, name))) for name in read}


def _state() -> dict[str, str]:
    state = {
        "the version of Python": platform.python_version(),
        "the version of PyTorch": (torch.__version__, torch.version.git_version, torch.version.cuda),
        "the threads": (torch.get_num_threads(), sorted(os.sched_getaffinity(0))),
        "the flushing of denormals": bool(torch.full([], 1e-40) * 1),
    }
    for name in SETTINGS.split():
        # A release may lack it, or refuse the old name of a setting that was made by its new one.
        with contextlib.suppress(AttributeError, RuntimeError):
            setting = operator.attrgetter(name)(torch)
            state[f"torch.{name}"] = setting() if callable(setting) else setting
    return {name: digest(repr(value)) for name, value in state.items()}


def _triton() -> dict[str, str]:
    facts = _sources("triton", ["**/*.py", "backends/nvidia/*.c"])
    for knobs, _ in modules_of(["triton.knobs"]):
        for name, group in vars(knobs).items():
            if isinstance(group, knobs.base_knobs):
                facts[f"triton.knobs.{name}"] = digest(Reach(()).describe(vars(group)))
    return facts


def _vendored() -> dict[str, str]:
    packages = (it for it in importlib.metadata.distributions() if it.name.startswith("nvidia"))
    return {f"the version of {it.name}": it.version for it in packages}


def _sources(package: str, patterns: list[str]) -> dict[str, str]:
    if (folder := folder_of(package)) is None:
        return {}
    paths = sorted(path for pattern in patterns for path in folder.glob(pattern))
    return {f"{package}/{path.relative_to(folder)}": _content(path) for path in paths}


def _content(path: Path) -> str:
    state = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            state.update(chunk)
    return state.hexdigest()[:16]


def _only_writers_read(variable: str, setup: Setup) -> bool:
    if variable == "PATH" or variable.startswith(tuple(NATIVE.split())):
        return False
    folder = folder_of("torch")
    assert folder is not None
    places = (folder.joinpath(*it.split(".")[1:]) for it in WRITERS)
    paths = (
        Path(at, name) for it in places for at, _, names in os.walk(it, followlinks=True) for name in names
    )
    sources = itertools.chain(setup.sources, (path.read_bytes() for path in paths if path.suffix == ".py"))
    return any(f"{quote}{variable}{quote}".encode() in source for source in sources for quote in "'\"")
