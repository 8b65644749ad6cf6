"""How the floats of each trial differ from those that were generated."""

import math
import random
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from .shadows import whole_storage

# Only half of an input's parts grow, so that each term of a sum stands out from the others somewhere.
PARTS = 32


class Variation(NamedTuple):
    """Floats are multiplied by `scale`, or cut to a multiple of `step`."""

    scale: float = 1
    step: float = 0

    def __str__(self) -> str:
        return f"multiples of {self.step:g}" if self.step else f"scale {self.scale:g}"

    def apply(self, tensors: Sequence[Tensor], chance: random.Random) -> None:
        if self.scale > 1:
            # A bias would be large in every row.
            tensors = [it for it in tensors if it.dim() > 1] or tensors
        for tensor in {it.untyped_storage(): it for it in tensors}.values():
            parts = [whole := whole_storage(tensor, tensor.dtype.to_real())]
            if self.step:
                whole -= whole.fmod(self.step)
            if self.scale > 1:
                parts = [*whole.tensor_split(min(PARTS, len(whole)))]
                parts = chance.sample(parts, math.ceil(len(parts) / 2))
            if self.scale != 1:
                # Their squares would leave the range of float16.
                is_narrow = torch.finfo(tensor.dtype).max < 1e5
                torch._foreach_mul_(parts, min(max(self.scale, 2**-14), 2**6) if is_narrow else self.scale)


PLAIN = Variation()
# They show most faults, an exponential that overflows, a missing epsilon, and a fault at ties or zeros.
VARIATIONS = (PLAIN, Variation(scale=2**10), Variation(scale=2**-20), Variation(step=0.25))
