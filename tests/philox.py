"""The random values of native kernels, written independently of them."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import torch

LOW = 0xFFFFFFFF


def blocks(seed: int, first: int, count: int, rounds: int = 7) -> list[Any]:
    """The four words of Philox4x32 for each of `count` counters."""
    counters: Any = np.arange(first, first + count, dtype=np.uint64)
    a, b, c, d = counters & LOW, counters >> 32, counters * 0, counters * 0
    key = seed & LOW, (seed >> 32) & LOW
    for _ in range(rounds):
        left, right = a * 0xD2511F53, c * 0xCD9E8D57
        a, b, c, d = (right >> 32) ^ b ^ key[0], right & LOW, (left >> 32) ^ d ^ key[1], left & LOW
        key = (key[0] + 0x9E3779B9) & LOW, (key[1] + 0xBB67AE85) & LOW
    return [a, b, c, d]


def integers(seed: int, first: int, count: int) -> torch.Tensor:
    """Of 63 bits."""
    low, high, _, _ = blocks(seed, first, count)
    return torch.from_numpy(((low | high << 32) >> 1).astype(np.int64))


def random(size: list[int], seed: torch.Tensor, mode: str) -> torch.Tensor:
    count = math.prod(size)
    if mode == "rand":
        values = (np.stack(blocks(int(seed), 0, -(-count // 4)), 1).ravel()[:count] >> 8) * 2.0**-24
    else:
        radius, angle = (word >> 8 for word in blocks(int(seed), 0, count)[:2])
        # Kernels hold the angle as a float32, which moves the cosine by more than its own rounding.
        angle = np.float32(2 * np.pi) * (angle * 2.0**-24).astype(np.float32)
        values = np.sqrt(-2 * np.log((radius + 1) * 2.0**-24)) * np.cos(angle.astype(np.float64))
    return torch.from_numpy(values).float().view(size).to(seed.device)


def randint(low: int, high: int, size: list[int], seed: torch.Tensor) -> torch.Tensor:
    return (low + integers(int(seed), 0, math.prod(size)) % (high - low)).view(size).to(seed.device)
