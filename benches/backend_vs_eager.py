"""Checks the backend on the models of `model_steps.py`.

    python benches/backend_vs_eager.py [MODEL...]

The judge tries each region of a step, forward and backward, on the tensors that it really gets. A model that
trains then takes 50 steps beside eager PyTorch. `$RECANON` names the command.
The status is 1 if a region is wrong.
"""

from __future__ import annotations

import collections
import functools
import sys
from pathlib import Path
from typing import Any
from unittest import mock

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

import recanon  # noqa: E402
import torch  # noqa: E402
from model_steps import DEVICE, MODELS, Step, Training  # noqa: E402
from native_check import verdicts  # noqa: E402
from recanon._backend.region import Region  # noqa: E402
from recanon._judge.survey import copied  # noqa: E402
from recanon._native.runtime import Refused, source_of  # noqa: E402

STEPS = 50


def step_of(model: str, compiler: Any) -> Step:
    torch._dynamo.reset()
    torch.manual_seed(0)
    with mock.patch.object(torch, "compile", compiler):
        return MODELS[model]()


def judged(model: str, compiler: Any) -> collections.Counter[str]:
    found, calls, call = collections.Counter[str](), dict[Region, list[Any]](), Region.__call__

    def watched(region: Region, *arguments: Any) -> Any:
        if region not in calls:
            calls[region] = copied([it.detach() if isinstance(it, torch.Tensor) else it for it in arguments])
        return call(region, *arguments)

    with mock.patch.object(Region, "__call__", watched):
        step_of(model, compiler)()
    for region, arguments in calls.items():
        try:
            ((wrong, unjudged),) = verdicts(source_of(region.graph), arguments, DEVICE)
            found[f"wrong: {wrong}" if wrong else f"unjudged: {unjudged}" if unjudged else "right"] += 1
        except Refused as refusal:
            found[f"refused: {refusal}"] += 1
    return found


def losses(step: Training) -> torch.Tensor:
    optimizer = torch.optim.Adam(step.model.parameters(), 3e-4)
    return torch.stack([(step().detach(), optimizer.step())[0] for _ in range(STEPS)])


def main() -> None:
    ours, is_wrong = functools.partial(torch.compile, backend=recanon.backend), False
    for model in sys.argv[1:] or MODELS:
        found = judged(model, ours)
        is_wrong |= any(it.startswith("wrong") for it in found)
        print(model, dict(found), flush=True)
        made = (step_of(model, it) for it in (ours, lambda function, **_: function))
        if trained := [losses(it) for it in made if isinstance(it, Training)]:
            own, eager = trained
            apart = ((own - eager).abs().max() / (eager[0] - eager[-1])).item()
            print(
                f"  eager's loss: {eager[0]:.3f} to {eager[-1]:.3f}; ours is within {apart:.2%} of that fall"
            )
    sys.exit(is_wrong)


if __name__ == "__main__":
    main()
