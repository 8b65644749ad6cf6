"""Times a sample of a corpus with the native compiler and with Inductor, and prints a table.

python benches/native_vs_inductor.py RECANON CORPUS OUT [--every 27]

Needs a GPU. Both start with empty caches. A sweep that OUT already has is used as it is.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from sweep_vs_public import results, seconds_of


def compile_seconds(recanon: Path, folder: Path) -> float:
    """Of the whole command, with no search."""
    started = time.perf_counter()
    subprocess.run([recanon, "compile", folder], stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ["recanon", "corpus", "out"]:
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    parser.add_argument("--every", type=int, default=27)
    args = parser.parse_args()
    os.environ.update(RECANON_NO_CACHE="1", RECANON_PYTHON=sys.executable)
    folders = sorted((args.corpus / "canonical").iterdir())[args.every - 1 :: args.every]

    sweeps = []
    for backend in ["native", "inductor"]:
        if not (path := args.out / f"{backend}.json").exists():
            with tempfile.TemporaryDirectory() as cache:
                seconds_of([args.recanon, "bench", *folders, "--backend", backend, "-o", path], Path(cache))
        sweeps.append(results(path))
    ours, theirs = sweeps
    both = sorted(ours.keys() & theirs.keys())
    if not (path := args.out / "compile.json").exists():
        # With every core busy, as in a sweep.
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            seconds = pool.map(lambda folder: (folder.name, compile_seconds(args.recanon, folder)), folders)
            path.write_text(json.dumps(dict(seconds)))
    alone = json.loads(path.read_text())

    def row(title: str, names: list[str]) -> str:
        ratios = [ours[it]["compiled_us"] / theirs[it]["compiled_us"] for it in names]
        spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
        ahead = sum(ratio < 1 for ratio in ratios)
        return f"| {title} | {len(names)} | {statistics.geometric_mean(ratios):.2f} | {spread} | {ahead} |"

    print("| Patterns | Count | Our time over Inductor's | Range | Ahead on |\n|---|--:|--:|--:|--:|")
    for kind in sorted({name.split("_")[0] for name in both}):
        print(row(f"`{kind}_*`", [name for name in both if name.split("_")[0] == kind]))
    draws = {it.name for it in folders if "inductor_random" in (it / "repro.py").read_text()}
    print(row("With random numbers", [name for name in both if name in draws]))
    print(row("Without", [name for name in both if name not in draws]))
    print(row("All", both))

    print(
        f"\nInductor compiles in {statistics.median(theirs[it]['compile_s'] for it in both):.2f} s (median)"
    )
    for title, own in [
        ("compile", alone),
        ("bench, with the search", {it: ours[it]["compile_s"] for it in both}),
    ]:
        times = statistics.median(theirs[it]["compile_s"] / own[it] for it in both)
        print(
            f"{title}: {statistics.median(own[it] for it in both):.2f} s, {times:.1f} times as fast (median)"
        )


if __name__ == "__main__":
    main()
