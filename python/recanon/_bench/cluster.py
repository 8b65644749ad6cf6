"""Runs batches of jobs as Ray tasks. Reads one request, and prints one line for each job.

It is run as a script, so that Ray sends `measure` to the nodes by value.
"""

from __future__ import annotations

import json
import math
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import ray

RETRIES = 3
# Each batch starts its workers anew, and a retry repeats all of it.
LARGEST_BATCH = 256
# recanon's exit status if it cannot work at all.
REFUSED = 2


def measure(request: dict[str, Any], home: str | None) -> Iterator[list[dict[str, Any]]]:
    """Yields each report as it comes, and then all of them.

    Of a retry, Ray drops as many items as were yielded before, and they may be those of other jobs.
    """
    beside_python = os.path.join(os.path.dirname(sys.executable), "recanon")
    binary = next(filter(None, map(shutil.which, [request["binary"], beside_python, "recanon"])), None)
    if binary is None:
        raise ChildProcessError("recanon is not installed on this node")
    request = {**request, "python": sys.executable}
    environment = {**os.environ, **({"HOME": home} if home else {})}
    pipe = subprocess.PIPE
    # The command ends when its standard input does, so it never outlives this process.
    with subprocess.Popen(
        [binary, "bench-batch"], stdin=pipe, stdout=pipe, stderr=pipe, env=environment
    ) as batch:
        assert batch.stdin and batch.stdout and batch.stderr
        batch.stdin.write(json.dumps(request).encode() + b"\n")
        batch.stdin.flush()
        reports = []
        for _ in request["jobs"]:
            if not (line := batch.stdout.readline()).endswith(b"\n"):
                said = batch.stderr.read().decode(errors="replace").strip().removeprefix("error: ")
                kind = ChildProcessError if batch.wait() == REFUSED else RuntimeError
                raise kind(said or "recanon was killed")
            reports.append(json.loads(line))
            yield reports[-1:]
    yield reports


def start_here(folder: str) -> None:
    """A private Ray that talks to nothing but loopback."""
    # Without this file in its home, Ray asks the cloud providers' metadata addresses where it is.
    Path(folder, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    os.environ.update(HOME=folder, RAY_USAGE_STATS_ENABLED="0")
    ray.init(address="local", include_dashboard=False, object_store_memory=100 << 20, log_to_driver=False)


def drive(request: dict[str, Any], home: str | None) -> Iterator[dict[str, Any]]:
    gpus = int(request["device"] == "cuda")
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    nodes = [node for node in nodes if node.get("CPU", 0) >= 1 and node.get("GPU", 0) >= gpus]
    if not nodes:
        raise RuntimeError(f"the Ray cluster has no node with a {'GPU' if gpus else 'CPU'}")
    # Timing on the CPU needs a whole node.
    places = [int(node["GPU"]) if gpus else 1 for node in nodes]
    cores = max(1, min(int(node["CPU"]) // count for node, count in zip(nodes, places, strict=True)))
    task = ray.remote(num_gpus=gpus, num_cpus=cores, max_retries=RETRIES, retry_exceptions=True)(measure)

    jobs = request["jobs"]
    count = min(len(jobs), max(sum(places), math.ceil(len(jobs) / LARGEST_BATCH)))
    # For each task, the jobs without a report: their positions in its batch, and among all.
    waiting: dict[Any, dict[int, int]] = {}
    for first in range(count):
        batch = {**request, "jobs": jobs[first::count], "cores": cores}
        waiting[task.remote(batch, home)] = dict(enumerate(range(first, len(jobs), count)))
    has_begun = False
    while waiting:
        (stream,), _ = ray.wait(list(waiting))
        positions = waiting[stream]
        try:
            reports, has_begun = ray.get(next(stream)), True
        except ray.exceptions.RayError as error:
            cause = getattr(error, "cause", error)
            reason = str(cause).strip().partition("\n")[0]
            # Until some node has worked, the fault is likelier in the flags than in this node.
            if isinstance(cause, ChildProcessError) and not has_begun:
                sys.exit(reason)
            failure = {"category": "crash", "reason": f"its Ray task failed: {reason}", "error": str(error)}
            reports = [{"job": job, "lost": failure} for job in positions]
        for report in reports:
            if report["job"] in positions:
                yield {**report, "job": positions.pop(report["job"])}
        if not positions:
            del waiting[stream]


def stop_with_the_scheduler() -> None:
    while os.read(0, 1):
        pass
    os.kill(os.getpid(), signal.SIGINT)


def main() -> None:
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    request = json.loads(sys.stdin.readline())
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=stop_with_the_scheduler, daemon=True).start()
    with tempfile.TemporaryDirectory() as folder:
        home = None
        try:
            if os.environ.get("RAY_ADDRESS"):
                ray.init(log_to_driver=False)
            else:
                home = str(Path.home())
                start_here(folder)
            for report in drive(request, home):
                print(json.dumps(report), file=replies)
        finally:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            ray.shutdown()


if __name__ == "__main__":
    main()
