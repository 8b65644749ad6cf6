"""Times `recanon inputs` beside PyTorch and a plain memset, on the first GPU and on the CPU.

    python benches/inputs_vs_torch.py target/release/recanon [--points shapes.json] [--write page.md]

Needs only PyTorch. `cargo xtask bench` builds recanon and runs this.
"""

import argparse
import ctypes
import json
import math
import os
import platform
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch

RUNS = 5
GPU_BYTES, GPU_REPEATS = 1 << 30, 100
CPU_BYTES, CPU_REPEATS = 1 << 26, 2
BEGIN, END = "<!-- inputs:begin -->", "<!-- inputs:end -->"
DTYPES = {
    "b8": torch.bool,
    "u8": torch.uint8,
    "i8": torch.int8,
    "i16": torch.int16,
    "i32": torch.int32,
    "i64": torch.int64,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
}

Entry = list[Any]
"""One input, in the compact form of shapes.json."""


Points = list[dict[str, Any]]


@dataclass
class Timing:
    """Seconds that each side takes to make `size` bytes."""

    size: int
    ours: float
    startup: float
    torch: float

    def rates(self, digits: int) -> list[str]:
        rates = [f"{self.size / seconds / 1e9:,.{digits}f}" for seconds in (self.ours, self.torch)]
        return [*rates, f"{self.torch / self.ours:.2f}"]


def storage_length(shape: list[int], options: dict[str, Any]) -> int:
    if "st" not in options or 0 in shape:
        return math.prod(shape)
    last: int = sum((size - 1) * step for size, step in zip(shape, options["st"], strict=True))
    return last + 1


def torch_maker(entry: Entry, device: str) -> Callable[[], torch.Tensor]:
    """The one PyTorch call that makes the storage under a tensor."""
    options = entry[2] if len(entry) > 2 else {}
    length = storage_length(entry[0], options)
    dtype = DTYPES[entry[1]]
    match options.get("gen"):
        case ["perm", *_]:
            return partial(torch.randperm, length, dtype=dtype, device=device)
        case ["const", value]:
            return partial(torch.full, (length,), value, dtype=dtype, device=device)
        case ["index", low, high]:
            return partial(torch.randint, low, max(high, low + 1), (length,), dtype=dtype, device=device)
    if dtype.is_floating_point:
        return partial(torch.randn, length, dtype=dtype, device=device)
    return partial(torch.randint, 2 if dtype == torch.bool else 100, (length,), dtype=dtype, device=device)


def median_seconds(work: Callable[[], None], device: str) -> float:
    def seconds() -> float:
        start = time.perf_counter()
        work()
        if device == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter() - start

    seconds()  # Loads the kernels and fills the allocator's cache.
    return statistics.median(seconds() for _ in range(RUNS))


def memset_rate() -> float:
    """Bytes a second. PyTorch fills with a kernel of its own, so this asks the driver."""
    buffer = torch.empty(GPU_BYTES, dtype=torch.uint8, device="cuda")
    memset = ctypes.CDLL("libcuda.so.1").cuMemsetD8_v2
    memset.argtypes = [ctypes.c_uint64, ctypes.c_ubyte, ctypes.c_size_t]

    def work() -> None:
        for _ in range(GPU_REPEATS):
            if status := memset(buffer.data_ptr(), 0x5A, GPU_BYTES):
                sys.exit(f"cuMemsetD8 failed with status {status}")

    return GPU_BYTES * GPU_REPEATS / median_seconds(work, "cuda")


def compare(recanon: Path, points: Points, device: str) -> Timing:
    with tempfile.TemporaryDirectory() as folder:
        shapes = Path(folder, "shapes.json")
        shapes.write_text(json.dumps({"points": points}))
        command = [str(recanon), "inputs", str(shapes), "--device", device, "--json"]
        reports = [json.loads(subprocess.check_output(command)) for _ in range(RUNS)]
    ours, startup = (statistics.median(run[key] for run in reports) for key in ("seconds", "startup_seconds"))

    makers = [torch_maker(entry, device) for point in points for entry in storages(point)]

    def work() -> None:
        for make in makers:
            make()

    theirs = median_seconds(work, device)
    torch.cuda.empty_cache()
    return Timing(reports[0]["bytes"], ours, startup, theirs)


def storages(point: dict[str, Any]) -> Iterator[Entry]:
    """One entry for each buffer, so that PyTorch too fills an alias group only once."""
    groups: dict[int, Entry] = {}
    for entry in point["inputs"]:
        if isinstance(entry[0], list):
            group = entry[2].get("alias") if len(entry) > 2 else None
            if group is None:
                yield entry
            else:
                groups.setdefault(group, entry)
    for group, (_, dtype, options) in groups.items():
        length = point["alias_group_nbytes"][group] // DTYPES[dtype].itemsize
        yield [[length], dtype, {"gen": options.get("gen")}]


def fills(size: int, repeats: int) -> dict[str, Points]:
    def row(dtype: str, **options: Any) -> Entry:
        return [[size // DTYPES[dtype].itemsize], dtype, options]

    entries = {
        "constant f32": row("f32", gen=["const", 1]),
        **{f"normal {dtype}": row(dtype) for dtype in ("f32", "bf16", "f16")},
        **{f"uniform {dtype}": row(dtype) for dtype in ("i64", "i32", "i8")},
        "bool": row("b8"),
        f"permutation of {size >> 26} Mi i64": [[size >> 6], "i64", {"gen": ["perm"]}],
    }
    return {
        name: [{"shape_hash": f"{index:08x}", "inputs": [entry]} for index in range(repeats)]
        for name, entry in entries.items()
    }


def table_row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def table_head(*more: str) -> Iterator[str]:
    yield table_row("Inputs", "recanon, GB/s", "PyTorch, GB/s", "Times as fast", *more)
    yield "|---|" + "--:|" * (3 + len(more))


def gpu_section(recanon: Path, shapes: Path | None) -> Iterator[str]:
    ceiling = memset_rate()
    yield f"**{torch.cuda.get_device_name()}**, PyTorch {torch.__version__}: {GPU_REPEATS} tensors a run,"
    yield f"each of 1 GiB but for the permutations. A memset writes {ceiling / 1e9:,.0f} GB/s."
    yield ""
    yield from table_head("Share of memset")

    def row(name: str, timing: Timing) -> str:
        return table_row(name, *timing.rates(0), f"{timing.size / timing.ours / ceiling:.0%}")

    for name, points in fills(GPU_BYTES, GPU_REPEATS).items():
        yield row(name, compare(recanon, points, "cuda"))
    if shapes:
        points = json.loads(shapes.read_text())["points"]
        timing = compare(recanon, points, "cuda")
        yield row(f"{len(points):,} points of `{shapes.name}`", timing)
        yield ""
        yield (
            f"Those points are {timing.size / 1e9:,.1f} GB and take {timing.ours * 1e3:,.1f} ms, "
            f"{timing.ours * ceiling / timing.size:.2f} times as long as a memset of that size,"
        )
        yield f"after {timing.startup:.2f} s of start-up."


def cpu_section(recanon: Path) -> Iterator[str]:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    yield f"**{model[1] if model else platform.machine()}**, {cores} cores, PyTorch {torch.__version__}:"
    yield f"{CPU_REPEATS} tensors a run, each of {CPU_BYTES >> 20} MiB but for the permutations."
    yield ""
    yield from table_head()
    for name, points in fills(CPU_BYTES, CPU_REPEATS).items():
        yield table_row(name, *compare(recanon, points, "cpu").rates(2))


def report(recanon: Path, shapes: Path | None) -> Iterator[str]:
    if torch.cuda.is_available():
        yield from gpu_section(recanon, shapes)
        yield ""
    yield from cpu_section(recanon)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("recanon", type=Path, help="a release build")
    parser.add_argument("--points", type=Path, help="a shapes.json to time as well, on the GPU")
    parser.add_argument("--write", type=Path, metavar="PAGE", help=f"put the tables after {BEGIN} there")
    arguments = parser.parse_args()

    lines = []
    for line in report(arguments.recanon.resolve(), arguments.points):
        print(line, flush=True)
        lines.append(line)
    if not arguments.write:
        return
    if not torch.cuda.is_available():
        print(f"warning: PyTorch sees no GPU, so {arguments.write} keeps its tables", file=sys.stderr)
        return
    before, _, rest = arguments.write.read_text().partition(BEGIN)
    _, found, after = rest.partition(END)
    if not found:
        sys.exit(f"{arguments.write} lacks the lines {BEGIN} and {END}")
    arguments.write.write_text("\n".join([before + BEGIN, *lines, END + after]))


if __name__ == "__main__":
    main()
