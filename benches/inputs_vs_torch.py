"""Times `recanon inputs` beside PyTorch on one device, and checks the values that it saves.

    python benches/inputs_vs_torch.py target/release/recanon [--device cpu] [--points shapes.json]

Both sides make the same storage back to back and wait once, at the end. Neither is charged for start-up or
for allocating GPU memory; on the CPU both pay for touching new pages. Each figure is the median of several
runs. Needs torch and safetensors.
"""

import argparse
import json
import math
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file

RUNS = 5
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


@dataclass
class Recanon:
    binary: Path
    device: str
    folder: Path

    def run(self, points: list[dict[str, Any]], *flags: str) -> dict[str, Any]:
        shapes = self.folder / "shapes.json"
        shapes.write_text(json.dumps({"points": points}))
        command = [str(self.binary), "inputs", str(shapes), "--device", self.device, "--json", *flags]
        report: dict[str, Any] = json.loads(subprocess.check_output(command))
        return report


def point(index: int, *entries: Entry) -> dict[str, Any]:
    return {"shape_hash": f"{index:08x}", "inputs": entries}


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


def torch_rate(points: list[dict[str, Any]], device: str) -> float:
    entries = [entry for point in points for entry in point["inputs"] if isinstance(entry[0], list)]
    makers = [torch_maker(entry, device) for entry in entries]

    def rate() -> float:
        start = time.perf_counter()
        size = sum(make().nbytes for make in makers)
        if device == "cuda":
            torch.cuda.synchronize()
        return size / (time.perf_counter() - start) / 1e9

    rate()  # Loads the kernels and fills the allocator's cache.
    return statistics.median(rate() for _ in range(RUNS))


def compare(name: str, points: list[dict[str, Any]], recanon: Recanon) -> None:
    reports = [recanon.run(points) for _ in range(RUNS)]
    ours, seconds, startup = (
        statistics.median(report[key] for report in reports)
        for key in ("gb_per_second", "seconds", "startup_seconds")
    )
    theirs = torch_rate(points, recanon.device)
    cells = f"{ours:,.1f} | {theirs:,.1f} | {ours / theirs:.2f} | {seconds * 1e3:,.1f} | {startup * 1e3:,.0f}"
    print(f"| {name} | {cells} |", flush=True)


def check_values(recanon: Recanon) -> None:
    count = 1 << 24
    names = ["f32", "bf16", "i64", "b8"]
    saved = recanon.folder / "values.safetensors"
    recanon.run([point(0, *([[count], name] for name in names))], "--out", str(saved))
    tensors = load_file(saved)
    expected = [(0, 1, -7, 7), (0, 1, -7, 7), (49.5, math.sqrt(9999 / 12), 0, 99), (0.5, 0.5, 0, 1)]
    for position, (mean, deviation, least, greatest) in enumerate(expected):
        values = tensors[f"arg{position}"].double()
        found = f"mean {values.mean():.5f}, deviation {values.std():.5f}"
        print(f"{names[position]}: {found}, from {values.min():.3f} to {values.max():.3f}")
        error = max(abs(values.mean().item() - mean), abs(values.std().item() - deviation))
        if not (
            error < 5 * deviation / math.sqrt(count) and least <= values.min() <= values.max() <= greatest
        ):
            raise SystemExit(f"the {names[position]} values are wrong")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("recanon", type=Path, help="a release build")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--points", type=Path, help="a shapes.json to time as well")
    arguments = parser.parse_args()
    on_gpu = arguments.device == "cuda"
    size, repeats = (1 << 30, 20) if on_gpu else (1 << 26, 8)

    def row(name: str, **options: Any) -> Entry:
        return [[size // DTYPES[name].itemsize], name, options]

    fills = {
        "constant f32": row("f32", gen=["const", 1]),
        "normal f32": row("f32"),
        "normal bf16": row("bf16"),
        "uniform i64": row("i64"),
        "uniform i8": row("i8"),
        "bool": row("b8"),
        "permutation i64": [[size // 64], "i64", {"gen": ["perm"]}],
    }
    with tempfile.TemporaryDirectory() as folder:
        recanon = Recanon(arguments.recanon.resolve(), arguments.device, Path(folder))
        print(torch.cuda.get_device_name() if on_gpu else "CPU", "with PyTorch", torch.__version__)
        check_values(recanon)
        print(
            "\n| Inputs | recanon GB/s | PyTorch GB/s | Ratio | recanon ms | Start-up ms |\n"
            + "|---" * 6
            + "|"
        )
        for name, entry in fills.items():
            compare(name, [point(index, entry) for index in range(repeats)], recanon)
        compare("normal f32, one tensor", [point(0, row("f32"))], recanon)
        if arguments.points:
            compare(arguments.points.name, json.loads(arguments.points.read_text())["points"], recanon)


if __name__ == "__main__":
    main()
