"""The numbers by which a time is taken. `recanon_gpu::timing::METHOD` has their values and meanings."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence


@dataclasses.dataclass(frozen=True)
class Method:
    wake_cycles: int
    estimating_runs: int
    rounds: int
    gpu_round_us: float
    cpu_round_us: float
    fewest_in_round: int
    most_in_round: int
    most_moved_bytes: int
    most_in_batch: int
    lead_cycles: int
    restoring_cycles: int
    lead_factors: Sequence[int]
    flush_bytes: int
    copy_rounds: int
    copy_multiple: int
    native_trial_runs: int
    inductor_trial_runs: int
