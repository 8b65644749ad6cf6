"""The judge's trials of a point, before, during and after its timed runs."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from .._judge.call import tensors_in
from .._judge.draws import drawn, inductors
from .._judge.poison import POISON
from .._judge.shadows import whole_storage
from .._judge.survey import bytes_of, copied, place_of
from .._judge.trials import SOURCES, Judge, Trial, Wrong, our_own_work
from .._judge.variations import VARIATIONS
from . import backends
from .replay import Replay
from .timing import Run, Timer


@functools.cache
def warm_up(device: torch.device | str) -> None:
    """A GPU loads each kernel at its first use, which would otherwise be while other workers wait for it."""

    def forward(inputs: list[Any]) -> Any:
        x = inputs[0] * inputs[0] + 1
        y = (x.float() - x.float().amax(1, keepdim=True)).exp().where(x > 2, 0.1)
        normal = (y / y.sum(1, keepdim=True) * y.var(0).add(1e-5).rsqrt()).to(x.dtype).relu()
        smooth = y.erf() + y.tanh() - y.log() + y.pow(3) + y.sigmoid() + y.sqrt().reciprocal()
        rows = torch.arange(64, device=device) // 2
        moved = torch.cat([y[rows], y.index_put([rows], y, True), y.gather(1, rows.expand(64, 64))])
        return normal, smooth, moved.sum(0), (y <= 0.5) | (rows != 1)

    drawn(inductors, [64], torch.zeros((), dtype=torch.int64, device=device), "rand")
    inputs = [torch.randn(64, 64, dtype=torch.bfloat16, device=device)]
    for variation in VARIATIONS:
        Judge(forward).trial(inputs, 0, [0], variation).check(lambda: forward(inputs))


class Judging:
    """`call` runs the candidate on `arguments`, and has not done so yet."""

    def __init__(self, job: dict[str, Any], backend: str, arguments: list[Any], call: Run) -> None:
        self.arguments, self.call, self.scalable = arguments, call, job["scalable"]
        self.is_oracle = backend == "oracle"
        with our_own_work():
            self.judge = Judge(backends.eager(job), [backend] if backend in SOURCES else SOURCES)
            self.generated: list[Any] | None = copied(arguments)
        self.trial: Trial | None = None
        self.timed: Run = call
        self.trials: list[dict[str, float]] = []
        self.shift = 0

    def begin(self, number: int, seed: int, timed: Run) -> Run:
        """Gives what is to be timed. The arguments hold new values, unless it is the first trial."""
        if self.generated is not None:
            for storage, generated in zip(
                *(bytes_of(it).values() for it in (self.arguments, self.generated)), strict=True
            ):
                storage.copy_(generated)
        self.timed, self.generated, self.trial = timed, None, None
        self.trials.append({"seed": seed, **VARIATIONS[number]._asdict()})
        self.trial = self.judge.trial(self.arguments, seed, self.scalable, VARIATIONS[number])
        if number == 0 or not isinstance(timed, Replay):
            outputs = self.trial.check(self.call)
            if number == 0 and self.is_oracle:
                self.ensure_fresh(outputs)
            del outputs
        if isinstance(timed, Replay):
            findings = self.judge.findings
            try:
                self.trial.check(self.replayed, allocates=False)
            except Wrong as fault:
                if number > 0 or not self.is_oracle or timed.looks_for_capture:
                    raise Wrong(f"in a CUDA graph, {fault}") from None
                # The graph lacks what it launches on streams that we cannot see.
                self.timed, self.judge.findings = self.call, findings
        if number == len(VARIATIONS) - 1:
            self.judge.conclude()
        return self.timed

    def own(self, outputs: Any) -> list[torch.Tensor]:
        """The outputs that lie in no input."""
        inputs = [*map(place_of, bytes_of(self.arguments).values())]
        return [it for it in tensors_in(outputs) if not any(map(place_of(it).overlaps, inputs))]

    def ensure_fresh(self, outputs: Any) -> None:
        earlier = [*map(place_of, self.own(outputs))]
        if any(place_of(it).overlaps(other) for it in self.own(self.call()) for other in earlier):
            raise Wrong("two calls give outputs in the same memory, so that the second spoils the first's")

    def replayed(self) -> Any:
        assert isinstance(self.timed, Replay)
        for output in self.own(self.timed.outputs):
            whole_storage(output, torch.uint8).fill_(POISON)
        self.timed()
        return self.timed.outputs

    def rounds(self, timer: Timer, restore: Callable[[], object] | None, restored: int) -> list[list[float]]:
        """The last run of each round has the trial's values, and its results are checked."""
        trial, timed, outputs = self.trial, self.timed, None
        assert trial is not None

        def run() -> None:
            nonlocal outputs
            outputs = timed()

        def before(is_last: bool) -> None:
            if is_last:
                return trial.restore()
            if restore is not None:
                restore()
            if self.is_oracle:
                self.shift_values(trial)

        def after() -> None:
            try:
                if isinstance(timed, Replay):
                    trial.look_at(timed.outputs, self.replayed)
                else:
                    trial.look_at(outputs, self.call)
            except Wrong as fault:
                raise Wrong(f"in a timed run, {fault}") from None

        rounds = timer.rounds(
            timed if isinstance(timed, Replay) else run, before=before, after=after, restored=restored
        )
        self.trial = None
        return rounds

    def shift_values(self, trial: Trial) -> None:
        """So that no timed run can be answered from memory."""
        self.shift += 1
        if (at := max(self.scalable, key=lambda it: self.arguments[it].numel(), default=None)) is not None:
            target, source = (whole_storage(it[at], it[at].dtype) for it in (self.arguments, trial.pristine))
            cut = self.shift % len(source)
            target[cut:], target[:cut] = source[: len(source) - cut], source[len(source) - cut :]

    def judgement(self) -> dict[str, Any]:
        judge = self.judge
        found = {
            "trials": self.trials,
            "outputs": [*map(dataclasses.asdict, judge.findings)],
            "draws": sorted(judge.draws),
            "estimated": sorted(judge.estimated),
        }
        return dict(tree_map_only(float, lambda it: it if math.isfinite(it) else str(it), found))
