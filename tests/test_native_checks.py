"""The reference and the emulator notice what they are there to notice."""

import philox
import pytest
import torch
import torch._inductor.inductor_prims
from cuda_emulator import Emulator, KernelFailure
from eager_prims import STAND_INS
from eager_reference import Copy, Reference
from native_graph import Graph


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
    window = [2, 1], [1, 0], [1, 2]
    calls = [
        ("_low_memory_max_pool_with_offsets", x, [3, 2], *window, True),
        ("_low_memory_max_pool_offsets_to_indices", (x.abs() % 6).char(), [3, 2], [20, 12], *window),
        ("convert_element_type", x[..., ::2], torch.half),
        ("fma", x, x, x),
        ("prepare_softmax_online", x, 1),
        ("rev", x, [2]),
    ]
    for name, *arguments in calls:
        theirs = getattr(torch.ops.prims, name)(*arguments)
        torch.testing.assert_close(STAND_INS[f"prims.{name}.default"](*arguments), theirs, check_stride=True)


def verdict_on(lines, function, *inputs):
    graph = Graph(lines, dict(zip("xy", inputs, strict=False)))
    copy = Copy(inputs)
    return Reference(graph.source(), inputs, 0).judge(copy, [function(*copy.arguments)], [])


def test_rounding_passes_and_errors_do_not():
    torch.manual_seed(0)
    x = torch.randn(64, 500)
    total, masked = ["aten.sum.dim_IntList(x, [1])"], ["aten.mul.Tensor(x, aten.gt.Scalar(x, 0.1))"]
    assert not verdict_on(total, lambda x: x.flip(1).view(64, 50, 10).sum(2).sum(1), x).wrong
    assert verdict_on(total, lambda x: x.sum(1) * 1.0001, x).wrong
    assert verdict_on(total, lambda x: x[:, 1:].sum(1), x).wrong
    assert verdict_on(total, lambda x: x.sum(1).double(), x).wrong
    assert verdict_on(total, lambda x: x.sum(1).index_fill(0, torch.tensor(5), torch.nan), x).wrong
    assert verdict_on(total, lambda x: [x.sum(1), x.zero_()][0], x).wrong == ["storage 0 was changed"]
    assert verdict_on(masked, lambda x: x * (x > 0.11), x.bfloat16()).wrong
    assert verdict_on(masked, lambda x: (x * (x > 0.1)).T.contiguous().T, x).other_strides
    variance = ["aten.var.correction(x, [1], correction = 0)"]
    assert verdict_on(variance, lambda x: x.square().mean(1) - x.mean(1).square(), x + 1000).wrong


def test_only_a_comparison_of_inexact_values_may_go_the_other_way():
    def flipped(mask):
        mask[0] = ~mask[0]
        return mask

    x = torch.randn(10_000)
    inexact = verdict_on(["aten.gt.Scalar(aten.tanh.default(x)[...], 0)"], lambda x: flipped(x > 0), x)
    assert (inexact.edges, inexact.wrong) == (1, [])
    assert verdict_on(["aten.gt.Scalar(aten.neg.default(x), 0)"], lambda x: flipped(x < 0), x).wrong


def test_results_that_show_nothing_are_told_apart():
    x = -torch.ones(4)
    blank = verdict_on(["aten.sqrt.default(x)"], torch.sqrt, x)
    unset = verdict_on(["aten.new_empty_strided.default(x, [4], [1])"], torch.exp, x)
    assert (blank.blank, blank.has_evidence, blank.wrong) == ([0], False, [])
    assert (unset.uninitialised, unset.has_evidence, unset.wrong) == ([0], False, [])


SUM = """
    __shared__ float part[2];
    float total = x[blockIdx.x * 64 + threadIdx.x] * scale;
    for (int offset = 16; offset; offset /= 2) total += __shfl_xor_sync(0xffffffffu, total, offset);
    if (threadIdx.x % 32 == 0) part[threadIdx.x / 32] = total;
    __syncthreads();
    if (threadIdx.x == 0) x[blockIdx.x * 64] = part[0] + part[1];
"""


def emulated(body):
    x, emulator = torch.ones(128), Emulator()
    emulator.allowed = [(x.data_ptr(), x.data_ptr() + 512)]
    source = f"""struct __align__(16) Four {{ float at[4]; }};
        extern "C" __global__ void __launch_bounds__(64) kernel(float *x, float scale) {{ {body} }}"""
    launch = {"source": source, "blocks": 2, "threads": 64, "arguments": [{"buffer": 0}, {"bits32": 0}]}
    emulator.run([launch], [[x.data_ptr(), 0x40000000]])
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
    with pytest.raises(KernelFailure, match=message):
        emulated(body)
