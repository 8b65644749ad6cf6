"""Times the first and the steady step of the models of `model_steps.py` under three backends.

    python benches/backend_vs_inductor.py [MODEL...]

Each backend and model has a process of its own, and empty caches. `$RECANON` names the command.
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

import recanon
import torch
from model_steps import DEVICE, MODELS, ON_GPU, Step, profiled

BACKENDS = {"recanon": recanon.backend, "inductor": "inductor", "aot_eager": "aot_eager"}
STEPS = 30


def seconds(step: Step) -> float:
    started = time.perf_counter()
    step()
    torch.get_device_module(DEVICE).synchronize()
    return time.perf_counter() - started


def measure(model: str, backend: str) -> dict[str, float]:
    vars(torch)["compile"] = functools.partial(torch.compile, backend=BACKENDS[backend])
    step = MODELS[model]()
    figures = {"first_s": seconds(step)}
    if ON_GPU:
        torch.cuda.reset_peak_memory_stats()
    figures["steady_ms"] = 1e3 * statistics.median(seconds(step) for _ in range(STEPS))
    if ON_GPU:
        figures["peak_mb"] = torch.cuda.max_memory_allocated() / 1e6
        figures["gpu_ms"] = profiled(step)["time_us"] / 1e3
    return figures


def in_a_new_process(model: str, backend: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        caches = dict.fromkeys(["TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR", "RECANON_CACHE_DIR"], folder)
        command = [sys.executable, __file__, model, "--only", backend]
        figures: dict[str, float] = json.loads(subprocess.check_output(command, env=os.environ | caches))
    print(model, backend, *(f"{key} {value:.2f}" for key, value in figures.items()), flush=True)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("models", nargs="*", default=list(MODELS))
    parser.add_argument("--only", choices=BACKENDS, help=argparse.SUPPRESS)
    flags = parser.parse_args()
    if flags.only:
        print(json.dumps(measure(flags.models[0], flags.only)))
        return
    runs = [{it: in_a_new_process(model, it) for it in BACKENDS} for model in flags.models]
    for peer in ("inductor", "aot_eager"):
        for key in runs[0][peer]:
            ratios = [it["recanon"][key] / it[peer][key] for it in runs]
            print(f"{key} over {peer}'s: {statistics.geometric_mean(ratios):.2f}, at worst {max(ratios):.2f}")


if __name__ == "__main__":
    main()
