import torch
import triton
import triton.language as tl


@triton.autotune([triton.Config({"BLOCK": it}) for it in (256, 512)], key=[])
@triton.jit
def double(source, target, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(target + at, 2 * tl.load(source + at, at < count), at < count)


def doubled(x):
    result = torch.empty_like(x)
    double[lambda it: (triton.cdiv(x.numel(), it["BLOCK"]),)](x, result, x.numel())
    return result
