"""Runs each of some exported points once under a profiler, with a spin before it.

ncu --profile-from-start off ... python benches/traffic.py FILE...
"""

from __future__ import annotations

import runpy
import sys

import torch

if __name__ == "__main__":
    for file in sys.argv[1:]:
        names = runpy.run_path(file)
        torch._dynamo.reset()
        compiled, inputs = torch.compile(names["Repro"](), dynamic=False), names["make_inputs"]()
        compiled(*inputs)
        with torch.cuda.profiler.profile():
            torch.cuda._sleep(1)
            compiled(*inputs)
            torch.cuda.synchronize()
