"""Sweeps a sample of the public corpus with `recanon bench` and with the public runner, then tests `compare`.

python benches/sweep_vs_public.py RECANON CHECKOUT OUT [--every 27] [--sweeps 4]

CHECKOUT is a clone of eellison/better-benchmark. Needs a GPU. Each sweep gets empty compiler caches.
"""

from __future__ import annotations

import argparse
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

# Makes the points in $SLOWED spin for so many more cycles after their kernels.
SLOWING = """
import json, os, sys, torch._inductor
def compile(*arguments, real=torch._inductor.compile):
    cycles = json.loads(os.environ["SLOWED"]).get(sys._getframe(1).f_locals["job"]["name"])
    compiled = real(*arguments)
    return (lambda *inputs: (compiled(*inputs), torch.cuda._sleep(cycles))[0]) if cycles else compiled
torch._inductor.compile = compile
"""
# What one more node of a CUDA graph costs by itself.
NODE_US = 1.5


def seconds_of(command: list[Any], cache: Path, **environment: str) -> float:
    caches = {"TORCHINDUCTOR_CACHE_DIR": str(cache), "TRITON_CACHE_DIR": str(cache / "triton")}
    started = time.perf_counter()
    subprocess.run(
        command, env={**os.environ, **caches, **environment}, stdout=subprocess.DEVNULL, check=False
    )
    return time.perf_counter() - started


def results(path: Path) -> dict[str, dict[str, Any]]:
    sweep = json.loads(path.read_text())
    return {
        Path(key).parent.name: next(iter(sweep[key].values())) for key in sweep if key.endswith("repro.py")
    }


def moved(recanon: Path, base: Path, head: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """The points that `compare` does not find the same, and its whole answer."""
    answer = json.loads(
        subprocess.run([recanon, "compare", base, head, "--json"], capture_output=True).stdout
    )
    points = {f"{it['dir']}@{it['point']}": it for it in answer["points"] if it["change"] != "same"}
    return points, answer


def report_planted(recanon: Path, base: Path, head: Path, planted: set[str]) -> None:
    points, answer = moved(recanon, base, head)
    caught = {name for name in planted & points.keys() if points[name]["change"] == "slower"}
    print(f"slowed by 10%: caught {len(caught)} of {len(planted)}; missed {sorted(planted - caught)}")
    print(f"other points flagged: {sorted(points.keys() - planted)}")
    blind = [
        it["base"]["time_us"] for it in answer["points"] if it["threshold_us"] > it["base"]["time_us"] / 10
    ]
    print("times at which 10% would not show:", *sorted(round(time) for time in blind))
    files = Path("repros/canonical").glob("*/shapes.json")
    users = {
        model
        for path in files
        for point in json.loads(path.read_text())["points"]
        if f"{path.parent.name}@{point['shape_hash']}" in planted
        for model in point["models"]
    }
    blamed = {it["model"] for it in answer["models"] if it["slower"]}
    judged = {it["model"] for it in answer["models"] if it["change"] in ("slower", "faster")}
    print(f"{len(users)} models run them; {len(blamed & users)} of those are shown a slower point")
    print(f"{len(judged & users)} of those have moved as a whole; others that have: {sorted(judged - users)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ["recanon", "checkout", "out"]:
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    parser.add_argument("--every", type=int, default=27)
    parser.add_argument("--sweeps", type=int, default=4)
    args = parser.parse_args()
    os.chdir(args.checkout)
    folders = sorted(Path("repros/canonical").iterdir())[args.every - 1 :: args.every]
    first, *others = sweeps = [args.out / f"sweep{number}.json" for number in range(args.sweeps)]
    slowed, public = args.out / "slowed.json", args.out / "public.json"
    bench = [args.recanon, "bench", *folders, "--python", sys.executable, "-o"]

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        # Otherwise the side that goes first reads PyTorch from the disk and compiles its bytecode.
        alone = [args.recanon, "bench", folders[0], "--python", sys.executable, "-o", scratch / "one.json"]
        seconds_of(alone, scratch / "one")
        ours = seconds_of([*bench, first], scratch / first.stem)
        base = results(first)
        print(f"recanon: {len(base)} of {len(folders)} points in {ours:.1f} s", flush=True)
        if not base:
            sys.exit(1)
        for other in others:
            again = seconds_of([*bench, other], scratch / other.stem)
            print(f"again: {len(results(other))} points in {again:.1f} s", flush=True)

        runner = [sys.executable, "scripts/bench_parallel.py", *folders, "--no-lock-clocks", "--no-cd"]
        runner += ["--workers-per-gpu", "8", "--output", public]
        theirs = seconds_of(runner, scratch / "public", PYTHONPATH=str(args.checkout), TMPDIR=name)
        peer = results(public)
        print(f"public runner: {len(peer)} points in {theirs:.1f} s, {theirs / ours:.2f} times as long")
        for key in ["compiled_us", "min_us"]:
            apart = [abs(base[it][key] / peer[it]["compiled_us"] - 1) for it in base if it in peer]
            print(f"our {key} differs from its time by {statistics.median(apart):.1%} (median)", flush=True)

        megahertz = json.loads(first.read_text())["_metadata"]["machines"][0]["sm_clock_mhz"]
        chosen = [(folder, it) for folder, it in base.items() if it["compiled_us"] > 10 * NODE_US][::3]
        cycles = {
            f"{at}@{it['point']}": int((it["compiled_us"] / 10 - NODE_US) * megahertz) for at, it in chosen
        }
        (scratch / "sitecustomize.py").write_text(SLOWING)
        seconds_of([*bench, slowed], scratch / first.stem, PYTHONPATH=name, SLOWED=json.dumps(cycles))
    for one, other in itertools.combinations(sweeps, 2):
        print(f"flagged between {one.stem} and {other.stem}: {sorted(moved(args.recanon, one, other)[0])}")
    report_planted(args.recanon, first, slowed, set(cycles))


if __name__ == "__main__":
    main()
