"""Judges eager PyTorch, Inductor, native kernels and the oracles on seeded points of a corpus.

    python benches/judge_sweeps.py RECANON CORPUS --out DIR

It also times a plain sweep beside the judged one of Inductor, each with empty compiler caches. Where the
corpus cannot travel whole, `--pick DIR` copies the chosen patterns there, to serve as the corpus.
"""

from __future__ import annotations

import argparse
import collections
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SWEEPS = {
    "plain": ["--backend", "inductor"],
    **{it: ["--backend", it, "--verify"] for it in ("inductor", "eager", "native", "oracle")},
}


def chosen_points(corpus: Path, count: int, seed: int) -> list[str]:
    if (picked := corpus / "picked.txt").exists():
        return picked.read_text().split()[:count]
    points = {
        f"{shapes.parent.name}@{point['shape_hash']}"
        for shapes in corpus.glob("canonical/*/shapes.json")
        for point in json.loads(shapes.read_text())["points"]
    }
    return random.Random(seed).sample(sorted(points), count)


def pick(corpus: Path, points: list[str], folder: Path) -> None:
    for pattern in {it.partition("@")[0] for it in points}:
        shutil.copytree(corpus / "canonical" / pattern, folder / "canonical" / pattern)
    (folder / "picked.txt").write_text("\n".join(points) + "\n")


def sweep(flags: argparse.Namespace, points: list[str], name: str, out: Path) -> float:
    command = [flags.recanon, "bench", *points, "--corpus", flags.corpus, "-o", out, "--python", flags.python]
    with tempfile.TemporaryDirectory() as cache:
        folders = {f"{it}_CACHE_DIR": f"{cache}/{it}" for it in ("TORCHINDUCTOR", "TRITON", "RECANON")}
        started = time.perf_counter()
        done = subprocess.run(
            [*command, *SWEEPS[name]], env=os.environ | folders, capture_output=True, text=True
        )
        if done.returncode > 1:
            sys.exit(done.stderr)
        return time.perf_counter() - started


def report(name: str, out: Path, seconds: float) -> None:
    results = json.loads(out.read_text())
    failures = results.get("__failures__", {})
    counts = collections.Counter(it["category"] for it in failures.values())
    measured = sum(len(it) for key, it in results.items() if key.endswith(".py"))
    print(
        f"{name}: {measured} {'measured' if name == 'plain' else 'right'}, {dict(counts)}, in {seconds:.1f} s"
    )
    for key, failure in failures.items():
        pattern = Path(key.partition("::")[0]).parent.name
        print(f"  {pattern}@{failure['point']} {failure['category']}: {failure['reason'][:200]}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("recanon")
    add("corpus", type=Path)
    add("--points", type=int, default=200)
    add("--seed", type=int, default=0, help="of the choice of points")
    add("--sweeps", nargs="+", choices=SWEEPS, default=[*SWEEPS])
    add("--python", default=sys.executable)
    add("--out", type=Path, default=Path(), metavar="DIR", help="gets each sweep")
    add("--pick", type=Path, metavar="DIR")
    flags = parser.parse_args()
    points = chosen_points(flags.corpus, flags.points, flags.seed)
    if flags.pick:
        return pick(flags.corpus, points, flags.pick)
    repros = (flags.corpus / "canonical" / it.partition("@")[0] / "repro.py" for it in points)
    print(f"{len(points)} points, {sum('inductor_rand' in it.read_text() for it in repros)} of them random")
    with tempfile.TemporaryDirectory() as scratch:
        # Python's bytecode is then as warm for the first sweep as for the others.
        sweep(flags, points[:1], "plain", Path(scratch) / "first.json")
    for name in flags.sweeps:
        out = flags.out / f"{name}.json"
        report(name, out, sweep(flags, points, name, out))


if __name__ == "__main__":
    main()
