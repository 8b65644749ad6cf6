"""Times a Llama on lengths that it has not met, one after the other, and then on the same again.

    python benches/new_sizes.py {recanon,inductor}

Give it empty caches, so that the kernels that a new length needs are compiled. `$RECANON` names the command.
"""

from __future__ import annotations

import argparse
import functools
import statistics

import torch
from backend_vs_inductor import BACKENDS, seconds
from model_steps import llama, tokens

LENGTHS = range(200, 400)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("backend", choices=BACKENDS)
    backend = parser.parse_args().backend
    # It takes 60 ms for each new length, under any backend.
    torch.backends.cuda.enable_cudnn_sdp(False)
    model = torch.no_grad()(torch.compile(llama().eval(), backend=BACKENDS[backend]))
    first = tokens(LENGTHS.start - 1)
    torch._dynamo.mark_dynamic(first, 1)
    print(f"{backend}: the first length takes {seconds(functools.partial(model, first)):.1f} s")
    for name in ("new", "known"):
        times = [seconds(functools.partial(model, tokens(it))) for it in LENGTHS]
        median = 1e3 * statistics.median(times)
        print(f"{name} lengths: {median:.2f} ms as the median, {sum(times):.2f} s in all")


if __name__ == "__main__":
    main()
