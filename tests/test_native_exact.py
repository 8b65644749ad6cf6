"""Where eager is exact, native kernels give its bits: on zeros, infinities, NaN and extreme values."""

import itertools
from math import inf, nan

import numpy as np
import pytest
import recanon
import torch
import torch.nn.functional as F
from conftest import needs_gpu
from native_check import home_of, programs_for, run_guarded
from native_graph import Graph, moved
from recanon._native import resizing
from torch import bfloat16, float16, float32, float64
from torch.utils._pytree import tree_leaves

FLOATS = [float32, bfloat16, float16, float64]
NUMBERS = [nan, inf, -inf, 0.0, -0.0, 1, -1, 0.5, -2.5, 3, -3, 0.1, -0.3, 1e-3, 0.999, 7.25, 100, -255, 777]
NUMBERS += [6e4, 6e-8, 1e-40, 3e38]


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def place(request):
    torch.manual_seed(0)
    recanon.fallbacks(clear=True)
    with torch.device(request.param):
        yield request.param
    assert not recanon.fallbacks()


def differs(ours, theirs):
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    is_equal = (ours == theirs) & (ours.signbit() == theirs.signbit())
    return ~(is_equal | (ours.isnan() & theirs.isnan()))


def with_gaps(tensor):
    return torch.stack([tensor, tensor], -1)[..., 0]


def assert_exact(text, **inputs):
    """`text` has expressions between semicolons. The CPU's scalar and vector loops are both eager."""
    expressions = [it.strip() for it in text.replace("\n", ";").split(";") if it.strip()]

    scope = {"torch": torch, "F": F, "nan": nan, "inf": inf}
    function = eval(f"lambda {', '.join(inputs)}: [{', '.join(expressions)}]", scope)
    runs = [recanon.native(function)(**inputs), function(**inputs)]
    runs.append(function(**{name: with_gaps(it) for name, it in inputs.items()}))
    problems = []
    for expression, *results in zip(expressions, *runs, strict=True):
        for ours, vector, scalar in zip(*map(tree_leaves, results), strict=True):
            if (wrong := differs(ours, vector) & differs(ours, scalar)).any():
                given = {name: it[wrong][0].item() for name, it in inputs.items() if it.shape == wrong.shape}
                found = f"{ours[wrong][0].item()}, not {vector[wrong][0].item()}"
                problems.append(f"{expression}: {int(wrong.sum())} differ; for {given} it is {found}")
    assert not problems, "\n".join(problems)


def all_pairs(dtype):
    x, y = torch.cartesian_prod(*[torch.tensor(NUMBERS, dtype=float64)] * 2).T
    return [torch.cat([it, torch.randn(495) * scale]).to(dtype) for it, scale in ((x, 300), (y, 3))]


def for_each(template, values):
    return "".join(f"{template.replace('@', value)}\n" for value in values.split())


@pytest.mark.parametrize("dtype", FLOATS)
def test_signs_bounds_and_divisions(dtype, place):
    x, y = all_pairs(dtype)
    text = """
        -x; x.abs(); x.relu(); x.sign(); x.ceil(); x.floor(); x.round(); x.trunc(); x.square(); x ** 1
        x + y; x - y; x * y; x / y; x // y; x.div(y, rounding_mode='trunc'); x % y; x.fmod(y); x.copysign(y)
        x.maximum(y); x.minimum(y); x.clamp(min=y); x.clamp(max=y); x.clamp(y, -y); x.add(y, alpha=3)
        F.relu6(x); F.hardtanh(x, -0.0, 0.0); F.leaky_relu(x, 0.1); F.threshold(x, 0, -0.0); x.nan_to_num()
        x.clamp(nan, 1); x.clamp(0, nan); x.clamp(0, 1); x.frac(); F.pad(x, (1, 1), value=-0.0)
        x.sub(y, alpha=0); x.clone().frac_(); x.clone().clamp_(min=nan); x.clone().floor_divide_(y)
    """
    text += for_each("x.clamp(min=@); x.clamp(max=@); x.clamp_min(@); x.clamp_max(@)", "nan 0.0 -0.0")
    text += for_each("x + @; x - @; @ - x; x * @; x / @; x.where(x > y, @)", "0 -0.0 1 -1")
    assert_exact(text, x=x, y=y)


@pytest.mark.parametrize("dtype", [bfloat16, float16, float32])
def test_numbers_and_single_elements_keep_the_precision_that_eager_gives_them(dtype, place):
    x, y = all_pairs(dtype)
    calls = "x + @; @ - x; x * @; @ * x; x / @; @ / x; x // @; x.div(@, rounding_mode='trunc'); x % @"
    text = for_each(f"{calls}; x.fmod(@); x > @; x == @; x.clamp(min=@); x.where(x > y, @)", "0.1 small")
    text += for_each("x * @; @ * x; x / @; x - @; x // @", "65536.5 large whole")
    text += "x // y[-1:]; x.div(y[-1].expand_as(x), rounding_mode='trunc'); x.masked_fill(x > y, small)"
    text += "; torch.zeros_like(x).index_add(0, torch.arange(len(x)), y, alpha=0.3); x ** 3; x ** -2"
    singles = dict(
        small=torch.tensor(0.1, dtype=float64), large=torch.tensor(65536.5), whole=torch.tensor(2049)
    )
    assert_exact(text, x=x, y=y, **singles)


@pytest.mark.parametrize("dtype", [float32, bfloat16])
def test_operators_of_three_tensors(dtype, place):
    x, y = all_pairs(dtype)
    text = "x.addcmul(y, z); x.addcmul(y, z, value=0.3); x.addcdiv(y, z, value=0.3)"
    text += "; x.lerp(y, z); x.lerp(y, 0.7)"
    assert_exact(text, x=x, y=y, z=torch.randn_like(x))


@pytest.mark.parametrize("name", ["e4m3fn", "e5m2", "e4m3fnuz", "e5m2fnuz", "e8m0fnu"])
def test_float8_for_every_code_and_around_every_tie(name, place):
    steps = (torch.arange(2**16, dtype=torch.int32) << 16)[:, None] + torch.tensor(
        [-1, 0, 1], dtype=torch.int32
    )
    x, dtype = steps.view(float32).flatten(), getattr(torch, f"float8_{name}")
    if name == "e4m3fn" and not torch.tensor(1e3).to(dtype).float().isnan():
        # This release saturates, unlike the one that kernels follow.
        x = x.clamp(-464, 464)
    text = f"x.to({dtype}).float(); x.nan_to_num().to({dtype}).view(torch.uint8) + 0"
    assert_exact(f"{text}; codes.view({dtype}).float()", x=x, codes=torch.arange(256).to(torch.uint8))


@pytest.mark.parametrize("length", [2, 31, 256, 257, 1100])
def test_a_stable_sort_and_running_extremes(length, place):
    x = torch.tensor(NUMBERS)[torch.randint(len(NUMBERS), [3, length])]
    text = "x.sort(stable=True); x.T.sort(dim=0, descending=True, stable=True)[1]; x.cummax(1); x.cummin(1)"
    assert_exact(f"{text}; x.add(0.0).topk(2)[0]; x.add(0.0).topk(2, largest=False)[0]", x=x)


@needs_gpu
def test_a_scalar_on_the_host_keeps_its_precision():
    x, scale = torch.tensor([0.25, -0.125], dtype=float16, device="cuda"), torch.tensor(65536.0)
    with pytest.warns(UserWarning, match="has to copy"):
        assert_exact("x * s; s * x; x / s; s - x", x=x, s=scale)


def run(lines, device, **inputs):
    """Each program's outputs, and eager's on the CPU."""
    graph = Graph(lines, inputs)
    namespace = {"torch": torch, "device": torch.device}
    exec(graph.source(), namespace)
    arguments = moved(graph.used.values(), home_of(device))
    (program,) = programs_for(graph.source(home_of(device)), arguments, device)
    ours = [it.cpu() for it in run_guarded(program)]
    return ours, namespace["Repro"]().forward(*graph.used.values())


def assert_same_bits(lines, device, **inputs):
    outputs = zip(Graph(lines, inputs).outputs, *run(lines, device, **inputs), strict=True)
    wrong = {line: ours[at][:3] for line, ours, theirs in outputs if (at := differs(ours, theirs)).any()}
    assert not wrong


@pytest.mark.parametrize("length", [1, 4, 64, 5001])
def test_sums_of_negative_zeros_and_the_first_of_equal_zeros(length, device):
    lines = [
        *(f"aten.{op}(x, [{dim}])" for op in ("sum.dim_IntList", "mean.dim") for dim in (0, 1)),
        *(f"aten.{op}.dim(mixed, 1)[{part}]" for op in ("max", "min") for part in (0, 1)),
        "aten.prod.dim_int(x, 1)",
        "aten.amax.default(x, [1])",
        "aten.var_mean.correction(x, [1], correction = 0)[1]",
    ]
    mixed = torch.zeros(4, length)
    mixed[0, 0], mixed[1, 1:], mixed[2, ::2] = -0.0, -0.0, -0.0
    assert_same_bits(lines, device, x=-torch.zeros(4, length), mixed=mixed)


def test_zeros_in_windows_and_scatters(device):
    lines = [
        "aten.avg_pool2d.default(x, [2, 2])",
        "aten._adaptive_avg_pool2d.default(x, [2, 3])",
        "aten.avg_pool2d_backward.default(x, x, [1, 1], [1, 1], [0, 0], False, True, None)",
        "aten.max_pool2d_with_indices.default(mixed, [2, 2])[0]",
        "aten.scatter_add.default(mixed, 0, index, x)",
        "aten.scatter.value(mixed, 0, index, -0.0)",
    ]
    mixed = torch.randn(2, 4, 6) * 0
    assert_same_bits(lines, device, x=-torch.zeros(2, 4, 6), mixed=mixed, index=torch.zeros(2, 4, 6).long())


@pytest.mark.parametrize("length", [3, 100, 30_001])
def test_moments_of_huge_values(length, device):
    def rows(dtype):
        most = torch.finfo(dtype).max
        x = torch.tensor([0.9, -0.37, 1e-9, 0.7], dtype=dtype).mul(most)[:, None].repeat(1, length)
        x[3, ::2] = 0.1 * most
        return x

    lines = [f"aten.var_mean.correction({x}, [1], correction = 0)[{part}]" for x in "xy" for part in (0, 1)]
    torch.testing.assert_close(*map(list, run(lines, device, x=rows(float32), y=rows(float64))))


def test_an_exponent_is_rounded_to_a_half_type(place):
    x = torch.tensor([114.0, 0.5, 3000.0], dtype=bfloat16)
    assert torch.equal(recanon.native(lambda x: x**1.7)(x), x**1.7)


def test_a_deviation_whose_variance_overflows(place):
    x = (torch.randn(4, 50) * 1000).half()
    torch.testing.assert_close(recanon.native(torch.std_mean)(x, 1), torch.std_mean(x, 1))


def test_many_divisions_by_one_value_round_as_one_does(device):
    torch.manual_seed(0)
    x, y = (torch.randint(-(2**31), 2**31, [2048, size]).int().view(float32) for size in (256, 1))
    x[:, : len(NUMBERS)], y[: len(NUMBERS), 0] = torch.tensor(NUMBERS), torch.tensor(NUMBERS)
    (program,) = programs_for(Graph(["aten.div.Tensor(x, y)"], dict(x=x, y=y)).source(), [x, y], "emulated")
    assert "= divide(" in program.call.launches[0].source
    assert_same_bits(["aten.div.Tensor(x, y)"], device, x=x, y=y)


@pytest.mark.parametrize(
    "lines",
    [
        ["aten.index.Tensor(aten.slice.Tensor(x, 0, 0, 1), [index])"],
        ["aten.gather.default(aten.expand.default(aten.select.int(x, 1, 0), [4, 4]), 0, grid)"],
        ["aten.select.int(aten.neg.default(aten.embedding.default(x, index)), 0, 0)"],
        ["aten.neg.default(aten.slice.Tensor(aten.index_select.default(x, 0, index), 0, 0, 1))"],
        ["unused = aten.index_put.default(x, [index], aten.select.int(x, 0, 0))", "aten.neg.default(x)"],
    ],
)
def test_a_bad_index_fails_though_no_result_depends_on_it(lines, device):
    x, index = torch.randn(4, 8), torch.tensor([0, 0, 0])
    assert_same_bits(lines, device, x=x, index=index, grid=index[None])
    index[1] = 4
    with pytest.raises(IndexError, match="an index is out of range"):
        run(lines, device, x=x, index=index, grid=index[None])


def test_a_function_fails_where_eager_does_on_the_cpu():
    x, zeros = torch.arange(4), torch.tensor([1, 0, 1, 1])
    failing = [torch.floor_divide, torch.remainder, lambda x, y: x.fmod(0), lambda x, y: (x // y)[2:] + 1]
    for function in [*failing, lambda x, y: [x % y, -x][1]]:
        with pytest.raises(RuntimeError, match="ZeroDivisionError"):
            recanon.native(function)(x, zeros)
    with pytest.raises(IndexError):
        recanon.native(lambda x: [x[x + 1], -x][1])(x)
    # What padding stands in for is not divided.
    assert_exact("F.pad(x // y, (3, 3)) + 1; torch.cat([x % y, x])", x=x, y=x + 1)


def pictures(shape, dtype):
    x = torch.arange(np.prod(shape)).remainder(251).view(shape).to(dtype)
    return [x, x.movedim(1, -1).contiguous().movedim(-1, 1)]


@pytest.mark.parametrize("mode", ["nearest", "nearest-exact"])
def test_nearest_resizing_picks_the_pixels_of_eager(mode, place):
    shapes = [(1, 2, 6), (1, 2, 5, 6), (1, 4, 6, 70), (1, 2, 2, 70), (1, 2, 5, 2, 6), (1, 4, 5, 2, 6)]
    for shape, dtype in itertools.product(shapes, [float32, float64, bfloat16, torch.uint8]):
        for x, scale in itertools.product(
            pictures(shape, dtype), [0.7, 1.0, 1.15, 2.0, 2.1, 3.3, *range(11, 100, 6)]
        ):
            scales = [scale] * (x.dim() - 2) * isinstance(scale, float)
            sizes = [int(it * scale) for it in shape[2:]] if scales else [*shape[2:-1], scale]
            ours = resizing.resize(x, sizes, *scales, is_exact=mode != "nearest")
            theirs = F.interpolate(x, None if scales else sizes, scales or None, mode)
            assert torch.equal(ours, theirs), (shape, x.stride(), dtype, scale)

    def resized(*all):
        by_size = [F.interpolate(x, [*x.shape[2:-1], 41], mode=mode) for x in all]
        return by_size + [F.interpolate(x, scale_factor=by, mode=mode) for x in all for by in (1.15, 2.1)]

    all = [x for shape in [(1, 2, 2), *shapes[1::2]] for x in pictures(shape, float32)]
    torch.testing.assert_close(
        recanon.native(resized)(*all), resized(*all), rtol=0, atol=0, check_stride=True
    )


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("dtype", ["uint8", "int32", "float32"])
def test_arrays_give_the_types_and_values_of_numpy(dtype):
    text = """
        np.sign(x); x.sum(); np.sum(x, 1); x.prod(0); x.sum(dtype=x.dtype); x.mean(); x.sum() / 2
        (x.sum(1) - 999) // 7; (x.sum(1) - 999).max(); x.sum(1) - 999 > 5; (x.sum(1) - 999) * 1.0; x / x.sum()
        x // y; x % y; np.fmod(x, y); x // 0; np.maximum(x, y); x.clip(1, 5); np.abs(x); -x; x.max()
        np.mean(y, 1); y.var(); y.std(); np.clip(x, np.nan, None); x.any(); np.floor(x)
        np.trace(x); divmod(x, y)[1]; np.square(x.sum(0)); x.sum(1) > -1; x.sum(1) % y[:, 0]
        x.sum(1) - 999; x.argmax(); y[0][(y[1] // 2).astype('uint8')]
    """
    expressions = [it.strip() for it in text.strip().replace("\n", ";").split(";")]

    def function(x, y):
        return [eval(it, {"np": np, "x": x, "y": y}) for it in expressions]

    x, y = np.array([[[200, 0, 7, 255], [1, 3, 100, 9]], [[0, 0, 2, 4], [2, 0, 4, 4]]]).astype(dtype)
    if dtype == "float32":
        x[0, :3] = nan, -0.0, -7
    wrong = {}
    for name, ours, theirs in zip(expressions, recanon.native(function)(x, y), function(x, y), strict=True):
        if ours.dtype != theirs.dtype or not np.array_equal(ours, theirs, equal_nan=True):
            wrong[name] = ours, theirs
    assert not wrong, "\n".join(map(repr, wrong.items()))


@pytest.mark.parametrize("dtype", [float32, float64], ids=str)
def test_erfinv_keeps_its_digits_near_0_and_near_1(dtype, place):
    info = torch.finfo(dtype)
    small = torch.logspace(-30, -1, 300, dtype=float64)
    near_one = 1 - info.eps / 2 * torch.logspace(0, 6, 300, dtype=float64)
    x = torch.cat([small, near_one, torch.rand(2000, dtype=float64)]).to(dtype)
    x = torch.cat([x, -x])
    ours = recanon.native(lambda x: x.erfinv())(x).double()
    # How far the root is from where the slope says that it lies. Eager's own is too coarse near 1.
    size, root = x.abs().double(), ours.abs()
    excess = torch.where(size < 0.5, root.erf() - size, (1 - size) - root.erfc())
    error = excess / (2 / torch.pi**0.5 * (-root * root).exp())
    assert (error.abs() <= 4 * info.eps * root).all() and (ours.sign() == x.sign()).all()


def test_a_real_tensor_becomes_complex(place):
    x = torch.tensor(NUMBERS)
    ours = recanon.native(lambda x: x.to(torch.complex64))(x)
    assert not differs(torch.view_as_real(ours), torch.view_as_real(x.to(torch.complex64))).any()


@pytest.mark.parametrize("function", [torch.exp, torch.expm1, torch.log, torch.log1p, torch.tanh, torch.erf])
def test_the_cpus_own_functions_are_within_two_units_everywhere(function):
    every = torch.from_numpy(np.arange(0, 2**32, 4099).astype(np.uint32).view(np.float32))
    x = torch.cat([every, torch.tensor(NUMBERS)])
    ours, exact = recanon.native(lambda x: function(x))(x), function(x.double())
    is_usual = exact.float().isfinite() & (exact != 0)
    assert not differs(ours, exact.float())[~is_usual].any()
    unit = torch.from_numpy(np.spacing(exact.float().abs().numpy()))
    assert ((ours - exact).abs() / unit)[exact.float().isfinite()].max() < 2
