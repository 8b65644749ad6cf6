"""Kills `capture` and `merge` at moments spread over their writing, and says what is read afterwards.

    python benches/kills.py target/release/recanon [--graphs sample/captures] [--kills 100]

The status is 1 if a kill left a folder that reads as neither the old one nor the new, or that a second run
could not finish.
"""

from __future__ import annotations

import argparse
import collections
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

# It stands in for a training script and the hook. Its line of output marks the start of the last step.
SCRIPT = 'cp graphs/full_graph_* "$RECANON_GRAPH_DIR" && echo saved\n'
CAPTURE = "capture -- sh train.py"
WRITERS_SCRATCH = [".recanon-commit", ".*.recanon-swap"]


class Scenario(NamedTuple):
    name: str
    #: Fills the working folder with the old state, and with what the command makes the new one from.
    prepare: Callable[[Path, list[Path]], None]
    command: str


def start(command: str) -> subprocess.Popen[str]:
    words = ["recanon", *command.split()]
    return subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)


def run(command: str) -> tuple[str, int]:
    process = start(command)
    return process.communicate()[0], process.returncode


def files(folder: str) -> dict[str, bytes]:
    """As a program finds them that follows links and passes hidden names by."""
    found = {}
    for above, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".")]
        paths = (Path(above, name) for name in names if not name.startswith("."))
        found.update({str(path): path.read_bytes() for path in paths if path.exists()})
    return found


def made_by(command: str) -> object:
    status, made = run(command)[1], files("made")
    shutil.rmtree("made", ignore_errors=True)
    # A source has digests of its folder's inode, which every run replaces.
    return status, {name: re.sub(rb"@[0-9a-f]{16}", b"", text) for name, text in made.items()}


def state() -> dict[str, object]:
    queries = ["check --json", "top --json -n 0", "find _ --json", "gc --dry-run --json"]
    corpus = [files("repros"), *map(run, queries), made_by("merge repros --corpus made")]
    if not Path("captures").exists():
        return {"corpus": corpus}
    readers = ["merge captures --corpus made", "partition captures -o made"]
    return {"capture": [files("captures/train"), *map(made_by, readers)], "corpus": corpus}


def link_patterns() -> None:
    """A corpus that is written through a link takes the path that it takes on NFS."""
    os.rename("repros/canonical", "patterns")
    os.symlink("../patterns", "repros/canonical")


def for_capture(_: Path, models: list[Path]) -> None:
    Path("train.py").write_text(SCRIPT)
    shutil.copytree(models[0], "graphs")
    run(CAPTURE)
    shutil.rmtree("graphs")
    shutil.copytree(models[1], "graphs")


def for_capture_in_place(graphs: Path, models: list[Path]) -> None:
    for_capture(graphs, models)
    link_patterns()
    # A capture folder with a folder in it is not exchanged either.
    Path("captures/train/notes").mkdir()


def for_merge(graphs: Path, models: list[Path]) -> None:
    run(f"partition {graphs} -o cut")
    run(" ".join(["merge", *(f"cut/{model.relative_to(graphs)}" for model in models[::2])]))
    link_patterns()


SCENARIOS = [
    Scenario("capture", for_capture, CAPTURE),
    Scenario("capture without the exchange", for_capture_in_place, CAPTURE),
    Scenario("merge without the exchange", for_merge, "merge cut"),
]


def attempt(command: str, before: Path, delay: float | None) -> tuple[float, bool]:
    """Runs it from the state in `before`. Gives the seconds of its last step, and whether it was killed."""
    # The working folder itself stays, since a capture's source tells it from a copy.
    for path in [*Path().iterdir()]:
        (shutil.rmtree if path.is_dir() else os.unlink)(path)
    shutil.copytree(before, ".", symlinks=True, dirs_exist_ok=True)
    process = start(command)
    if command == CAPTURE and process.stdout:
        process.stdout.readline()
    began = time.perf_counter()
    if delay is not None:
        time.sleep(delay)
        process.kill()
    process.communicate()
    return time.perf_counter() - began, process.returncode < 0


def measure(scenario: Scenario, graphs: Path, kills: int, before: Path) -> collections.Counter[str]:
    (work := before.with_name("work")).mkdir()
    os.chdir(work)
    scenario.prepare(graphs, sorted({path.parent for path in graphs.rglob("full_graph_*.py")}))
    old = state()
    shutil.copytree(work, before, symlinks=True)
    span = statistics.median(attempt(scenario.command, before, None)[0] for _ in range(5))
    new = state()
    if any(old[part] == new[part] for part in old):
        sys.exit(f"{scenario.name}: the command changes nothing, so there is nothing to measure")

    def side(part: str, found: object) -> str:
        return "old" if found == old[part] else "new" if found == new[part] else "MIXED"

    outcomes: collections.Counter[str] = collections.Counter()
    for kill in range(kills):
        delay = span * (kill + 0.5) / kills
        # A run that had ended already does not count.
        while not attempt(scenario.command, before, delay)[1]:
            delay *= 0.95
        outcome = ", ".join(f"{side(part, found)} {part}" for part, found in state().items())
        outcome += " (mid-write)" * any(any(Path().rglob(name)) for name in WRITERS_SCRATCH)
        run(scenario.command)
        outcomes[outcome + ", MIXED after a second run" * (state() != new)] += 1
    return outcomes


def main() -> int:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("recanon", type=Path)
    parser.add_argument("--graphs", type=Path, default=Path(__file__).parents[1] / "sample/captures")
    parser.add_argument("--kills", type=int, default=100)
    args = parser.parse_args()
    os.environ["PATH"] = f"{args.recanon.resolve().parent}{os.pathsep}{os.environ['PATH']}"
    graphs, is_mixed = args.graphs.resolve(), False
    for scenario in SCENARIOS:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["RECANON_CACHE_DIR"] = f"{scratch}/cache"
            outcomes = measure(scenario, graphs, args.kills, Path(scratch, "before"))
        print(scenario.name, *(f"{count:5} {it}" for it, count in outcomes.items()), sep="\n", flush=True)
        is_mixed |= any("MIXED" in outcome for outcome in outcomes)
    return int(is_mixed)


if __name__ == "__main__":
    sys.exit(main())
