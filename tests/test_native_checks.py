"""The aids of the native tests do what they are there to do."""

from types import SimpleNamespace

import cuda_emulator
import philox
import pytest
import torch
import torch._inductor.inductor_prims
from eager_prims import STAND_INS


@pytest.mark.parametrize(
    "rounds, words",
    [
        (7, [0x5F6FB709, 0x0D893F64, 0x4F121F81, 0x4F730A48]),
        (10, [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]),
    ],
)
def test_philox_gives_the_known_answers(rounds, words):
    assert [word.item() for word in philox.blocks(0, 0, 1, rounds)] == words


def test_stand_ins_agree_with_pytorch():
    x = torch.randn(2, 3, 9, 10).contiguous(memory_format=torch.channels_last)
    arguments = x, [3, 2], [2, 1], [1, 0], [1, 2], True
    ours, theirs = (
        STAND_INS["_low_memory_max_pool_with_offsets"],
        torch.ops.prims._low_memory_max_pool_with_offsets,
    )
    torch.testing.assert_close(ours(*arguments), theirs(*arguments), check_stride=True)


SUM = """
    __shared__ float part[2];
    float total = x[blockIdx.x * 64 + threadIdx.x] * scale;
    for (int offset = 16; offset; offset /= 2) total += __shfl_xor_sync(0xffffffffu, total, offset);
    if (threadIdx.x % 32 == 0) part[threadIdx.x / 32] = total;
    __syncthreads();
    if (threadIdx.x == 0) x[blockIdx.x * 64] = part[0] + part[1];
"""


def emulated(body):
    x = torch.ones(128)
    source = f"""struct __align__(16) Four {{ float at[4]; }};
        extern "C" __global__ void __launch_bounds__(64) kernel(float *x, float scale) {{ {body} }}"""
    launch = SimpleNamespace(source=source, blocks=2, threads=64, arguments=[(8, True), (4, False)])
    cuda_emulator.load([launch])
    cuda_emulator.run(0, launch, [x.data_ptr(), 0x40000000], [(x.data_ptr(), x.data_ptr() + 512)])
    return x[::64]


def test_the_emulator_runs_warps_and_shows_a_missing_barrier():
    assert emulated(SUM).tolist() == [128, 128]
    assert emulated(SUM.replace("__syncthreads();", "")).isnan().any()


@pytest.mark.parametrize(
    "body, message",
    [
        ("x[0] = x[65 + threadIdx.x];", "reads 4 bytes outside"),
        ("*(Four *)x = *(Four *)(x + threadIdx.x);", "misaligned"),
        ("if (threadIdx.x < 40) x[0] = __shfl_xor_sync(0xffffffffu, scale, 1);", "part of a warp"),
        (SUM.replace("part[2]", "part[1]"), "shared array"),
    ],
)
def test_the_emulator_reports_faults(body, message):
    with pytest.raises(cuda_emulator.KernelFailure, match=message):
        emulated(body)
