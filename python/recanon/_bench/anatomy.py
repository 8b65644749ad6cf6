"""A point's time kernel by kernel, with what `explain` needs to know of each."""

from __future__ import annotations

import collections
import json
import math
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from torch._inductor.codecache import PyCodeCache
from torch._inductor.runtime.cache_dir_utils import triton_cache_dir
from torch._inductor.runtime.triton_heuristics import CachingAutotuner

from .._code import text
from .._code.written import written
from . import backends, kernels, profiling
from .point import Point
from .timing import Run, Timer

RUNS = 9
Facts = dict[str, Any]


class ExplainedPoint(Point):
    def compile(self, options: dict[str, Any], specialize: bool) -> dict[str, Any]:
        with kernels.recorded() as self.launches:
            return super().compile(options, specialize)

    def time(self) -> dict[str, Any]:
        timed = super().time()
        assert self.timed is not None and self.direct is not None
        if self.timer.on_gpu:
            anatomy = _on_gpu(self.timer, self.timed, _triton_facts(self.direct))
        else:
            anatomy = _on_cpu(self.timer, self.direct, self.launches)
        to_come = collections.Counter(it["name"] for it in anatomy["kernels"])
        for kernel in (it for it in anatomy["kernels"] if it["name"] in self.launches):
            launches = self.launches[kernel["name"]]
            launch = launches[-to_come[kernel["name"]] % len(launches)]
            to_come[kernel["name"]] -= 1
            kernel |= {"nodes": launch.nodes, "accesses": launch.accesses}
        return timed | {"anatomy": anatomy}


class Rung(Point):
    """A point under other options, unless they leave its code as it is."""

    def compile(self, options: dict[str, Any], specialize: bool) -> dict[str, Any]:
        own = options | backends.inductor_options(self.job["rung"])

        def code(job: dict[str, Any], options: dict[str, Any]) -> Any:
            return written(lambda: backends.compiled_by_inductor(job, options))["text"]

        if code(self.job, own) == code(self.job | {"is_tuned": False}, options):
            raise backends.Unsupported("the code is the same")
        return super().compile(own, specialize)


def _triton_facts(run: Run) -> dict[str, Facts]:
    found = dict[str, Facts]()
    launch: Callable[..., Any] = CachingAutotuner.run

    def noting(kernel: Any, *args: Any, **kwargs: Any) -> Any:
        result = launch(kernel, *args, **kwargs)
        (launcher,), name = kernel.launchers, kernel.fn.__name__
        config, given = launcher.config, dict(zip(kernel.triton_meta["signature"], args, strict=False))
        settings = {**config.kwargs, "num_warps": config.num_warps, "num_stages": config.num_stages}
        blocks = {it[:3].lower(): size for it, size in config.kwargs.items() if it.endswith("_BLOCK")}
        ptx = Path(triton_cache_dir(0), launcher.cache_hash, f"{name}.ptx")
        found[name] = {
            "configuration": ", ".join(f"{key}={value}" for key, value in settings.items()),
            "spilled_bytes": 4 * (launcher.n_spills or 0),
            "trips": math.prod(-(-given.get(f"{it}numel", 1) // size) for it, size in blocks.items()),
            "code": kernel.fn.src,
            "ptx": ptx.read_text(encoding="utf-8") if ptx.exists() else "",
        }
        return result

    with mock.patch.object(CachingAutotuner, "run", noting):
        run()
    return found


def _traced(timer: Timer, run: Run) -> list[list[Facts]]:
    """What the GPU did in each run. Only the exported trace has the shapes of launches."""
    for _ in range(profiling.TRIES):
        with tempfile.NamedTemporaryFile("r", suffix=".json") as file:
            profiling.recording(timer, run, RUNS, of_host=False).export_chrome_trace(file.name)
            events = json.loads(Path(file.name).read_text(encoding="utf-8"))["traceEvents"]
        on_device = (it for it in events if it.get("cat") in ("kernel", "gpu_memcpy", "gpu_memset"))
        device = sorted(on_device, key=lambda it: it["ts"])
        marks = [at for at, it in enumerate(device) if profiling.GPU_MARK in it["name"]]
        runs = [device[start + 1 : end] for start, end in zip(marks[::2], marks[1::2], strict=False)]
        if len(runs) == RUNS and len({*map(len, runs)}) == 1:
            return runs
    raise RuntimeError("PyTorch's profiler lost kernels; another profiler may be attached")


def _on_gpu(timer: Timer, timed: Run, facts: dict[str, Facts]) -> Facts:
    cell = torch.zeros(1, device="cuda")
    gpu: Any = torch.cuda.get_device_properties(0)
    least, _ = timer.prepare(cell.zero_)
    launch_us = statistics.median(timer.rounds(least, 1)[0])
    least_run_us = statistics.median(it[0]["dur"] for it in _traced(timer, least))
    runs, found = _traced(timer, timed), []
    for at, event in enumerate(runs[0]):
        gaps = (it[at]["ts"] - it[at - 1]["ts"] - it[at - 1]["dur"] for it in runs)
        shape = event["args"]
        found.append(
            {
                "name": event["name"][:200],
                "run_us": statistics.median(it[at]["dur"] for it in runs),
                "wait_us": max(statistics.median(gaps) if at else launch_us - least_run_us, 0),
                "blocks": math.prod(shape["grid"]) if "grid" in shape else None,
                "threads": math.prod(shape["block"]) if "block" in shape else None,
                "registers": shape.get("registers per thread"),
                "shared_bytes": shape.get("shared memory"),
                **facts.get(event["name"], {}),
            }
        )
    limits = {
        "processors": gpu.multi_processor_count,
        "threads": gpu.max_threads_per_multi_processor,
        "registers": gpu.regs_per_multiprocessor,
        "shared_bytes": gpu.shared_memory_per_multiprocessor,
        "l2_bytes": gpu.L2_cache_size,
        "clock_mhz": gpu.clock_rate / 1e3,
        "launch_us": launch_us,
        "least_run_us": least_run_us,
    }
    return {"kernels": found, "gpu": limits}


def _on_cpu(timer: Timer, run: Run, launches: dict[str, list[kernels.Launch]]) -> Facts:
    wrappers = (it for it in PyCodeCache.modules if launches.keys() & vars(it))
    sources = (Path(str(it.__file__)).read_text(encoding="utf-8") for it in wrappers)
    codes = {it[1]: it[4].strip() for source in sources for it in text.KERNEL.finditer(source)}
    with profiling.naming_cpp_kernels(launches):
        runs = profiling.profile(timer, run, RUNS, launches)
    found = [
        {
            "name": it[0].name,
            "run_us": statistics.median(call.us for call in it),
            "code": codes.get(it[0].name, ""),
        }
        for it in zip(*runs, strict=True)
    ]
    return {"kernels": found, "gpu": None}
