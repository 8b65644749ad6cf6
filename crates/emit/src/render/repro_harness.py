"""Makes the inputs of this corpus's repros and runs them. Written by recanon; needs only PyTorch.

The functions and the specs that they pass are those of eellison/better-benchmark's harness, so either can
load a pattern's folder.
"""

from __future__ import annotations

import argparse
import json
import math
import re
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch

Spec = dict[str, Any]

_DTYPES = {
    "b8": "bool", "u8": "uint8", "u16": "uint16", "u32": "uint32", "u64": "uint64",
    "i8": "int8", "i16": "int16", "i32": "int32", "i64": "int64",
    "f8e4m3fn": "float8_e4m3fn", "f8e5m2": "float8_e5m2", "f8e4m3fnuz": "float8_e4m3fnuz",
    "f8e5m2fnuz": "float8_e5m2fnuz", "f8e5m3fnu": "float8_e5m3fnu", "f8e8m0fnu": "float8_e8m0fnu",
    "f16": "float16", "bf16": "bfloat16", "f32": "float32", "f64": "float64",
    "c32": "complex32", "bc32": "bcomplex32", "c64": "complex64", "c128": "complex128",
    "f4e2m1fnx2": "float4_e2m1fn_x2", "b1x8": "bits1x8", "b2x4": "bits2x4", "b4x2": "bits4x2",
    "b8x1": "bits8", "b16x1": "bits16",
}  # fmt: skip

# The types that PyTorch cannot cast to. Their generators give their bits.
_RAW = re.compile(r"torch\.(float4_.*|bits.*|u?int[1-7])")

# For each generator of shapes.json: its kind in a spec, and the names of its arguments.
_GENERATORS = {
    "randn": ("default", []),
    "index": ("index", ["low", "high"]),
    "randint": ("randint", ["low", "high"]),
    "perm": ("permutation", ["size"]),
    "offsets": ("offsets", ["high"]),
    "const": ("constant", ["value"]),
    "uniform": ("uniform", ["low", "high"]),
    "normal": ("normal", ["mean", "deviation", "min", "max"]),
}

# The kinds whose values depend on their logical position.
_ORDERED = ("permutation", "offsets", "data")


def load_shape_configs(repro_file: str | Path) -> dict[str, Spec]:
    """The points in the shapes.json beside `repro_file`, by label."""
    shapes = json.loads(Path(repro_file).with_name("shapes.json").read_text("utf-8-sig"))
    configs = {}
    for point in shapes["points"]:
        model = next(iter(point.get("models", {})), "").rsplit("/", 1)[-1]
        label = f"{model}_{point['shape_hash']}" if model else point["shape_hash"]
        configs[label] = {
            "inputs": [_spec(entry) for entry in point["inputs"]],
            "alias_group_nbytes": point.get("alias_group_nbytes", []),
        }
    return configs


def _spec(entry: list[Any]) -> Spec:
    if entry[0] == "S":
        return {"kind": "shape", "dims": entry[1]}
    if isinstance(entry[0], str):
        return {"kind": "scalar" if entry[0] == "sc" else "symint", "value": entry[1]}
    options = entry[2] if len(entry) > 2 else {}
    spec = {
        "kind": "tensor",
        "shape": entry[0],
        "dtype": _DTYPES.get(entry[1], entry[1]),
        "stride": options.get("st"),
        "device": options.get("dev", "cuda"),
        "storage_offset": options.get("off", 0),
        "alias_group": options.get("alias"),
    }
    if "data" in options:
        spec["gen"] = {"kind": "data", "values": options["data"]}
    elif "gen" in options:
        generator, real = options["gen"], options.get("real_gen")
        if real and generator == ["index", math.ceil(real[1]), math.ceil(real[2])]:
            generator = real
        kind, names = _GENERATORS[generator[0]]
        spec["gen"] = {"kind": kind, **dict(zip(names, generator[1:], strict=False))}
    return spec


def make_inputs_from_config(config: Spec, device: str | None = None) -> list[Any]:
    """The arguments of one point. What was captured on a GPU goes to `device`: by default a GPU, if any."""
    buffers: dict[int, torch.Tensor] = {}
    inputs = []
    for spec in config["inputs"]:
        if spec["kind"] != "tensor":
            inputs.append(spec["dims"] if spec["kind"] == "shape" else spec["value"])
            continue
        place = "cpu" if spec.get("device") == "cpu" else device or _default_device()
        inputs.append(_tensor(spec, place, config.get("alias_group_nbytes", []), buffers))

    views = [
        (spec.get("gen") or {"kind": "default"}, tensor)
        for spec, tensor in zip(config["inputs"], inputs, strict=True)
        if spec.get("alias_group") is not None or (spec.get("gen") or {}).get("kind") in _ORDERED
    ]
    # Where aliases overlap, the narrowest stated range is written last.
    for generator, view in sorted(views, key=lambda view: (view[0]["kind"] != "default", -_width(view[0]))):
        tensor = view.view(_carrier(view.dtype))
        # Elements that a zero stride repeats can be written only once.
        once = tuple(slice(0, 1) if step == 0 else slice(None) for step in tensor.stride())
        shape = tensor.shape if generator["kind"] == "data" else tensor[once].shape
        tensor[once].copy_(_draw(generator, shape, view.dtype, str(tensor.device)).view(tensor.dtype)[once])
    return inputs


def _carrier(dtype: torch.dtype) -> torch.dtype:
    if not _RAW.fullmatch(str(dtype)):
        return dtype
    return torch.uint8 if dtype.itemsize == 1 else torch.uint16


def _width(generator: Spec) -> float:
    if generator["kind"] in ("default", "normal"):
        return _finite(generator, "max", math.inf) - _finite(generator, "min", -math.inf)
    return 0 if generator["kind"] in _ORDERED else float(generator.get("high", 0) - generator.get("low", 0))


def _default_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def _tensor(
    spec: Spec, device: str, group_bytes: list[int], buffers: dict[int, torch.Tensor]
) -> torch.Tensor:
    """The view that `spec` describes. Ordered values, and those of an alias, are still to be written."""
    dtype = getattr(torch, spec["dtype"].removeprefix("torch."))
    shape, offset, group = spec["shape"], spec.get("storage_offset", 0), spec.get("alias_group")
    stride = spec.get("stride") or torch.empty(shape, device="meta").stride()
    generator = spec.get("gen") or {"kind": "default"}
    filler = {"kind": "constant", "value": 0} if generator["kind"] in _ORDERED else generator

    if group is None:
        span = 1 + sum((size - 1) * step for size, step in zip(shape, stride, strict=True))
        storage = _draw(filler, [offset + span if math.prod(shape) else 0], dtype, device)
    elif group in buffers:
        storage = buffers[group][: group_bytes[group] // dtype.itemsize * dtype.itemsize].view(dtype)
    else:
        storage = _draw(filler, [-(-group_bytes[group] // dtype.itemsize)], dtype, device)
        buffers[group] = storage.view(torch.uint8)
    return storage.as_strided(shape, stride, offset)


def _draw(generator: Spec, shape: Sequence[int], dtype: torch.dtype, device: str) -> torch.Tensor:
    """A contiguous tensor of values from `generator`."""
    kind, count = generator["kind"], math.prod(shape)
    if _carrier(dtype) != dtype:
        bits = {"kind": "index", "low": 0, "high": 256} if kind == "default" else generator
        return _draw(bits, shape, _carrier(dtype), device).view(dtype)
    if dtype.is_complex and dtype.itemsize == 4:
        return _draw(generator, shape, torch.complex64, device).to(dtype)
    is_real = dtype.is_floating_point or dtype.is_complex
    # PyTorch draws no 8-bit floats.
    real = dtype if is_real and dtype.itemsize > 1 else torch.float32
    if count == 0:
        values = torch.empty(0, device=device)
    elif kind == "constant":
        values = torch.tensor(generator["value"], device=device, dtype=real if is_real else None)
        values = values.to(dtype).expand(count).contiguous()
    elif kind == "data":
        values = torch.tensor(generator["values"], device=device, dtype=real if is_real else None)
    elif kind == "permutation":
        size = max(generator.get("size", count), 1)
        keys = torch.rand(-(-count // size), size, device=device, dtype=torch.float64)
        values = keys.argsort().view(-1)[:count]
    elif kind == "offsets":
        rows = _integers(0, generator["high"], count, dtype, device).view(-1, shape[-1] if shape else 1)
        values = rows.sort().values
        values[:, 0] = 0
    elif kind == "index" or (kind == "randint" and not is_real and dtype != torch.bool):
        values = _integers(generator["low"], generator["high"], count, dtype, device)
    elif kind == "uniform":
        values = _uniform(generator, count, dtype, device)
    elif kind == "normal":
        values = _normal(generator, count, dtype, device)
    elif is_real:
        values = torch.randn(count, device=device, dtype=real)
    else:
        values = torch.randint(2 if dtype == torch.bool else 100, (count,), device=device, dtype=torch.uint8)
    return values.to(dtype).view(tuple(shape))


def _finite(generator: Spec, name: str, otherwise: float) -> float:
    value = float(generator.get(name, otherwise))
    return value if math.isfinite(value) else otherwise


def _clamped(values: torch.Tensor, low: float, high: float, dtype: torch.dtype) -> torch.Tensor:
    """`values` between bounds that are moved inward to what `dtype` holds, so that rounding keeps them."""
    if dtype.is_floating_point and dtype.itemsize == 1:
        # Some of these types have no sign, and `finfo` has the wrong `eps` for one.
        codes = torch.arange(256, dtype=torch.uint8).view(dtype).float()
        held = codes[codes.isfinite()].tolist()
        first = min((value for value in held if value >= low), default=max(held))
        return values.clamp(first, max((value for value in held if value <= high), default=min(held)))
    if dtype.is_floating_point:
        info = torch.finfo(dtype)

        def upward(bound: float) -> float:
            bound = min(max(bound, info.min), info.max)
            spacing = max(2.0 ** (math.frexp(bound)[1] - 1), info.tiny) * info.eps
            return math.ceil(bound / spacing) * spacing

        return values.clamp(upward(low), -upward(-high))
    least, most = (0, 1) if dtype == torch.bool else (torch.iinfo(dtype).min, torch.iinfo(dtype).max)
    # The largest float that is still a 64-bit integer.
    most = min(most, 2**63 - 1024)
    return values.clamp(math.ceil(min(max(low, least), most)), math.floor(max(min(high, most), least)))


def _integers(low: int, high: int, count: int, dtype: torch.dtype, device: str) -> torch.Tensor:
    last = max(high - 1, low)
    if not dtype.is_complex:
        ends = torch.tensor([low, last], dtype=torch.float64 if dtype.is_floating_point else torch.int64)
        low, last = map(math.ceil, _clamped(ends, low, last, dtype).tolist())
    return torch.randint(low, last + 1, (count,), device=device)


def _uniform(generator: Spec, count: int, dtype: torch.dtype, device: str) -> torch.Tensor:
    low, high = _finite(generator, "low", 0), _finite(generator, "high", 1)
    if dtype.is_complex:
        return torch.empty(count, device=device, dtype=dtype).uniform_(low, max(high, low))
    if not dtype.is_floating_point:
        return _integers(math.ceil(low), math.ceil(high), count, dtype, device)
    values = torch.empty(count, device=device, dtype=torch.float64 if dtype.itemsize == 8 else torch.float32)
    last = max(math.nextafter(high, -math.inf), low)
    return _clamped(values.uniform_(low, max(high, low)), low, last, dtype)


def _normal(generator: Spec, count: int, dtype: torch.dtype, device: str) -> torch.Tensor:
    if dtype == torch.bool:
        return torch.rand(count, device=device) < _finite(generator, "mean", 0.5)
    is_narrow = dtype.is_floating_point and dtype.itemsize <= 4
    wide = dtype if dtype.is_complex else torch.float32 if is_narrow else torch.float64
    values = torch.randn(count, device=device, dtype=wide)
    values = values * _finite(generator, "deviation", 1) + _finite(generator, "mean", 0)
    if dtype.is_complex:
        return values
    bounds = _finite(generator, "min", -math.inf), _finite(generator, "max", math.inf)
    return _clamped(values if dtype.is_floating_point else values.round(), *bounds, dtype)


def benchmark_repro(
    repro_file: str,
    repro_cls: type[torch.nn.Module],
    make_inputs_fn: Callable[..., list[Any]] | None = None,
    args: Sequence[str] | None = None,
) -> dict[str, dict[str, float]]:
    """The command line of a repro.py: runs the chosen points, and prints their outputs and times."""
    configs = load_shape_configs(repro_file)
    parser = argparse.ArgumentParser(description="Run this pattern and print its outputs and its time.")
    parser.add_argument("--device", default=_default_device(), help="default: %(default)s")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--shape", metavar="POINT", help="a point's label or shape hash; default: the first")
    which.add_argument("--all-shapes", action="store_true", help="run every point")
    parser.add_argument("--compile", action="store_true", help="run under torch.compile, not eagerly")
    parser.add_argument("--seed", type=int, default=0)
    flags = parser.parse_args(args)

    labels = [label for label in configs if flags.shape in (None, label, label.rsplit("_", 1)[-1])]
    if not labels:
        parser.error(f"no point is called {flags.shape}; there are: {', '.join(configs)}")
    if flags.device.startswith("cuda") and not torch.cuda.is_available():
        parser.error("PyTorch sees no CUDA device; try --device cpu")
    _redirect_factories(repro_cls, flags.device)

    results = {}
    for label in labels if flags.all_shapes else labels[:1]:
        torch.manual_seed(flags.seed)
        inputs = make_inputs_from_config(configs[label], flags.device)
        outputs, microseconds = _run(repro_cls(), inputs, flags.device, flags.compile)
        results[label] = {"compiled_us" if flags.compile else "eager_us": microseconds}
        sys.stdout.write(f"{label}: {_describe(outputs)}  {microseconds:.0f} us on {flags.device}\n")
    return results


def _redirect_factories(repro_cls: type[torch.nn.Module], target: str) -> None:
    """A graph names the GPU that it was captured on, always through its module's `device`."""
    chosen, cpu = torch.device(target), torch.device("cpu")
    repro_cls.forward.__globals__["device"] = lambda type, index=None: cpu if type == "cpu" else chosen


def _run(module: Callable[..., Any], inputs: list[Any], device: str, compiled: bool) -> tuple[Any, float]:
    on_gpu = device.startswith("cuda")
    if compiled:
        # Otherwise constants that differ between points would be compiled as variables.
        torch.compiler.reset()
        module = torch.compile(module, dynamic=False)
    with torch.no_grad():
        # The first call compiles or loads kernels, so it is not timed.
        for _ in range(2 if compiled or on_gpu else 1):
            start = time.perf_counter()
            outputs = module(*inputs)
            if on_gpu:
                torch.cuda.synchronize(device)
    return outputs, (time.perf_counter() - start) * 1e6


def _describe(output: Any) -> str:
    if isinstance(output, (list, tuple)):
        return ", ".join(_describe(item) for item in output)
    if isinstance(output, torch.Tensor):
        return f"{str(output.dtype).removeprefix('torch.')}{list(output.shape)}"
    return repr(output)
