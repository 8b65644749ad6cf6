"""Records a trace of both autotuners, and prints what each chose: tuned_kernels.py FOLDER BLOCK."""

import gc
import json
import sys

import torch
import triton
import triton.language as tl
from torch._inductor.runtime.triton_heuristics import CachingAutotuner
from tritonparse import structured_logging

structured_logging.init(sys.argv[1], enable_trace_launch=True)
torch._inductor.config.compile_threads = 1


@triton.autotune([triton.Config({"BLOCK": it}, num_warps=1) for it in (32, 1024, 64)], key=["n"])
@triton.jit
def double(x, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, 2 * tl.load(x + i, mask=i < n), mask=i < n)


@triton.jit
def negate(x, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x + i, -tl.load(x + i))


x, block = torch.randn(2048, 8192, device="cuda"), int(sys.argv[2])
norm = torch.compile(lambda x: x * x.square().mean(1, keepdim=True).rsqrt())
for _ in range(3):
    double[lambda meta: (triton.cdiv(x.numel(), meta["BLOCK"]),)](x, torch.empty_like(x), x.numel())
    negate[(x.numel() // block,)](x, block)
    norm(x)
torch.cuda.synchronize()

tuners = [it for it in gc.get_objects() if type(it) is CachingAutotuner and it.launchers]
chosen = {it.fn.__name__: it.launchers[0].config for it in tuners} | {"double": double.best_config}
print(json.dumps({name: it.kwargs | {"num_warps": it.num_warps} for name, it in chosen.items()}))
