"""The judge's rule, on graphs and candidates that are plain functions."""

import itertools

import philox
import pytest
import torch
import torch._inductor.inductor_prims
import torch.nn.functional as F
from conftest import needs_gpu
from recanon._judge import draws
from recanon._judge.trials import Judge, Unjudged, Wrong
from recanon._judge.variations import PLAIN, VARIATIONS

prims = torch.ops.prims
BF16 = torch.bfloat16


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_gpu)], autouse=True)
def place(request):
    return request.param


@pytest.fixture
def judged(place):
    """Gives the judge after all trials. An input is a shape, perhaps with a dtype, or a function."""

    def make(spec):
        if callable(spec):
            return spec().to(place)
        *shape, last = spec
        return (torch.randn(shape).to(last) if isinstance(last, torch.dtype) else torch.randn(spec)).to(place)

    def run(graph, candidate, *specs, variations=VARIATIONS):
        judge = Judge(lambda inputs: graph(*inputs))
        for seed, variation in enumerate(variations):
            torch.manual_seed(seed)
            inputs = [*map(make, specs)]
            scalable = [at for at, it in enumerate(specs) if not callable(it)]
            judge.trial(inputs, seed, scalable, variation).check(lambda inputs=inputs: candidate(*inputs))
        judge.conclude()
        return judge

    return run


def softmax(x):
    e = (x.float() - x.float().amax(-1, keepdim=True)).exp()
    return (e / e.sum(-1, keepdim=True)).to(x.dtype)


def layer_norm(x, w, eps=1e-5):
    variance, mean = torch.var_mean(x.float(), -1, correction=0, keepdim=True)
    return ((x.float() - mean) * (variance + eps).rsqrt() * w).to(x.dtype)


def with_element(tensor, value, at=-1):
    tensor.view(-1)[at] = value
    return tensor


def sequential(x):
    total = torch.zeros_like(x[0])
    for row in x:
        total = total + row
    return total


def rotated(x, angle):
    return torch.view_as_real(torch.view_as_complex(x) * torch.view_as_complex(angle))


def adam(p, g, m):
    torch._foreach_lerp_([m], [g], 0.1)
    torch._foreach_addcdiv_([p], [m], torch._foreach_add(torch._foreach_sqrt([g * g]), 1e-8), -0.1)


def unwritten(x):
    out = torch.empty_like(x)
    out[:-1] = x[:-1].relu()
    return out


def loss(x, labels):
    counts = labels.clone() != -100
    return -x.gather(1, labels.where(counts, 0)[:, None])[:, 0].where(counts, 0).sum() / counts.sum()


def resized(x, rounding=0.0):
    return x[((torch.arange(16, device=x.device) + rounding) * 0.5).long()] * 3


ROWS, HALF_ROWS = (64, 500), (4096, 96, BF16)
OFFSET = [lambda: torch.randn(ROWS) + 1000]
MASKED = [ROWS, lambda: torch.rand(ROWS) < 0.5]
PICTURE = (2, 3, 9, 11)

RIGHT = {
    "another order": (lambda x: x.sum(1), lambda x: x.flip(1).view(64, 50, 10).sum(2).sum(1), [ROWS]),
    "one by one": (lambda x: x.sum(0), sequential, [(3000, 200)]),
    "one term again and again": (
        lambda x: x.sum(0),
        sequential,
        [lambda: torch.randn(5000, 8).where(torch.rand(5000, 8) < 0.5, torch.randn(8))],
    ),
    "a flushed reciprocal": (
        lambda x: x / (1 + (-x).exp()),
        lambda x: x * F.threshold(1 / (1 + (-x).exp()), torch.finfo().tiny, 0),
        [lambda: torch.linspace(-90, -80, 999)],
    ),
    "terms with the same low bits": (
        lambda x: x.new_zeros(1, 64).index_add(0, x.new_zeros(len(x), dtype=torch.int64), x.float() - 7.3337),
        lambda x: sequential(x.flip(0).float() - 7.3337)[None],
        [lambda: torch.randn(20_000, 64).mul(4).round()],
    ),
    "whole numbers less a mean": (
        lambda x, mean: (x - mean).sum(0),
        lambda x, mean: sequential((x - mean).view(2048, -1)).view(-1, 4).double().sum(0).float(),
        [lambda: torch.randn(2**20, 4).mul(32).round(), lambda: torch.randn(4)],
    ),
    "partial sums that overflow in another order": (
        lambda x: x.sum(1, keepdim=True) * x.sign() / 1e9,
        lambda x: (x.relu().sum(1, keepdim=True) - (-x).relu().sum(1, keepdim=True)) * x.sign() / 1e9,
        [lambda: torch.cat([torch.randn(63, 3), torch.tensor([[2e38, -1e38, 2e38]])])],
    ),
    "an overflow that eager just avoids": (
        lambda x: (x * 1.003).bfloat16().float().exp() * 1e-9,
        lambda x: (x * 1.003).exp() * 1e-9,
        [lambda: torch.linspace(0, 88.48, 9999)],
    ),
    "a product as a sum": (
        torch.mm,
        lambda x, y: sequential((x[:, :, None] * y).transpose(0, 1)),
        [(64, 64)] * 2,
    ),
    "cut to a half type": (
        lambda x: x.exp().to(BF16),
        lambda x: (x.exp().view(torch.int32) & -65536).view(torch.float32).to(BF16),
        [ROWS],
    ),
    "in float64": (softmax, lambda x: x.double().softmax(-1).float(), [ROWS]),
    "fused softmax": (softmax, lambda x: x.softmax(-1), [(64, 4000, BF16)]),
    "fused norm": (layer_norm, lambda x, w: F.layer_norm(x, [500], w), [ROWS, (500,)]),
    "norm far from 0": (layer_norm, lambda x, w: F.layer_norm(x, [500], w), [*OFFSET, (500,)]),
    "no rounding between": (
        lambda x, y: (x * y).sum(0),
        lambda x, y: (x.float() * y).sum(0).to(BF16),
        [HALF_ROWS] * 2,
    ),
    "scale and shift": (lambda x, m, a: (x - m) * a, lambda x, m, a: x * a - m * a, [ROWS, (500,), (500,)]),
    "gelu in parts": (F.gelu, lambda x: 0.5 * x * (1 + (x * 0.5**0.5).erf()), [ROWS]),
    "silu without overflow": (lambda x: x / (1 + (-x).exp()), lambda x: F.silu(x.double()).float(), [ROWS]),
    "float16 that would overflow": (
        lambda x: x * (x * x * 64).mean(1, keepdim=True).rsqrt(),
        lambda x: (x.float() * (x.float().square() * 64).mean(1, keepdim=True).rsqrt()).half(),
        [(*ROWS, torch.float16)],
    ),
    "a comparison that flips": (
        lambda x, y: (x * y > 0.5).float() * x,
        lambda x, y: (x.float() * y > 0.5).float() * x,
        [HALF_ROWS] * 2,
    ),
    "an argmax that flips": (
        lambda x, y: (x + y).argmax(1),
        lambda x, y: (x.float() + y).argmax(1),
        [HALF_ROWS] * 2,
    ),
    "pooling that flips": (
        lambda x: F.max_pool2d((x * 1.1 + 9).relu(), [3, 2], 2, 1, ceil_mode=True, return_indices=True),
        lambda x: [
            it.to(BF16) if it.is_floating_point() else it
            for it in F.max_pool2d(
                (x.float() * 1.1 + 9).relu(), [3, 2], 2, 1, ceil_mode=True, return_indices=True
            )
        ],
        [(*PICTURE, BF16)],
    ),
    "ties in a sort": (
        lambda x: tuple(x.sort()),
        lambda x: [it.flip(0) for it in x.sort(descending=True, stable=True)],
        [lambda: torch.randint(5, [40])],
    ),
    "complex": (
        rotated,
        lambda x, a: torch.stack([x[:, 0] * a[:, 0] - x[:, 1] * a[:, 1], (x * a.flip(1)).sum(1)], 1),
        [(999, 2)] * 2,
    ),
    "a product without a rule": (
        torch.mm,
        lambda x, y: (x.double() @ y.double()).to(BF16),
        [(*ROWS, BF16), (500, 64, BF16)],
    ),
    "an optimizer": (
        adam,
        lambda p, g, m: [m.mul_(0.9).add_(g * 0.1), p.sub_(0.1 * m / (g.abs() + 1e-8)), None][2],
        [ROWS] * 3,
    ),
    "computed indices": (resized, lambda x: x.repeat_interleave(2, 0) * 3, [(8, 5)]),
    "labels that are indices too": (
        lambda x, labels: (loss(x, labels), x[0].gather(0, labels)),
        lambda x, labels: (-x.gather(1, labels[:, None]).mean(), x[0, labels]),
        [ROWS, lambda: torch.randint(500, [64])],
    ),
    "uninitialised": (lambda x: (x + 1, torch.empty_like(x)), lambda x: (x + 1, x.exp()), [ROWS]),
}

WRONG = {
    "NaN in 64 outputs": (
        torch.add,
        lambda x, y: with_element(x + y, torch.nan, slice(64)),
        [(999, 999)] * 2,
    ),
    "one element": (torch.exp, lambda x: with_element(x.exp(), x.exp().view(-1)[-1] * 1.0001), [(999, 999)]),
    "a skipped row": (lambda x: x.sum(0), lambda x: x[:-1].sum(0), [HALF_ROWS]),
    "a skipped row of products": (
        lambda x, y: (x * y).sum(0),
        lambda x, y: (x * y)[:-1].sum(0),
        [HALF_ROWS] * 2,
    ),
    "a sum that is a little off": (lambda x: x.sum(1), lambda x: x.sum(1) * 1.0001, [ROWS]),
    "a count that is one off": (
        lambda m: m.float().sum(),
        lambda m: m.float().sum() - 1,
        [lambda: torch.rand(20_000) < 0.9],
    ),
    "beside a mask": (lambda x, m: x + m * -1e9, lambda x, m: torch.where(m, -1e9, x * 1.001), MASKED),
    "beside the least float": (
        lambda x, m: softmax(x + m * torch.finfo().min + m * torch.finfo().min),
        lambda x, m: softmax((x * 1.001).masked_fill(m, -torch.inf)),
        MASKED,
    ),
    "rows that are all masked": (
        lambda x, m: softmax(x + m * torch.finfo().min),
        lambda x, m: softmax(x),
        [ROWS, lambda: torch.rand(64, 1) < 0.5],
    ),
    "a finite mask": (
        lambda x, m: x.masked_fill(m, -torch.inf),
        lambda x, m: x.masked_fill(m, -3e38),
        MASKED,
    ),
    "an infinite mask": (
        lambda x, m: x.masked_fill(m, torch.finfo().min),
        lambda x, m: x.masked_fill(m, -torch.inf),
        MASKED,
    ),
    "rounded twice": (
        lambda x, y: ((1 - x) * y).to(BF16),
        lambda x, y: ((1 - x).to(BF16) * y).to(BF16),
        [ROWS] * 2,
    ),
    "beside padding, in many parts": (
        lambda x: F.pad(x.exp().T, [0, 0, 1, 2], value=0.1),
        lambda x: F.pad(with_element(x.exp(), 1).T, [0, 0, 1, 2], value=0.1),
        [(999, 400)],
    ),
    "small values cut": (softmax, lambda x: softmax(x) * (softmax(x) > 1e-5), [(64, 4000, BF16)]),
    "no max subtraction": (softmax, lambda x: x.exp() / x.exp().sum(-1, keepdim=True), [ROWS]),
    "no max subtraction in float16": (
        softmax,
        lambda x: F.normalize(x.float().exp(), 1, eps=0).half(),
        [(*ROWS, torch.float16)],
    ),
    "no epsilon": (
        lambda x, w: layer_norm(x, w, 1e-12),
        lambda x, w: layer_norm(x, w, 0),
        [(*ROWS, BF16), (500,)],
    ),
    "another epsilon before a bias": (
        lambda x, y, w, b: layer_norm(x + y, w) + b,
        lambda x, y, w, b: layer_norm(x + y, w, 2e-5) + b,
        [HALF_ROWS, HALF_ROWS, (96, BF16), (96, BF16)],
    ),
    "small means cut": (
        lambda x: x.mean(1),
        lambda x: x.mean(1) * (x.mean(1).abs() > x.mean(1).abs().median() / 64),
        [(4000, 8, BF16)],
    ),
    "a rounding behind exact scalings": (
        lambda x, y: (z := ((x + y + 0) * 0.125).float(), z - z.amax(1, keepdim=True))[1],
        lambda x, y: (z := ((x + y + 0) * 0.125).float(), z - z.amax(1, keepdim=True))[1].half().float(),
        [HALF_ROWS] * 2,
    ),
    "less precision": (layer_norm, lambda x, w: layer_norm(x.half(), w).float(), [ROWS, (500,)]),
    "variance from squares": (
        lambda x: x.var(1, correction=0),
        lambda x: x.square().mean(1) - x.mean(1).square(),
        OFFSET,
    ),
    "gelu by tanh": (F.gelu, lambda x: F.gelu(x, approximate="tanh"), [ROWS]),
    "a flip far from the edge": (lambda x: x.tanh() > 0, lambda x: x.tanh() > 1e-3, [ROWS]),
    "a flip of exact values": (lambda x: -x > 0, lambda x: -x >= 0, [ROWS]),
    "a gradient at zero": (lambda y, g: g.where(y > 0, 0), lambda y, g: g.where(y >= 0, 0), [ROWS] * 2),
    "a maximum that starts from 0": (lambda x: x.amax(1), lambda x: x.amax(1).clamp(min=0), [ROWS]),
    "a softmax whose maximum starts from 0": (
        softmax,
        lambda x: F.normalize((x - x.amax(1, keepdim=True).clamp(min=0)).exp(), 1, eps=0),
        [ROWS],
    ),
    "no least norm": (F.normalize, lambda x: F.normalize(x, eps=0), [ROWS]),
    "no ignored labels": (
        loss,
        lambda x, labels: -x.gather(1, labels[:, None].clamp(min=0)).mean(),
        [ROWS, lambda: torch.randint(500, [64])],
    ),
    "a value that denies its mask": (
        lambda x, y: (mask := x * y > 0.5, mask * x),
        lambda x, y: (x * y > 0.5, (x.float() * y > 0.5) * x),
        [HALF_ROWS] * 2,
    ),
    "the runner-up": (lambda x: (x * 3).argmax(1), lambda x: x.topk(2).indices[:, 1].clone(), [ROWS]),
    "the last of equals": (
        lambda x: x.argmax(1),
        lambda x: 499 - x.flip(1).argmax(1),
        [ROWS],
    ),
    "other computed indices": (resized, lambda x: resized(x, -0.1), [(8, 5)]),
    "a conjugate": (rotated, lambda x, a: rotated(x, a.flip(1)), [(999, 2)] * 2),
    "a product in half": (torch.mm, lambda x, y: x.half().float() @ y, [ROWS, (500, 64)]),
    "an update left out": (adam, lambda p, g, m: [m.lerp_(g, 0.1), None][1], [ROWS] * 3),
    "an unwritten row": (
        torch.relu,
        unwritten,
        [lambda: torch.randn(ROWS).index_fill(0, torch.tensor(63), -1)],
    ),
}

MISFITS = {
    "has strides": (torch.exp, lambda x: x.exp().T.contiguous().T),
    r"is float64\[64, 500\]": (torch.exp, lambda x: x.double().exp()),
    r"is float32\[32000\]": (torch.exp, lambda x: x.exp().flatten()),
    "there are 2 outputs": (torch.exp, lambda x: (x.exp(), x)),
    "is a Parameter": (torch.exp, lambda x: torch.nn.Parameter(x.exp())),
    "input 0 was changed": (torch.exp, lambda x: (x.exp(), x.zero_())[0]),
    "shares memory with input 0": (torch.clone, lambda x: x),
    "does not share memory with input 0": (torch.t, lambda x: x.clone().T),
    "does not share memory with output 0": (lambda x: (y := x.exp(), y.T), lambda x: (x.exp(), x.exp().T)),
}


@pytest.mark.parametrize("name", RIGHT)
def test_rounding_is_allowed(judged, name):
    graph, candidate, specs = RIGHT[name]
    assert not any(it.wrong for it in judged(graph, candidate, *specs).findings)


@pytest.mark.parametrize("lanes", [8, 64, 2048])
def test_a_long_sum_of_terms_with_shared_low_bits_may_have_any_order(judged, lanes):
    def terms(x, g, mean):
        return g.where(g > 0.5, 155 / 512).float() * (x.float() - mean / 64)

    def in_lanes(*inputs):
        rows = terms(*inputs).view(-1, lanes, 4).cpu().numpy()
        return torch.tensor(rows.cumsum(0, dtype="float32")[-1].sum(0, dtype="float64")).to(inputs[2])

    def graph(*inputs):
        return terms(*inputs).sum(0)

    specs = [(1 << 19, 4, BF16), (1 << 19, 4, BF16), (4,)]
    judged(graph, in_lanes, *specs, variations=[PLAIN] * 2)
    with pytest.raises(Wrong):
        judged(graph, lambda *inputs: terms(*inputs)[64:].sum(0), *specs, variations=[PLAIN])


@pytest.mark.parametrize("name", WRONG)
def test_a_fault_is_found_where_eager_is_right(judged, name):
    graph, candidate, specs = WRONG[name]
    judged(graph, graph, *specs)
    with pytest.raises(Wrong, match="is wrong in"):
        judged(graph, candidate, *specs)


@pytest.mark.parametrize("message", MISFITS)
def test_layouts_and_aliases_are_eagers(judged, message):
    with pytest.raises(Wrong, match=message):
        judged(*MISFITS[message], ROWS)


def test_the_worst_element_is_named_in_a_tensor_of_many_parts(judged):
    with pytest.raises(
        Wrong, match=r"in 1 of 600000 elements: at \[2, 199998\] it has 7, and the reference 3 "
    ):
        judged(lambda x: x * 3, lambda x: with_element(x * 3, 7, -2), lambda: torch.ones(3, 200_000))


@pytest.mark.parametrize(
    "graph, why",
    [
        (lambda x: (x + 1, (-x.abs() - 1).log()), "output 1 is all NaN"),
        (lambda x: x * 0, "only zeros"),
        (lambda x: x.exp().view(torch.int32), "rounding can make anything"),
        (lambda x: (x * 0.3 + 5000).to(BF16).cos(), "angles that rounding"),
        (lambda x: x.view(7), "the reference could not be computed"),
    ],
)
def test_without_evidence_there_is_no_verdict(judged, graph, why):
    with pytest.raises(Unjudged, match=why):
        judged(graph, graph, ROWS)


def seeds():
    return torch.randint(100, [3])


def dropout(x, seeds, draw=prims.inductor_random, odds=0.1, scale=1 / 0.9):
    mask = draw(list(x.shape), prims.inductor_lookup_seed(seeds, 1), "rand") > odds
    return mask, x * mask * scale


def drawing(source):
    return draws.Draws(source).inductor_random


def own_draws(size, seed, mode, shape=None):
    return (1 - torch.rand(shape or size, device=seed.device)).expand(size)


def fixed_draws(size, seed, mode):
    return torch.rand(size, generator=torch.Generator().manual_seed(0)).to(seed.device)


@pytest.mark.parametrize("has_mask", [True, False])
def test_random_results_are_judged(judged, has_mask):
    def outcome(**changes):
        pick = slice(None) if has_mask else 1
        graph, candidate = (lambda *it: dropout(*it)[pick]), (lambda *it: dropout(*it, **changes)[pick])
        try:
            return judged(graph, candidate, (32, 128, BF16), seeds, variations=[PLAIN]).draws
        except Wrong as fault:
            return "distribution" if "seeds" in str(fault) else "elements"

    assert outcome() == {"eager"}
    for source in ("inductor", "native"):
        assert outcome(draw=drawing(source)) == {source}
        assert outcome(draw=drawing(source), odds=0.102) == "elements"
    assert outcome(draw=own_draws) == {"masks" if has_mask else "unknown"}
    assert outcome(draw=own_draws, scale=1.05) == ("elements" if has_mask else "distribution")
    same_rows = {"draw": lambda *it: own_draws(*it, shape=[1, 128])}
    for changes in [{"odds": -1}, {"draw": own_draws, "odds": 0.12}, {"draw": fixed_draws}, same_rows]:
        assert outcome(**changes) == "distribution", changes


def test_a_graph_that_makes_its_seeds_is_judged(judged):
    def graph(x):
        return dropout(x, prims.inductor_seeds(2, x.device))[1]

    assert judged(graph, lambda x: F.dropout(x, 0.1), (32, 128), variations=[PLAIN]).draws == {"unknown"}
    with pytest.raises(Wrong, match="seeds"):
        judged(graph, lambda x: x / 0.9, (32, 128), variations=[PLAIN])


def test_pytorchs_own_dropout_is_judged(judged):
    def graph(x):
        return torch.native_dropout(x.exp(), 0.3, True)

    def candidate(x, scale=1 / 0.7):
        return (mask := torch.rand_like(x) > 0.3) * x.exp() * scale, mask

    assert judged(graph, graph, (32, 128), variations=[PLAIN]).draws == {"eager"}
    assert judged(graph, candidate, (32, 128), variations=[PLAIN]).draws <= {"eager", "masks"}
    with pytest.raises(Wrong, match="output 0 is wrong"):
        judged(graph, lambda x: candidate(x, 1.43), (32, 128), variations=[PLAIN])


def test_the_native_draws_are_those_of_the_plain_philox(place):
    native, seed = draws.Draws("native"), torch.tensor(2**62 + 12345, device=place)
    assert torch.equal(native.inductor_seeds(5, seed.device).cpu(), philox.integers(draws.NATIVE_SEED, 0, 5))
    assert torch.equal(native.inductor_randint(-3, 1000, [999], seed), philox.randint(-3, 1000, [999], seed))
    for mode, size in itertools.product(["rand", "randn"], [[7, 3], [70_001]]):
        torch.testing.assert_close(native.inductor_random(size, seed, mode), philox.random(size, seed, mode))


def test_a_rounding_that_hides_behind_those_of_half_sums_is_wrong(judged):
    def column_sums(x, y):
        return (x + y).sum(0, dtype=torch.float32)

    def rounded(x, y):
        return column_sums(x, y).half().float()

    specs = [(4096, 26, torch.bfloat16)] * 2
    judged(column_sums, rounded, *specs, variations=VARIATIONS[:1])
    with pytest.raises(Wrong):
        judged(column_sums, rounded, *specs, variations=VARIATIONS[-1:])
