"""What `ab` asks of a point that has run, besides its times."""

from __future__ import annotations

import gc
import itertools
import os
import random
from typing import Any

import torch

from .._judge.call import tensors_in
from .._judge.trials import Unjudged, Wrong
from .._judge.variations import VARIATIONS
from .judging import Judging
from .point import Point

WORDS = {1: torch.uint8, 2: torch.int16}
CHUNK = 1 << 22


def peak_bytes(point: Point) -> int:
    """The most memory that one call holds at a time, without its inputs."""
    assert point.direct is not None
    if point.timer.on_gpu:
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        point.direct()
        point.timer.wait()
        return torch.cuda.max_memory_allocated() - before
    # It would log that it finds no GPU.
    os.environ.setdefault("KINETO_LOG_LEVEL", "5")
    with torch.autograd.profiler.profile(profile_memory=True, use_kineto=True) as profile:
        point.direct()
    results: Any = profile.kineto_results
    events = sorted((it for it in results.events() if it.name() == "[memory]"), key=lambda it: it.start_ns())
    return max(itertools.accumulate((it.nbytes() for it in events), initial=0))


def bits(point: Point, trial: int, seed: int) -> str:
    """Equal on two sides if their results are, and the inputs that they change, bit for bit."""
    assert point.direct is not None
    arguments, job = point.arguments, point.job
    VARIATIONS[trial].apply([arguments[at] for at in job["scalable"]], [], random.Random(seed))
    torch.manual_seed(seed)
    results = [*tensors_in(point.direct()), *(it for it in arguments if isinstance(it, torch.Tensor))]
    return repr([(it.dtype, it.shape, it.stride(), _checksum(it)) for it in results])


def _checksum(tensor: torch.Tensor) -> int:
    """Each word is weighted by an odd number of its own, so a change is missed once in 2**32 at most."""
    order = sorted(range(tensor.dim()), key=tensor.stride, reverse=True)
    distinct = tensor.permute(order)[tuple(slice(None if tensor.stride(at) else 1) for at in order)]
    words = distinct.contiguous().view(-1).view(WORDS.get(tensor.itemsize, torch.int32))
    chance = torch.Generator(tensor.device).manual_seed(0)
    weights = torch.empty(min(len(words), CHUNK), dtype=torch.int64, device=tensor.device)
    weights.random_(-(2**63), None, generator=chance).bitwise_or_(1)
    sums = torch.stack([(it * weights[: len(it)]).sum() for it in words.split(CHUNK)])
    return hash(tuple(sums.tolist()))


def fault(point: Point, trial: int, seed: int) -> dict[str, str] | None:
    """One of the judge's trials. The point can still be timed after it."""
    assert point.direct is not None
    found = None
    try:
        if trial == 0:
            point.judging = Judging(point.job, point.backend, point.arguments, point.direct)
        point.judge(trial, seed)
    except (Wrong, Unjudged) as error:
        found = {"category": error.category, "reason": str(error).partition("\n")[0], "error": ""}
    if found or trial == len(VARIATIONS) - 1:
        point.judging = None
        if found:
            gc.collect()
        point.timer.release()
    return found
