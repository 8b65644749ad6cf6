"""Runs CUDA source on the CPU, and checks every access as compute-sanitizer would."""

from __future__ import annotations

import ctypes
import functools
import re
import subprocess
import tempfile
from collections.abc import Sequence
from ctypes import c_bool, c_char, c_char_p, c_uint, c_uint64, c_void_p
from pathlib import Path
from typing import Any

from recanon._native.runtime import extension

HERE = Path(__file__).resolve().parent
COMMON_FLAGS = ["-std=c++17", "-w", "-shared", "-fPIC", "-fno-exceptions", "-U_FORTIFY_SOURCE"]
KERNEL_FLAGS = [
    # Optimizing a kernel takes longer than it saves.
    "-O0",
    *("-fno-strict-aliasing", "-fwrapv", "-ffp-contract=off", "-Wl,-Bsymbolic"),
    # The checks call into cuda_emulator.cpp, so that a bad access fails one test and not the process.
    "-fsanitize=alignment,bounds,integer-divide-by-zero,kernel-address",
    "-fno-sanitize-recover=alignment,bounds,integer-divide-by-zero",
    *("--param=asan-instrumentation-with-call-threshold=0", "--param=asan-stack=0", "--param=asan-globals=0"),
    *("-nodefaultlibs", "-lm", "-lc", "-lgcc"),
]


class KernelFailure(Exception):
    """What would be a fault or a hang on a GPU."""


def _library(source: str, flags: list[str], mode: int = ctypes.RTLD_LOCAL) -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        command = ["g++", f"-I{HERE}", "-pipe", "-xc++", "-", "-o", f"{folder}/a.so", *COMMON_FLAGS, *flags]
        done = subprocess.run(command, input=source, capture_output=True, text=True)
        if done.returncode:
            raise KernelFailure(f"g++ does not take the source: {done.stderr[:2000]}")
        return ctypes.CDLL(f"{folder}/a.so", mode)


@functools.cache
def _emulate() -> Any:
    function = _library('#include "cuda_emulator.cpp"', ["-O1"], ctypes.RTLD_GLOBAL).emulate
    function.argtypes = [c_void_p, *[c_uint] * 3, c_bool, c_void_p, c_void_p, c_uint, c_void_p, c_uint]
    function.restype = c_char_p
    return function


# By source.
_kernels: dict[str, int] = {}


def load(launches: Sequence[extension.Launch]) -> None:
    """With one run of the compiler for all that are new."""
    sources = list({it.source: None for it in launches if it.source not in _kernels})
    if not sources:
        return
    units = [
        f"#define kernel kernel{at}\nnamespace {{ namespace unit{at} {{\n{source}\n}} }}\n#undef kernel\n"
        f"EXPORT_KERNEL(exported{at}, unit{at}::kernel{at})\n"
        for at, source in enumerate(sources)
    ]
    _emulate()
    library = _library('#include "cuda_emulator.h"\n' + "".join(units), KERNEL_FLAGS)
    for at, source in enumerate(sources):
        _kernels[source] = ctypes.addressof(c_char.in_dll(library, f"exported{at}"))


def run(at: int, launch: extension.Launch, words: list[int], allowed: list[tuple[int, int]]) -> None:
    """`allowed` has the start and the end of each piece of memory that it may touch."""
    source, kinds = launch.source, launch.arguments
    bound = re.search(r"__launch_bounds__\((\d+)", source)
    if bound and launch.threads > int(bound[1]):
        raise KernelFailure(f"launch {at} has more threads than its bound")
    cluster = re.search(r"__cluster_dims__\((\d+)", source)
    passed = {word for word, (_, is_address) in zip(words, kinds, strict=True) if is_address}
    ends = [end for pair in allowed if pair[0] in passed for end in pair]
    failure = _emulate()(
        _kernels[source],
        launch.blocks,
        launch.threads,
        int(cluster[1]) if cluster else 1,
        "__syncthreads" in source or "__shfl" in source or "__shared__" in source,
        (c_uint64 * len(words))(*words),
        (c_uint * len(words))(*(width for width, _ in kinds)),
        len(words),
        (c_uint64 * len(ends))(*ends),
        len(ends) // 2,
    )
    if failure:
        raise KernelFailure(f"launch {at}: {failure.decode()}")
