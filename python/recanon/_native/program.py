"""A compiled graph, run on tensors."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Sequence
from typing import Any

import torch

from .layout import ALIGNMENT, Layouts, TensorLayout, span
from .planner import plan
from .targets import Launch, Target

# A tensor that keeps a buffer alive, and the buffer's address.
_Memory = tuple[torch.Tensor | None, int]
# What eager raises, by the code that a kernel leaves.
_FAULTS = {
    1: (IndexError, "an index is out of range"),
    2: (RuntimeError, "ZeroDivisionError: an integer is divided by zero"),
}


def source_of(graph: torch.fx.Graph) -> str:
    """In the form of a capture, which is what the compiler reads."""
    forward = textwrap.indent(graph.python_code("self").src.strip(), "    ")
    return f"class Repro(torch.nn.Module):\n{forward}\n"


def request_for(source: str, layouts: Layouts, target: Target) -> dict[str, Any]:
    return {"source": source, **layouts.as_request(), **target.request}


def compile_graph(source: str, layouts: Layouts, target: Target, **options: Any) -> list[Program]:
    """One program for `source`, which defines `Repro`, or with `candidates=True` each of the search."""
    return [Program(it, layouts, target) for it in plan(request_for(source, layouts, target) | options)]


class Program:
    def __init__(self, planned: dict[str, Any], layouts: Layouts, target: Target) -> None:
        self.layouts, self.target = layouts, target
        self.buffers: list[dict[str, Any]] = planned["buffers"]
        self.launches: list[Launch] = planned["launches"]
        self.outputs: list[dict[str, Any]] = planned["outputs"]
        self.mutated: list[int] = planned["mutated"]
        slots = [[*enumerate(launch["arguments"])] for launch in self.launches]
        self.takes_seed = any("seed" in it for each in slots for _, it in each)
        # For each launch: its arguments' bits, and the places that a buffer fills or, as -1, the seed.
        self.words = [[int(it.get("bits32", it.get("bits64", 0))) for _, it in each] for each in slots]
        self.holes = [
            [(at, it.get("buffer", -1)) for at, it in each if {"buffer", "seed"} & it.keys()]
            for each in slots
        ]
        # By buffer, the output that is all of it.
        self.whole = {it["buffer"]: it for it in self.outputs if "buffer" in it and self._is_whole(it)}
        self.forms = {at: (it["shape"], it["strides"], _dtype(it)) for at, it in self.whole.items()}

    def _is_whole(self, output: dict[str, Any]) -> bool:
        size = span(output["shape"], output["strides"]) * _dtype(output).itemsize
        return bool(output["offset"] == 0 and self.buffers[output["buffer"]].get("bytes") == size)

    def run(self, arguments: Sequence[Any], **options: Any) -> list[Any]:
        """As `launch`, for arguments that may not lie as the program was compiled for."""
        for buffer in (it for it in self.buffers if "input" in it):
            self.input_address(arguments, buffer["input"])
        return self.launch(arguments, **options)

    def launch(
        self,
        arguments: Sequence[Any],
        *,
        seed: int | None = None,
        checks_indices: bool = False,
        allocate: Callable[[int], torch.Tensor] | None = None,
    ) -> list[Any]:
        """The outputs for `arguments`, which are laid out as compiled for and lie on the target's device.

        An index out of range raises `IndexError` on the CPU. On a GPU it ends the CUDA context, as in
        PyTorch, unless `checks_indices` is set, which waits for the kernels.
        """
        device, fault = self.target.device, None
        owners: list[Any] = []
        addresses = []
        for at, buffer in enumerate(self.buffers):
            before = 0
            if "input" in buffer:
                owner, layout = arguments[buffer["input"]], self.layouts.arguments[buffer["input"]]
                before = layout.offset * owner.itemsize
            elif "bytes" not in buffer:
                owner = None
                if checks_indices or device.type == "cpu":
                    owner = fault = (
                        allocate(4).zero_() if allocate else torch.zeros(4, dtype=torch.uint8, device=device)
                    )
            elif allocate:
                owner = allocate(buffer["bytes"])
            elif form := self.forms.get(at):
                owner = torch.empty_strided(form[0], form[1], dtype=form[2], device=device)
            else:
                owner = torch.empty(buffer["bytes"], dtype=torch.uint8, device=device)
            owners.append(owner)
            addresses.append(0 if owner is None else owner.data_ptr() - before)
        if seed is None:
            seed = int(torch.randint(2**63 - 1, (), device="cpu")) if self.takes_seed else 0
        addresses.append(seed)

        words = [it.copy() for it in self.words]
        for filled, holes in zip(words, self.holes, strict=True):
            for at, buffer_at in holes:
                filled[at] = addresses[buffer_at]
        self.target.run(self.launches, words)
        for position in self.mutated:
            torch.autograd.graph.increment_version(arguments[position])
        if fault is not None and (code := int(fault.view(torch.int32))):
            kind, message = _FAULTS[code]
            raise kind(message)

        def result(output: dict[str, Any]) -> Any:
            if (at := output.get("buffer")) is None:
                return output["constant"]
            is_made = not allocate and self.whole.get(at) is output
            return owners[at] if is_made else _view(output, (owners[at], addresses[at]), arguments)

        return [*map(result, self.outputs)]

    def input_address(self, arguments: Sequence[Any], position: int) -> int:
        tensor, layout = arguments[position], self.layouts.arguments[position]
        assert isinstance(tensor, torch.Tensor) and isinstance(layout, TensorLayout)
        if tensor.numel() == 0:
            return 0
        address = tensor.data_ptr() - layout.offset * tensor.itemsize
        found = (tensor.device, tensor.dtype, tensor.shape, tensor.stride(), address % ALIGNMENT)
        if found != (self.target.device, layout.dtype, layout.shape, layout.strides, 0):
            raise ValueError(f"argument {position} does not lie as the program was compiled for")
        return address


def _dtype(output: dict[str, Any]) -> torch.dtype:
    dtype: torch.dtype = getattr(torch, output["dtype"].removeprefix("torch."))
    return dtype


def _view(output: dict[str, Any], buffer: _Memory, inputs: Sequence[Any]) -> torch.Tensor:
    owner, address = buffer
    assert owner is not None
    dtype, shape, strides = _dtype(output), output["shape"], output["strides"]
    if 0 in shape:
        return torch.empty_strided(shape, strides, dtype=dtype, device=owner.device)
    first, size = address + output["offset"] * dtype.itemsize, span(shape, strides) * dtype.itemsize
    # Inputs that overlap may have storages of their own, and the owner's need not hold all of the view.
    for storage in (it.untyped_storage() for it in (owner, *inputs) if isinstance(it, torch.Tensor)):
        start = first - storage.data_ptr()
        if 0 <= start <= storage.nbytes() - size:
            view = torch.empty(0, dtype=dtype, device=owner.device)
            return view.set_(storage, start // dtype.itemsize, shape, strides)
    raise ValueError("an output lies outside its buffer")
