"""The time of a whole graph and of each call in it, from PyTorch's profiler.

On a GPU it is the time for which kernels run, without the gaps in which the device waits for the host.
"""

from __future__ import annotations

import bisect
import contextlib
import os
from collections.abc import Callable, Container, Iterable
from typing import Any, NamedTuple
from unittest import mock

import torch
from torch._C._autograd import DeviceType

from .timing import Run, Timer

# What stands before and after each run: on a GPU the kernel of `_sleep`, and on the CPU a range.
GPU_MARK, CPU_MARK = "spin_kernel", "recanon run"
# The profiler can lose events.
TRIES = 3


class Call(NamedTuple):
    name: str
    us: float


def span(name: str) -> Any:
    return torch._C._profiler._RecordFunctionFast(name)


def named(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*args: Any) -> Any:
        with span(name):
            return function(*args)

    return call


def profile(timer: Timer, run: Run, runs: int, kernels: Container[str] | None = None) -> list[list[Call]]:
    """The calls of each run. Given the generated `kernels`, a library's own go by their operators."""
    for _ in range(TRIES):
        events = recording(timer, run, runs, kernels is not None).kineto_results.events()
        events.sort(key=lambda it: (it.start_ns(), -it.duration_ns()))
        host = _outermost(events, kernels or ())
        found = _on_gpu(events, host, kernels or ()) if timer.on_gpu else _on_cpu(events, host)
        if len(found) == runs and len({*map(len, found)}) == 1:
            break
    if not found:
        raise RuntimeError("PyTorch's profiler saw no kernel; another profiler may be attached")
    return [it for it in found if len(it) == max(map(len, found))]


def naming_cpp_kernels(names: Iterable[str]) -> contextlib.ExitStack:
    """Unlike Triton's, they do not tell the profiler of themselves."""
    stack = contextlib.ExitStack()
    for name in (it for it in names if it.startswith("cpp_")):
        from torch._inductor.codecache import PyCodeCache

        for module in (it for it in PyCodeCache.modules if name in vars(it)):
            stack.enter_context(mock.patch.object(module, name, named(name, vars(module)[name])))
    return stack


def recording(timer: Timer, run: Run, runs: int, of_host: bool) -> Any:
    os.environ.setdefault("KINETO_LOG_LEVEL", "5")
    device = "cuda" if timer.on_gpu else None
    with torch.autograd.profiler.profile(use_device=device, use_cpu=of_host, use_kineto=True) as profiler:
        for _ in range(runs):
            if timer.on_gpu:
                timer.empty_l2()
                torch.cuda._sleep(1)
                run()
                torch.cuda._sleep(1)
            else:
                named(CPU_MARK, run)()
        timer.wait()
    return profiler


def _outermost(events: list[Any], kernels: Container[str]) -> list[tuple[Any, Any]]:
    """Each call of an operator or a kernel on the host, with the outermost one that it is part of."""
    pairs, outer = [], None
    for event in events:
        if event.device_type() == DeviceType.CPU and ("::" in event.name() or event.name() in kernels):
            if outer is None or event.start_ns() >= outer.start_ns() + outer.duration_ns():
                outer = event
            pairs.append((event, outer))
    return pairs


def _on_cpu(events: list[Any], host: list[tuple[Any, Any]]) -> list[list[Call]]:
    starts = [it.start_ns() for it in events if it.name() == CPU_MARK]
    runs: list[list[Call]] = [[] for _ in starts]
    for event in (event for event, outer in host if event is outer):
        runs[bisect.bisect(starts, event.start_ns()) - 1].append(
            Call(event.name(), event.duration_ns() / 1e3)
        )
    return runs


def _on_gpu(events: list[Any], host: list[tuple[Any, Any]], kernels: Container[str]) -> list[list[Call]]:
    owners = {event.correlation_id(): outer for event, outer in host}
    device = [it for it in events if it.device_type() == DeviceType.CUDA and not it.is_user_annotation()]
    marks = [at for at, it in enumerate(device) if GPU_MARK in it.name()]
    runs = []
    for start, end in zip(marks[::2], marks[1::2], strict=False) if len(marks) % 2 == 0 else []:
        calls: list[Call] = []
        before, busy_until = None, 0
        for event in device[start + 1 : end]:
            owner = None if event.name() in kernels else owners.get(event.linked_correlation_id())
            earlier_us = calls.pop().us if owner is not None and owner is before else 0
            # A kernel that is started early only waits until the last has ended.
            begin = max(event.start_ns(), busy_until)
            busy_until = max(event.start_ns() + event.duration_ns(), busy_until)
            calls.append(Call((owner or event).name(), earlier_us + (busy_until - begin) / 1e3))
            before = owner
        runs.append(calls)
    return runs
