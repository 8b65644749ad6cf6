"""Has the judge try the native compiler, in guarded memory, on the first point of each pattern of a corpus.

    python benches/native_vs_eager.py CORPUS --device cuda --out results.json

`$RECANON` names the command. The status is 1 if a result is wrong or a pattern fails.
"""

from __future__ import annotations

import argparse
import collections
import json
import multiprocessing
import os
import sys
import time
from collections.abc import Iterator
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(ROOT / "python"), str(ROOT / "tests")]

import torch  # noqa: E402
from corpus_points import exported, graph_and_inputs, largest_tensor  # noqa: E402
from native_check import Verdict, verdicts  # noqa: E402
from recanon._binary import binary  # noqa: E402
from recanon._native.runtime import Refused  # noqa: E402

Result = dict[str, Any]
FAILURES = ("wrong", "error", "crash", "out of memory")
MOST_GPU_WORKERS = 10
# Some sizes cannot be lowered. A point may then be this many times too large before it is left out.
STUBBORN_EXCESS = 16


def check(name: str, flags: argparse.Namespace) -> Result:
    module = exported(binary(), flags.corpus, name, flags.max_bytes and int(flags.max_bytes / 4))
    if flags.max_bytes and 4 * largest_tensor(module) > STUBBORN_EXCESS * flags.max_bytes:
        return {"status": "too large"}
    source, inputs = graph_and_inputs(module, "cuda" if flags.device == "cuda" else "cpu")
    return summary(verdicts(source, inputs, flags.device, candidates=flags.candidates))


def summary(found: list[Verdict]) -> Result:
    for status in ("wrong", "unjudged"):
        if reasons := {getattr(it, status): None for it in found if getattr(it, status)}:
            return {"status": status, "reason": "; ".join(reasons), "programs": len(found)}
    return {"status": "right", "programs": len(found)}


def work(connection: Connection, flags: argparse.Namespace, peers: int) -> None:
    on_gpu = flags.device == "cuda"
    torch.set_num_threads(max(len(os.sched_getaffinity(0)) // peers, 1))
    while name := connection.recv():
        started = time.perf_counter()
        try:
            result = check(name, flags)
        except Refused as refusal:
            result = {"status": "refused", "reason": str(refusal)}
        except Exception as error:
            reason = f"{type(error).__name__}: {error}"
            is_memory = "out of memory" in reason.lower() or "can't allocate" in reason
            result = {"status": "out of memory" if is_memory else "error", "reason": reason}
        # After a fault, this process cannot use the GPU again.
        is_usable = not on_gpu or share_the_gpu(peers, result["status"] == "out of memory")
        connection.send(({**result, "seconds": round(time.perf_counter() - started, 3)}, is_usable))
        if not is_usable:
            return


def share_the_gpu(peers: int, is_short: bool) -> bool:
    try:
        torch.cuda.current_stream().query()
        fair_share = torch.cuda.get_device_properties().total_memory // (2 * peers)
        if is_short or torch.cuda.memory_reserved() > fair_share:
            torch.cuda.empty_cache()
    except RuntimeError:
        return False
    return True


class Busy(NamedTuple):
    process: Any
    name: str


def results(names: list[str], flags: argparse.Namespace, workers: int, deadline: float) -> Iterator[Result]:
    """As they come. Workers are forks of this process, which has imported PyTorch and not started CUDA."""
    waiting, busy = collections.deque(names), dict[Connection, Busy]()

    def assign(connection: Connection, process: Any) -> None:
        busy[connection] = Busy(process, waiting.popleft())
        connection.send(busy[connection].name)

    try:
        while (waiting or busy) and time.monotonic() < deadline:
            while waiting and len(busy) < workers:
                ours, theirs = multiprocessing.Pipe()
                process = multiprocessing.get_context("fork").Process(
                    target=work, args=(theirs, flags, workers)
                )
                process.start()
                theirs.close()
                assign(ours, process)
            ready = wait(busy, 0.2)
            for connection in [it for it in busy if it in ready]:
                process, name = busy.pop(connection)
                try:
                    result, is_usable = connection.recv()
                except (EOFError, ConnectionError):
                    process.join()
                    result, is_usable = {"status": "crash", "reason": f"status {process.exitcode}"}, False
                if is_usable and waiting:
                    assign(connection, process)
                else:
                    process.kill()
                yield {"dir": name, **result}
    finally:
        for process, _ in busy.values():
            process.kill()
        # Only now, since a process takes long to give up a GPU.
        for worker in multiprocessing.active_children():
            worker.join()


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("corpus", type=Path)
    add("--device", choices=["cuda", "cpu", "emulated"], default="cuda")
    add("--every", type=int, default=1, metavar="N", help="only every Nth pattern")
    add("--only", metavar="NAMES", help="folders or parts of their names, with commas between")
    add("--workers", type=int, metavar="N")
    add("--max-bytes", type=float, metavar="N", help="lower sizes until no tensor is larger, at 4 an element")
    add("--seconds", type=float, default=float("inf"), metavar="LIMIT")
    add("--candidates", action="store_true", help="check every launch shape of the search")
    add("--out", type=Path, metavar="FILE", help="gets one JSON object a line, as results come")
    return parser.parse_args()


def main() -> int:
    flags = parse_flags()
    started = time.monotonic()
    names = sorted(path.name for path in (flags.corpus / "canonical").iterdir())
    names = [name for name in names if any(part in name for part in (flags.only or "").split(","))]
    # By hash, so that a run that is cut short has seen every kind of pattern.
    names = sorted(names[:: flags.every], key=lambda name: name.rsplit("_", 1)[-1])
    cores = len(os.sched_getaffinity(0))
    workers = flags.workers or (min(cores, MOST_GPU_WORKERS) if flags.device == "cuda" else cores)

    statuses = dict.fromkeys(names, "not reached")
    with open(flags.out or os.devnull, "w", buffering=1) as out:
        for is_retry in (False, True):
            todo = [name for name in names if not is_retry or statuses[name] == "out of memory"]
            for result in results(todo, flags, 1 if is_retry else workers, started + flags.seconds):
                statuses[result["dir"]] = status = result["status"]
                print(json.dumps(result), file=out)
                if "reason" in result and (is_retry or status != "out of memory"):
                    print(
                        f"{result['dir']}: {status}: {' '.join(result['reason'].split())[:300]}", flush=True
                    )
    counts = collections.Counter(statuses.values())
    print(f"{len(names)} patterns in {time.monotonic() - started:.0f} s")
    print("\n".join(f"{count:6} {status}" for status, count in counts.most_common()))
    return int(any(counts[status] for status in FAILURES))


if __name__ == "__main__":
    sys.exit(main())
