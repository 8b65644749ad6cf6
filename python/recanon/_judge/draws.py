"""The random values of Inductor's kernels and of recanon's own, from their seeds."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

LOW_WORD = 0xFFFFFFFF
# Both of Inductor's targets make a float of 31 bits with this.
BELOW_ONE = 4.6566127342e-10
DRAWS_IN_PART = {"cpu": 1 << 16, "cuda": 1 << 25}
# What native kernels are run with when they are judged.
NATIVE_SEED = 0x1234_5678_9ABC_DEF1


def philox(seed: int, counters: Tensor, rounds: int) -> list[Tensor]:
    """The four words of Philox4x32. A product that wraps keeps its bits."""
    a, b = counters & LOW_WORD, counters >> 32
    c = d = torch.zeros_like(a)
    key = seed & LOW_WORD, (seed >> 32) & LOW_WORD
    for _ in range(rounds):
        left, right = a * 0xD2511F53, c * 0xCD9E8D57
        a = (right >> 32).bitwise_xor_(b).bitwise_xor_(key[0]).bitwise_and_(LOW_WORD)
        c = (left >> 32).bitwise_xor_(d).bitwise_xor_(key[1]).bitwise_and_(LOW_WORD)
        b, d, key = right, left, (key[0] + 0x9E3779B9, key[1] + 0xBB67AE85)
    return [a, b & LOW_WORD, c, d & LOW_WORD]


def normal(radius: Tensor, angle: Tensor) -> Tensor:
    return ((-2 * radius.double().log()).sqrt() * angle.double().cos()).float()


def remainder_of(low: Tensor, high: Tensor, span: int) -> Tensor:
    """Of the unsigned number with these words."""
    half = (low >> 1 | high << 31) % span
    return ((half - span + half) % span + (low & 1)) % span


def inductors(seed: int, places: Tensor, mode: str | int) -> Tensor:
    """`mode` is `rand`, `randn`, or the length of a range of integers."""
    first, second, _, _ = philox(seed if places.is_cuda else seed & LOW_WORD, places & LOW_WORD, 10)
    if isinstance(mode, int):
        return remainder_of(first, second, mode)

    def uniform(word: Tensor) -> Tensor:
        return (word.minimum(LOW_WORD - word) if word.is_cuda else word & 0x7FFFFFFF).float() * BELOW_ONE

    if mode == "rand":
        return uniform(first)
    if places.is_cuda:
        return normal(uniform(first).clamp(min=1e-7), math.tau * uniform(second))
    return normal(1 - uniform(first), math.tau * (1 - uniform(second)).double())


def natives(seed: int, places: Tensor, mode: str | int) -> Tensor:
    if mode == "rand":
        return (torch.stack(philox(seed, places[::4] // 4, 7), 1).flatten()[: len(places)] >> 8) * 2.0**-24
    first, second, _, _ = philox(seed, places, 7)
    if isinstance(mode, int):
        wide = first >> 1 | second << 31
        return wide % mode if mode else wide
    return normal(((first >> 8) + 1) * 2.0**-24, math.tau * ((second >> 8) * 2.0**-24))


def drawn(stream: Callable[..., Tensor], size: list[int], seed: Tensor, mode: str | int) -> Tensor:
    values = seed.new_empty(size, dtype=torch.int64 if isinstance(mode, int) else torch.float32)
    start, key = 0, int(seed)
    for part in values.view(-1).split(DRAWS_IN_PART[seed.device.type]):
        part.copy_(stream(key, torch.arange(start, start + len(part), device=seed.device), mode))
        start += len(part)
    return values


class Draws:
    """Stands in for Inductor's random operators during one run. `source` is `inductor` or `native`."""

    def __init__(self, source: str) -> None:
        self.stream, self.seed_calls = inductors if source == "inductor" else natives, 0

    def operators(self) -> dict[str, Callable[..., Tensor]]:
        return {it.__name__: it for it in (self.inductor_seeds, self.inductor_random, self.inductor_randint)}

    def inductor_seeds(self, count: int, device: torch.device) -> Tensor:
        if self.stream is inductors:
            return torch.randint(-(2**63), 2**63 - 1, [count], device=device)
        self.seed_calls += 1
        return natives(NATIVE_SEED, torch.arange(count, device=device) + ((self.seed_calls - 1) << 32), 0)

    def inductor_random(self, size: list[int], seed: Tensor, mode: str, **_: Any) -> Tensor:
        return drawn(self.stream, size, seed, mode)

    def inductor_randint(self, low: int, high: int, size: list[int], seed: Tensor) -> Tensor:
        return low + drawn(self.stream, size, seed, high - low)
