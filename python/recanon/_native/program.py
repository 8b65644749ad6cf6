"""A compiled graph, run on tensors."""

from __future__ import annotations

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


def compile_graph(source: str, layouts: Layouts, target: Target, **options: Any) -> list[Program]:
    """One program for `source`, which defines `Repro`, or with `candidates=True` each of the search."""
    request = {"source": source, **layouts.as_request(), **target.request, **options}
    return [Program(planned, layouts, target) for planned in plan(request)]


class Program:
    def __init__(self, planned: dict[str, Any], layouts: Layouts, target: Target) -> None:
        self.layouts, self.target = layouts, target
        self.buffers: list[dict[str, Any]] = planned["buffers"]
        self.launches: list[Launch] = planned["launches"]
        self.outputs: list[dict[str, Any]] = planned["outputs"]
        self.mutated: list[int] = planned["mutated"]
        self.takes_seed = any("seed" in it for launch in self.launches for it in launch["arguments"])

    def run(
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
        device = self.target.device
        allocate = allocate or (lambda size: torch.empty(size, dtype=torch.uint8, device=device))
        fault = None
        memory: list[_Memory] = []
        for buffer in self.buffers:
            if "input" in buffer:
                memory.append((arguments[buffer["input"]], self.input_address(arguments, buffer["input"])))
            elif "bytes" in buffer:
                memory.append((fresh := allocate(buffer["bytes"]), fresh.data_ptr()))
            elif checks_indices or device.type == "cpu":
                memory.append((fault := allocate(4).zero_(), fault.data_ptr()))
            else:
                memory.append((None, 0))
        if seed is None:
            seed = int(torch.randint(2**63 - 1, (), device="cpu")) if self.takes_seed else 0

        def bits(argument: dict[str, Any]) -> int:
            ((kind, value),) = argument.items()
            return int(memory[value][1] if kind == "buffer" else seed if kind == "seed" else value)

        self.target.run(self.launches, [list(map(bits, launch["arguments"])) for launch in self.launches])
        for position in self.mutated:
            torch.autograd.graph.increment_version(arguments[position])
        if fault is not None and (code := int(fault.view(torch.int32))):
            kind, message = _FAULTS[code]
            raise kind(message)
        return [
            _view(it, memory[it["buffer"]], arguments) if "buffer" in it else it["constant"]
            for it in self.outputs
        ]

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


def _view(output: dict[str, Any], buffer: _Memory, inputs: Sequence[Any]) -> torch.Tensor:
    owner, address = buffer
    assert owner is not None
    dtype = getattr(torch, output["dtype"].removeprefix("torch."))
    shape, strides = output["shape"], output["strides"]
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
