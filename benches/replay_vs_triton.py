"""Compares the times of `recanon trace replay` with those of `triton.testing.do_bench`, on the first GPU.

    python benches/replay_vs_triton.py target/release/recanon TRACE.ndjson [--over 20]

Triton compiles each kernel's recorded TTIR again and launches it on PyTorch's tensors.
Needs a plain raw trace.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

import torch
import triton

Event = dict[str, Any]
OPTIONS = ("num_warps", "num_stages", "debug", "enable_fp_fusion")


def argument(descriptor: Event) -> Any:
    if descriptor["type"] != "tensor":
        return descriptor["value"]
    shape, strides, offset = descriptor["shape"], descriptor["stride"], descriptor["storage_offset"]
    length = offset + 1 + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
    mean, deviation, low, high = (float(descriptor.get(key, 0)) for key in ("mean", "std", "min", "max"))
    values = (torch.randn(length, device="cuda") * deviation + mean).clamp(low, high).nan_to_num(0, 0, 0)
    dtype = getattr(torch, descriptor["dtype"].removeprefix("torch."))
    return (
        (values if dtype.is_floating_point else values.round()).to(dtype).as_strided(shape, strides, offset)
    )


def triton_microseconds(payload: Event, launch: Event) -> float:
    metadata = payload["metadata"]
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder) / "kernel.ttir"
        source.write_text(payload["file_content"][metadata["name"] + ".ttir"])
        kernel = triton.compile(str(source), options={name: metadata[name] for name in OPTIONS})
    recorded = enumerate(launch["extracted_args"].values())
    arguments = [
        argument(value) for place, value in recorded if f"({place},)" not in metadata["src_constants"]
    ]
    run = kernel[(*launch["grid"], 1, 1)[:3]]
    return 1e3 * float(triton.testing.do_bench(lambda: run(*arguments), return_mode="median"))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("recanon", type=Path)
    parser.add_argument("trace", type=Path)
    parser.add_argument("--over", type=float, default=20, metavar="US", help="leave out quicker kernels")
    args = parser.parse_args()

    payloads, launches = {}, defaultdict(list)
    for event in map(json.loads, args.trace.read_text().splitlines()):
        if event["event_type"] == "compilation":
            payloads[event["payload"]["metadata"]["hash"]] = event["payload"]
        elif event["event_type"] == "launch":
            launches[event["name"]].append(event)
    command = [args.recanon, "trace", "replay", args.trace, "--json"]
    report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)

    errors = []
    for row in report["launches"]:
        if row["status"] == "replayed" and row["time_us"] > args.over:
            theirs = triton_microseconds(payloads[row["hash"]], launches[row["kernel"]][row["launch_id"]])
            errors.append(abs(row["time_us"] / theirs - 1))
            print(f"{row['time_us']:9.1f} us, Triton {theirs:9.1f} us: {row['kernel']:.60}")
    print(f"{report['device']['name']}: {len(errors)} kernels, at most {max(errors, default=0):.1%} apart")
    return int(max(errors, default=1) > 0.1)


if __name__ == "__main__":
    sys.exit(main())
