"""Sets native kernels against Inductor's C++ on seeded small points, and `@native` against NumPy.

    python benches/native_on_the_cpu.py RECANON CORPUS OUT [--points 100] [--seed 0] [--threads 1 0]

Ours are judged, and so are called from Python as Inductor's are.
0 threads are all. A sweep that OUT already has is used as it is.
"""

from __future__ import annotations

import json
import os
import random
import statistics
import subprocess
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np
from command_line import parser_for
from native_vs_peers import swept

LARGEST = "16MB"


def softmax(x: Any) -> Any:
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def layer_norm(x: Any) -> Any:
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)


def microseconds(function: Callable[[Any], Any], x: Any) -> float:
    function(x)
    return 1e6 * statistics.median(timeit.repeat(lambda: function(x), number=1, repeat=200))


def against_numpy() -> None:
    import recanon

    for shape in [(256, 768), (4096, 1024)]:
        x = np.random.default_rng(0).standard_normal(shape, np.float32)
        for function in (softmax, layer_norm):
            ours, theirs = microseconds(recanon.native(function), x), microseconds(function, x)
            print(f"{function.__name__} of {shape}: {ours:.0f} us, {ours / theirs:.2f} times NumPy's")


def main() -> None:
    parser = parser_for(__doc__, "recanon", "corpus", "out")
    parser.add_argument("--points", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int, nargs="*", default=[1, 0])
    flags = parser.parse_args()
    flags.out.mkdir(parents=True, exist_ok=True)
    os.environ["RECANON"] = str(flags.recanon)
    against_numpy()
    find = [flags.recanon, "find", "_", "--max-bytes", LARGEST, "--corpus", flags.corpus, "--json"]
    found = json.loads(subprocess.check_output(find))
    small = sorted(f"{it['dir']}@{point}" for it in found for point in it["points"])
    points = random.Random(flags.seed).sample(small, flags.points)
    for threads in (it or len(os.sched_getaffinity(0)) for it in flags.threads):
        os.environ["OMP_NUM_THREADS"] = str(threads)
        ours, theirs = (
            swept(flags.recanon, flags.corpus, points, ["--device", "cpu", "--backend", it, *more], out)
            for it, more in [("native", ["--verify"]), ("inductor", [])]
            for out in [flags.out / f"{it}-{threads}.json"]
        )
        ratios = {it: ours[it]["compiled_us"] / theirs[it]["compiled_us"] for it in ours.keys() & theirs}
        mean, behind = statistics.geometric_mean(ratios.values()), sum(it > 1.1 for it in ratios.values())
        print(
            f"{threads} threads, {len(ratios)} points: {mean:.2f} times Inductor's; {behind} over 10% behind"
        )


if __name__ == "__main__":
    main()
