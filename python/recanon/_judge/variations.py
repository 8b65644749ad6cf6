"""How the inputs of each trial differ from those that were generated."""

import math
import random
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from .labels import IGNORE_INDEX
from .shadows import whole_storage

# Only half of an input's parts grow, so that each term of a sum stands out from the others somewhere.
PARTS = 32
# Of the others. Where one term is zero a sum is exact, so that its rounding hides nothing in a whole row.
ZERO_PARTS = 6
# Of small values, so that a bias does not hide every product. The period divides no usual size.
ZERO_SHARE, PERIOD = 0.3, 61


def multiply_in_turn(vector: Tensor, factors: Tensor) -> None:
    rows, rest = divmod(len(vector), len(factors))
    vector[: len(vector) - rest].view(rows, len(factors)).mul_(factors)
    vector[len(vector) - rest :].mul_(factors[:rest])


class Variation(NamedTuple):
    """Floats are multiplied by `scale`, and cut to a multiple of `step`."""

    scale: float = 1
    step: float = 0
    halves_only: bool = False

    def __str__(self) -> str:
        if self.halves_only:
            return f"whole halves at scale {self.scale:g}"
        return f"multiples of {self.step:g}" if self.step else f"scale {self.scale:g}"

    def apply(self, floats: Sequence[Tensor], labels: Sequence[Tensor], chance: random.Random) -> None:
        if self.halves_only:
            for tensor in {it.untyped_storage(): it for it in floats if it.itemsize == 2}.values():
                whole = whole_storage(tensor, tensor.dtype).mul_(self.scale)
                whole.sub_(whole.fmod(self.step))
            return
        # The same in every input, so that it lasts through their sums.
        place = chance.randrange(8)

        def eighth(whole: Tensor) -> Tensor:
            return whole[len(whole) * place // 8 : len(whole) * (place + 1) // 8 if len(whole) > 1 else 0]

        if self.scale > 1:
            # A bias would be large in every row.
            floats = [it for it in floats if it.dim() > 1] or floats
        for tensor in {it.untyped_storage(): it for it in floats}.values():
            whole = whole_storage(tensor, tensor.dtype.to_real())
            # Their squares would leave the range of float16.
            is_narrow = torch.finfo(tensor.dtype).max < 1e5
            scale = min(max(self.scale, 2**-14), 2**6) if is_narrow else self.scale
            if scale > 1:
                negative = eighth(whole).abs().add_(1).mul_(-scale) if (eighth(whole) < 0).any() else None
                parts = [*whole.tensor_split(min(PARTS, len(whole)))]
                chance.shuffle(parts)
                torch._foreach_mul_(parts[: math.ceil(len(parts) / 2)], scale)
                if len(parts) == PARTS:
                    torch._foreach_zero_(parts[-ZERO_PARTS:])
                if negative is not None:
                    eighth(whole).copy_(negative)
            elif scale < 1:
                factors = [scale * (chance.random() > ZERO_SHARE) for _ in range(PERIOD)]
                multiply_in_turn(whole, whole.new_tensor(factors))
            if self.step:
                eighth(whole.sub_(whole.fmod(self.step))).zero_()
        for tensor in labels if self.step else []:
            eighth(whole_storage(tensor, tensor.dtype)).fill_(IGNORE_INDEX)


PLAIN = Variation()
VARIATIONS = (
    PLAIN,
    # An exponential that overflows.
    Variation(scale=2**10),
    # A missing epsilon.
    Variation(scale=2**-20),
    # A fault at ties or zeros.
    Variation(step=0.25),
    # Sums of such halves are exact, so a rounding that the graph does not have cannot hide behind theirs.
    Variation(scale=32, step=1, halves_only=True),
)
