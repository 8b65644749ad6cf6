"""Times `recanon trace parse` beside tritonparse, and measures the peak memory of both.

    python benches/trace_vs_tritonparse.py target/release/recanon LOG [--peer tritonparseoss]

LOG is one uncompressed raw log. recanon also parses it ten times over, with new hashes and with the same.
"""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

HASH = re.compile(rb'("hash": ?")[0-9a-f]{2}')
COPIES = 10


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    mebibytes: float


def measure(command: list[str], log: Path, out: Path) -> Cost:
    shutil.rmtree(out, ignore_errors=True)
    start = time.perf_counter()
    with tempfile.TemporaryFile() as output:
        child = subprocess.Popen([*command, str(log), "-o", str(out)], stdout=output, stderr=output)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            output.seek(0)
            sys.exit(f"{command[0]} failed:\n{output.read().decode(errors='replace')}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def row(name: str, costs: list[Cost]) -> float:
    """Prints the median times and the highest peak, and returns the median wall time."""
    seconds = statistics.median(cost.seconds for cost in costs)
    cpu_seconds = statistics.median(cost.cpu_seconds for cost in costs)
    print(f"| {name} | {seconds:.2f} | {cpu_seconds:.2f} | {max(cost.mebibytes for cost in costs):.0f} |")
    return seconds


def multiply(log: Path, target: Path, *, distinct: bool) -> None:
    with target.open("wb") as out:
        for copy in range(COPIES):
            with log.open("rb") as lines:
                out.writelines(HASH.sub(rb"\g<1>%02x" % copy, line) if distinct else line for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("recanon")
    parser.add_argument("log", type=Path)
    parser.add_argument("--peer", default="tritonparseoss")
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    ours, theirs = [args.recanon, "trace", "parse"], [args.peer, "parse"]

    print("| Run | Wall, s | CPU, s | Peak, MiB |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        out, large = Path(scratch, "out"), Path(scratch, args.log.name)
        pairs = [(measure(theirs, args.log, out), measure(ours, args.log, out)) for _ in range(args.runs)]
        ratio = row("tritonparse", [pair[0] for pair in pairs]) / row("recanon", [pair[1] for pair in pairs])
        for hashes, distinct in [("new", True), ("the same", False)]:
            multiply(args.log, large, distinct=distinct)
            row(f"recanon, {COPIES} times the log, {hashes} hashes", [measure(ours, large, out)])
    print(f"\nrecanon is {ratio:.1f} times as fast.")


if __name__ == "__main__":
    main()
