"""Whether results whose draws are unknown vary over seeds as eager's do."""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from .ball import widened

RUNS = 96
# So many of one side's values lie beyond all of the other's by a chance of 1e-15.
MOST_BEYOND = 42
# A figure's means over the runs must differ by so many standard errors, and by so much, to be another. A
# program that does not round its draws to a half type has slightly other odds.
ERRORS_APART, LEAST_APART = 7, 0.01
LARGEST_SCORE = 4


class Spread:
    """Of each element, over runs."""

    def __init__(self, first: Tensor) -> None:
        self.origin, self.low, self.high = first, first.clone(), first.clone()
        self.total, self.squares = torch.zeros_like(first), torch.zeros_like(first)

    def add(self, values: Tensor) -> None:
        self.low, self.high = self.low.minimum(values), self.high.maximum(values)
        self.total += values - self.origin
        self.squares += (values - self.origin).square()


def real_values(tensor: Tensor) -> Tensor:
    values = torch.view_as_real(widened(tensor).resolve_conj()) if tensor.is_complex() else tensor.double()
    return values.nan_to_num(0, 0, 0).reshape([it for it in values.shape if it != 1] or [1])


class Sample:
    """One side's runs, as scores against earlier runs of eager."""

    def __init__(self, pilot: Spread, rival: Spread, rounding: Tensor) -> None:
        shift = pilot.total / RUNS
        self.mean, self.rival, self.rounding = pilot.origin + shift, rival, rounding
        self.deviation = (pilot.squares / RUNS - shift.square()).clamp(min=0).sqrt()
        self.varies = self.deviation > 4 * rounding
        self.spread: Spread | None = None
        self.beyond = torch.zeros_like(self.mean, dtype=torch.uint8)
        self.last = torch.zeros_like(self.mean)
        self.figures: list[dict[str, Tensor]] = []

    def add(self, values: Tensor) -> None:
        self.spread = self.spread or Spread(values)
        self.spread.add(values)
        self.beyond += (values < self.rival.low - self.rounding) | (values > self.rival.high + self.rounding)
        score = (
            ((values - self.mean) / self.deviation).where(self.varies, 0).clamp(-LARGEST_SCORE, LARGEST_SCORE)
        )
        signed = score * self.mean.sign()
        figures = {
            "mean": score.mean(),
            "size": signed.mean(),
            "variance": score.square().mean(),
            "skew": signed.pow(3).mean() / LARGEST_SCORE,
            "likeness to the run before": (score * self.last).mean(),
        }
        for dim, size in enumerate(score.shape):
            figures[f"likeness to neighbours in dimension {dim}"] = (signed * signed.roll(1, dim)).mean()
            for part, rows in (
                ("row", signed.movedim(dim, -1)),
                ("slice", signed.movedim(dim, 0).reshape(size, -1)),
            ):
                largest = rows.sum(-1).abs().max() / math.sqrt(rows.shape[-1])
                figures[f"largest sum of a {part} in dimension {dim}"] = largest / LARGEST_SCORE**2
        self.figures.append(figures)
        self.last = score

    def figure(self, name: str) -> Tensor:
        return torch.stack([it[name] for it in self.figures[1:]])


def other_distribution(
    names: Sequence[str],
    ours: Callable[[], list[Tensor]],
    eagers: Callable[[], list[Tensor]],
    roundings: Sequence[Tensor],
) -> str | None:
    """Each call of `ours` and `eagers` has new seeds. `roundings` bounds an element's error in one run."""
    pilots = [Spread(real_values(it)) for it in eagers()]
    for _ in range(RUNS):
        for pilot, result in zip(pilots, eagers(), strict=True):
            pilot.add(real_values(result))

    def sampled(run: Callable[[], list[Tensor]], rivals: Sequence[Spread]) -> list[Sample]:
        samples = [Sample(*it) for it in zip(pilots, rivals, map(real_values, roundings), strict=True)]
        for _ in range(RUNS):
            for sample, result in zip(samples, run(), strict=True):
                sample.add(real_values(result))
        return samples

    candidates = sampled(ours, pilots)
    controls = sampled(eagers, [it.spread for it in candidates if it.spread])
    for name, candidate, control in zip(names, candidates, controls, strict=True):
        if count := int((candidate.beyond.maximum(control.beyond) >= MOST_BEYOND).sum()):
            return f"over {RUNS} seeds, {count} elements of {name} have another range than eager's"
        for figure in candidate.figures[0]:
            a, b = candidate.figure(figure), control.figure(figure)
            standard_error = float(((a.var() + b.var()) / len(a)).sqrt())
            if abs(float(a.mean() - b.mean())) > ERRORS_APART * standard_error + LEAST_APART:
                return f"over {RUNS} seeds, {name} differs from eager's in its {figure}"
    return None
