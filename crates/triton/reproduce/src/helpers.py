"""The functions that scripts draw on. A script gets those that it calls, without these imports."""

import ast
import gzip
import hashlib
import importlib.util
import io
import os
import sys
from pathlib import Path
from typing import Any

import torch
from repro_harness import _normal

DEVICE = "cuda"


def make_tensor(
    dtype: torch.dtype,
    shape: list[int],
    stride: list[int] | None = None,
    offset: int = 0,
    memory: torch.Tensor | None = None,
) -> torch.Tensor:
    """Zeros in this layout, or a view of the bytes of `memory`."""
    stride = stride or list(torch.empty(shape, device="meta").stride())
    span = 1 + sum((size - 1) * step for size, step in zip(shape, stride, strict=True)) if all(shape) else 0
    if memory is None:
        memory = torch.zeros((offset + span) * dtype.itemsize, dtype=torch.uint8, device=DEVICE)
    return memory.new_empty(0, dtype=dtype).set_(memory.untyped_storage(), offset, shape, stride)


def fill_with(tensor: torch.Tensor, values: Any) -> torch.Tensor:
    """Copies `values` in, once only along a dimension of stride 0."""
    once = tuple(slice(None if step else 1) for step in tensor.stride())
    values = values if torch.is_tensor(values) else torch.tensor(values, dtype=tensor.dtype)
    tensor[once].copy_(values.expand(tensor.shape)[once].to(tensor.dtype))
    return tensor


def fill_normal(tensor: torch.Tensor, **statistics: float) -> torch.Tensor:
    """Normal noise, drawn on the CPU so that every device gets the same."""
    return fill_with(tensor, _normal(statistics, tensor.numel(), tensor.dtype, "cpu").view(tensor.shape))


def masked(tensor: torch.Tensor) -> torch.Tensor:
    """With -inf towards the end of each row, as in a causal mask. Where it was is not recorded."""
    *_, rows, columns = 1, 1, *tensor.shape
    is_out = torch.ones(rows, columns, dtype=torch.bool).triu(max(1, (columns - rows + 1) // 2))
    return fill_with(tensor, tensor.masked_fill(is_out.view(tensor.shape[-2:]).to(tensor.device), -torch.inf))


def fill_saved(tensor: torch.Tensor, start: str) -> torch.Tensor:
    """The recorded values, from the file whose name, its BLAKE2b hash, begins with `start`."""
    folder = Path(__file__).resolve().parent / "saved_tensors" / start[:2]
    path = next(folder.glob(f"{start}*"), None)
    if path is None:
        sys.exit(f"{folder / start}*: this saved tensor is missing")
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    if not path.name.startswith(hashlib.blake2b(data).hexdigest()):
        sys.exit(f"{path}: the content does not have the recorded hash")
    return fill_with(tensor, torch.load(io.BytesIO(data), map_location="cpu", weights_only=True).detach())


def import_kernel(path: Path, name: str, recorded: Any) -> Any:
    """The kernel as its file has it now, without autotuning. Failing that, the recorded one."""
    if not os.path.isfile(path):
        return recorded
    try:
        for line in ast.parse(path.read_bytes()).body:
            is_call = isinstance(line, ast.Expr) and isinstance(line.value, ast.Call)
            if isinstance(line, ast.For | ast.While) or (is_call and "set_driver" not in ast.unparse(line)):
                raise RuntimeError(f"it is a program, and line {line.lineno} would run")
        root = next(folder for folder in path.parents if not (folder / "__init__.py").is_file())
        sys.path.insert(0, str(root))
        dotted = ".".join(path.relative_to(root).with_suffix("").parts)
        spec: Any = importlib.util.spec_from_file_location(dotted, path)
        module = importlib.util.module_from_spec(spec)
        sys.modules.setdefault(dotted, module)
        spec.loader.exec_module(module)
        kernel = getattr(module, name)
        while not isinstance(kernel, type(recorded)):
            kernel = kernel.fn
    except (Exception, SystemExit) as error:
        print(f"Using the recorded kernel, since importing {path} failed: {error!r}", file=sys.stderr)
        return recorded
    print(f"Using the kernel in {path}", file=sys.stderr)
    return kernel


def recorded_ttir(path: str) -> str:
    """The file that Triton compiles in place of the kernel's body."""
    if os.environ.get("TRITON_INTERPRET") == "1":
        sys.exit("Triton's interpreter cannot run TTIR")
    os.environ["TRITON_ALWAYS_COMPILE"] = "1"  # Triton's cache would not notice an edit of the file.
    return str(Path(__file__).resolve().parent / path)
