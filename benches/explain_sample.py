"""Explains seeded points at which Inductor is slow, and checks the answers.

    python benches/explain_sample.py RECANON CORPUS OUT

Needs a GPU. It sweeps `--points` of CORPUS, and explains the first 60 that take over 1.3 times a copy.
A point's largest cause is confirmed if the native kernels lack it, and are faster by half of what it is said
to cost. For some large points, Nsight Compute is asked how many of the needless bytes really move.
"""

from __future__ import annotations

import collections
import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from command_line import parser_for
from judge_sweeps import chosen_points
from native_vs_peers import swept

SAMPLE, SLOW = 60, 1.3
PROFILED, BEYOND_L2 = 6, 100e6
NSIGHT = (
    "ncu --csv --clock-control none --cache-control none --profile-from-start off --metrics dram__bytes.sum"
)
# How much of a cause a program's kernels have.
AMOUNTS: dict[str, Callable[[list[dict[str, Any]]], float]] = {
    "read_twice": lambda kernels: sum(it["reread_bytes"] for it in kernels),
    "intermediate": lambda kernels: sum(it["temporary_bytes"] for it in kernels),
    "spills": lambda kernels: sum(it["spilled_bytes"] or 0 for it in kernels),
    "launches": lambda kernels: len(kernels) - 1,
    "few_blocks": lambda kernels: 1 / (max(kernels, key=lambda it: it["time_us"])["blocks"] or 1),
}


def largest_cause(point: dict[str, Any]) -> dict[str, Any]:
    return next((it for it in point["causes"] if it["cause"] != "unknown"), {"cause": None})


def is_removed(point: dict[str, Any]) -> bool:
    amount, ours, theirs = AMOUNTS.get(largest_cause(point)["cause"]), point["native"], point["inductor"]
    return bool(amount and ours["kernels"] and amount(ours["kernels"]) <= amount(theirs["kernels"]) / 4)


def ask_nsight(points: list[dict[str, Any]], export: list[Any], out: Path) -> None:
    of_bytes = (it for it in points if largest_cause(it)["cause"] in ("read_twice", "intermediate"))
    chosen = [it for it in of_bytes if it["bytes"] > BEYOND_L2 and not is_removed(it)][:PROFILED]
    files = [out / "{dir}@{point}.py".format(**it) for it in chosen]
    for file in files:
        subprocess.run([*export, file.stem, "-o", file], check=True, capture_output=True)
    command: list[Any] = [*NSIGHT.split(), sys.executable, Path(__file__).with_name("traffic.py"), *files]
    printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False).stdout
    moved = list[float]()
    for row in csv.DictReader(it for it in printed.splitlines() if it.startswith('"')):
        if "spin_kernel" in row["Kernel Name"]:
            moved.append(0)
        else:
            moved[-1] += float(row["Metric Value"].replace(",", ""))
    for point, file, measured in zip(chosen, files, moved, strict=False):
        said = sum(AMOUNTS[it](point["inductor"]["kernels"]) for it in ("read_twice", "intermediate"))
        share = (measured - point["bytes"]) / said
        print(f"{file.stem}: Nsight Compute finds {share:.0%} of the needless bytes")


def report(answer: dict[str, Any]) -> None:
    points = [it for it in answer["points"] if it["inductor"]["time_us"]]
    sums = [sum(it["time_us"] for it in p["inductor"]["kernels"]) / p["inductor"]["time_us"] for p in points]
    print(
        f"{len(points)} explained; the kernels add up within 10% for {sum(abs(it - 1) <= 0.1 for it in sums)}"
    )
    named = [it for it in points if it["causes"] and it["causes"][0]["cause"] != "unknown"]
    some = sum(any(cause["cause"] != "unknown" for cause in it["causes"]) for it in points)
    print(f"{some} get a cause; for {len(named)} it is larger than what stays unknown")
    removed = [it for it in points if is_removed(it)]
    confirmed = [
        largest_cause(it)["cause"]
        for it in removed
        if it["inductor"]["time_us"] - it["native"]["time_us"] >= largest_cause(it)["time_us"] / 2
    ]
    print(f"native kernels lack it at {len(removed)}, which confirms {dict(collections.Counter(confirmed))}")
    for cause in answer["causes"]:
        print(json.dumps(cause))


def main() -> None:
    parser = parser_for(__doc__, "recanon", "corpus", "out")
    parser.add_argument("--points", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    flags = parser.parse_args()
    flags.out.mkdir(parents=True, exist_ok=True)
    drawn = chosen_points(flags.corpus, flags.points, flags.seed)
    times = swept(flags.recanon, flags.corpus, drawn, [], flags.out / "inductor.json")
    slow = [it for it in drawn if it in times and (times[it]["gap_default"] or 0) > SLOW][:SAMPLE]
    command = [flags.recanon, "explain", "--corpus", flags.corpus, "--python", sys.executable]
    answer = subprocess.run(
        [*command, *slow, "--json"], stdout=subprocess.PIPE, text=True, check=False
    ).stdout
    (flags.out / "explained.json").write_text(answer)
    report(json.loads(answer))
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        caches = dict.fromkeys(["TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR", "RECANON_CACHE_DIR"], folder)
        subprocess.run([*command, slow[0]], env=os.environ | caches, check=False)
    print(f"one point, with empty caches: {time.monotonic() - start:.1f} s")
    start = time.monotonic()
    subprocess.run([*command, slow[0]], stdout=subprocess.DEVNULL, check=False)
    print(f"with full ones: {time.monotonic() - start:.1f} s")
    ask_nsight(json.loads(answer)["points"], [flags.recanon, "export", "--corpus", flags.corpus], flags.out)


if __name__ == "__main__":
    main()
