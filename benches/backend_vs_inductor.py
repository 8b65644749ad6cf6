"""Times the first and the steady step of the models of `model_steps.py` under three backends.

    python benches/backend_vs_inductor.py [MODEL...]

Each backend and model has a process of its own, and empty caches. Those of one backend start together and
are timed in turns. Only Inductor's first steps are made side by side, so they are not reported.
`$RECANON` names the command.
"""

from __future__ import annotations

import argparse
import functools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import recanon
import torch
from model_steps import DEVICE, MODELS, ON_GPU, Step, among_others, profiled, raise_peak_memory, turn

BACKENDS: dict[str, Any] = {"inductor": "inductor", "recanon": recanon.backend, "aot_eager": "aot_eager"}
STEPS = 30
Figures = dict[str, float]


def seconds(step: Step) -> float:
    started = time.perf_counter()
    step()
    torch.get_device_module(DEVICE).synchronize()
    return time.perf_counter() - started


def steady(step: Step) -> Figures:
    step()
    if ON_GPU:
        torch.cuda.reset_peak_memory_stats()
    figures = {"steady_ms": 1e3 * statistics.median(seconds(step) for _ in range(STEPS))}
    if ON_GPU:
        figures["peak_mb"] = torch.cuda.max_memory_allocated() / 1e6
        figures["gpu_ms"] = statistics.median(profiled(step)["time_us"] for _ in range(3)) / 1e3
    return figures


def measure(model: str, backend: str, turns: list[str]) -> Figures:
    vars(torch)["compile"] = functools.partial(torch.compile, backend=BACKENDS[backend])
    raise_peak_memory()
    step = MODELS[model]()
    if backend == "inductor":
        with among_others(turns[0]):
            step()
    with turn(*turns):
        first = seconds(step)
        return steady(step) | ({} if backend == "inductor" else {"first_s": first})


def in_new_processes(models: list[str], backend: str) -> list[Figures]:
    def run(model: str) -> Figures:
        caches = {f"{it}_CACHE_DIR": f"{folder}/{model}" for it in ("TORCHINDUCTOR", "TRITON", "RECANON")}
        threads = {"TORCHINDUCTOR_COMPILE_THREADS": str(max(1, (os.cpu_count() or 1) // len(models)))}
        command = [sys.executable, sys.argv[0], model, "--only", backend, "--turns", folder, str(len(models))]
        done = subprocess.run(command, env=os.environ | caches | threads, stdout=subprocess.PIPE)
        if done.returncode:
            Path(folder, f"failed-{model}").touch()
            done.check_returncode()
        figures: Figures = json.loads(done.stdout)
        print(model, backend, *(f"{key} {value:.2f}" for key, value in figures.items()), flush=True)
        return figures

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(len(models)) as pool:
        return list(pool.map(run, models))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("models", nargs="*", default=list(MODELS))
    parser.add_argument("--only", choices=BACKENDS, help=argparse.SUPPRESS)
    parser.add_argument("--turns", nargs=2, help=argparse.SUPPRESS)
    flags = parser.parse_args()
    if flags.only:
        print(json.dumps(measure(flags.models[0], flags.only, flags.turns)))
        return
    # Inductor comes first, so that both others find Python's bytecode and the libraries in memory.
    runs = {it: in_new_processes(flags.models, it) for it in BACKENDS}
    ours = runs.pop("recanon")
    for peer, theirs in runs.items():
        for key in theirs[0]:
            ratios = [own[key] / other[key] for own, other in zip(ours, theirs, strict=True)]
            print(f"{key} over {peer}'s: {statistics.geometric_mean(ratios):.2f}, at worst {max(ratios):.2f}")


if __name__ == "__main__":
    main()
