"""`torch.compile(backend=recanon.backend)` against eager PyTorch."""

import contextlib
import copy
import json
import os
import random
import subprocess
import sys
import weakref

import pytest
import recanon
import torch
import torch.nn.functional as F
from conftest import ROOT, needs_gpu
from recanon._backend import graph, parts
from recanon._backend.region import Region
from torch import nn
from torch._dynamo.testing import CompileCounterWithBackend
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_gpu)], autouse=True)
def place(request):
    torch.manual_seed(0)
    torch._dynamo.reset()
    recanon.fallbacks(clear=True)
    with torch.enable_grad():
        yield request.param


@pytest.fixture
def launches(monkeypatch):
    """For each call of a region that is not refused, its launches."""
    seen, call = [], Region.__call__

    def watched(region, *arguments):
        with contextlib.suppress(recanon.RecanonError):
            seen.append(region.native.bind(arguments).launches)
        return call(region, *arguments)

    monkeypatch.setattr(Region, "__call__", watched)
    return seen


def compiled(function, **options):
    return torch.compile(function, backend=recanon.backend, fullgraph=True, **options)


def left_to_pytorch():
    return {it.name.split(".")[1] for it in recanon.fallbacks()}


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.image = nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU())
        self.head = nn.Sequential(
            nn.LayerNorm(8), nn.Linear(8, 16), nn.GELU(), nn.Dropout(0.3), nn.Linear(16, 5)
        )

    def forward(self, images, labels):
        return F.cross_entropy(
            checkpoint(self.head, self.image(images).mean((2, 3)), use_reentrant=False), labels
        )


def test_training_follows_eager_with_its_dropout_and_its_buffers(place):
    batch = torch.randn(16, 3, 8, 8, device=place), torch.randint(5, [16], device=place)

    def trained(model, wrap):
        optimizer = torch.optim.SGD(model.parameters(), 0.1, 0.9, foreach=True)
        forward, losses = wrap(model), []
        torch.manual_seed(1)
        for _ in range(20):
            optimizer.zero_grad()
            losses.append(forward(*batch))
            losses[-1].backward()
            optimizer.step()
        return losses, model.state_dict(), forward.eval()(*batch)

    model = Model().to(place)
    assert_close(trained(copy.deepcopy(model), compiled), trained(model, lambda it: it), rtol=2e-3, atol=2e-3)
    expected = {"convolution", "convolution_backward", "addmm", "mm", "native_dropout", "cudnn_batch_norm"}
    assert (
        {"addmm"}
        <= {it.name.split(".")[1] for it in recanon.fallbacks() if it.name.startswith("aten.")}
        <= expected
    )


def test_what_lies_between_two_products_is_one_kernel(place, launches):
    def block(x, w):
        gate = F.silu(x @ w)
        return (gate * (x @ w.T) + 1) @ w

    x, w = torch.randn(2, 8, 8, device=place)
    assert_close(compiled(block)(x, w), block(x, w))
    assert ([*map(len, launches)], left_to_pytorch()) == ([1], {"mm"})


def test_new_sizes_are_not_traced_again(place):
    def function(x):
        return (x.view(x.shape[0] * 2, -1).softmax(0) * x.shape[0]).sum(1) + torch.arange(
            x.shape[0] * 2, device=place
        )

    counter = CompileCounterWithBackend(recanon.backend)
    dynamic = torch.compile(function, backend=counter, dynamic=True)
    for rows in (5, 64, 9):
        x = torch.randn(rows, 12, device=place, requires_grad=True)
        results = [it(x) for it in (dynamic, function)]
        assert_close(
            *((it, torch.autograd.grad(it.square().sum(), x)) for it in results), rtol=1e-4, atol=1e-3
        )
    assert (counter.frame_count, left_to_pytorch()) == (1, set())


def test_a_dynamic_graph_is_planned_once_and_its_layers_share_that_plan(place, monkeypatch):
    def layers(x, w):
        for _ in range(3):
            x = (F.layer_norm(x, [24]) / x.shape[0]).sin() @ w
        return x

    regions, call = set(), Region.__call__
    monkeypatch.setattr(Region, "__call__", lambda it, *given: regions.add(it) or call(it, *given))
    dynamic, w = compiled(layers), torch.randn(24, 24, device=place)
    for rows in range(1001, 1041, 2):
        x = torch.randn(rows, 24, device=place)
        torch._dynamo.mark_dynamic(x, 0)
        assert_close(dynamic(x, w), layers(x, w), rtol=1e-4, atol=1e-5)
    # The first may not write over its input.
    assert (len(regions), [it.plans for it in {region.native for region in regions}]) == (3, [1, 1])


def test_inputs_are_updated_after_all_that_reads_them_and_views_stay_views(place):
    def step(state, x):
        before = (state @ x).tanh()
        state.mul_(0.5).add_(x)
        made = before + state @ x
        return made, made[1:], state[0]

    ours, x = torch.randn(2, 6, 6, device=place)
    ours, theirs, x = ours.clone(), ours.clone(), x.clone()
    results = compiled(step)(ours, x)
    assert_close((results, ours), (step(theirs, x), theirs))
    assert (results[1].data_ptr(), results[2].data_ptr()) == (results[0][1].data_ptr(), ours.data_ptr())


def test_autocast_rounds_as_eager_does(place):
    model, x = (
        nn.Sequential(nn.Linear(8, 8), nn.ReLU(), nn.Linear(8, 8)).to(place),
        torch.randn(4, 8, device=place),
    )
    with torch.autocast(place, torch.bfloat16):
        assert_close(compiled(lambda x: model(x) * 3 + 1)(x), model(x) * 3 + 1, rtol=0, atol=0)


def test_an_optimizer_with_a_step_counter_compiles_once(place):
    ours = [torch.randn(size, device=place) for size in (5, 40)]
    theirs, counter = [it.clone() for it in ours], CompileCounterWithBackend(recanon.backend)
    optimizers = [torch.optim.AdamW(it, foreach=True, capturable=place == "cuda") for it in (ours, theirs)]
    steps = torch.compile(optimizers[0].step, backend=counter), optimizers[1].step
    for a, b in zip(ours, theirs, strict=True):
        a.grad = b.grad = torch.randn_like(a)
    for step in steps * 5:
        step()
    assert_close(ours, theirs)
    assert counter.frame_count == 1


def test_a_call_that_the_compiler_refuses_costs_only_itself(place, launches):
    def function(z, x):
        return (z * 2).prod().abs() + x.exp(), torch.cond(x.sum() > 0, torch.sin, torch.cos, [x + 1]), z * 1j

    z, x = torch.randn(4, dtype=torch.complex64, device=place), torch.randn(4, device=place)
    assert_close(compiled(lambda z, x: function(z, x)[:2])(z, x), function(z, x)[:2])
    assert any(
        it.name.startswith("aten.prod.") and "not supported" in it.reason for it in recanon.fallbacks()
    )
    assert launches and not {"aten.exp.default", "aten.mul.Tensor"} & {it.name for it in recanon.fallbacks()}
    assert_close(compiled(function)(z, x), function(z, x))


@pytest.mark.parametrize("seed", range(4))
def test_random_graphs_of_kernels_views_products_and_updates(seed, place):
    forms = [
        "A + B",
        "A * B.T",
        "(A @ B).tanh()",
        "A.softmax(0)",
        "A - B.mean(1)",
        "A.T",
        "A.cumsum(1).sin()",
    ]
    forms += [
        "torch.cat([A[:2], B[2:]])",
        "A * torch.ones_like(B)",
        "x.copy_(A.cos())",
        "A + torch.rand_like(B)",
    ]
    chance, lines, names = random.Random(seed), [], ["x", "y"]
    for at in range(24):
        lines.append(
            f"v{at} = {chance.choice(forms)}".replace("A", chance.choice(names[-4:])).replace(
                "B", chance.choice(names)
            )
        )
        names.append(f"v{at}")
    scope = {"torch": torch}
    exec(f"def function(x, y):\n {'; '.join(lines)}\n return {', '.join(names[2::3])}, x", scope)
    inputs, results = torch.randn(2, 5, 5, device=place), []
    for function in (compiled(scope["function"]), torch.compile(scope["function"], backend="aot_eager")):
        torch.manual_seed(seed)
        results.append(function(*(it.clone() for it in inputs)))
    assert_close(*results, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("trains", [False, True])
def test_convolutions_get_channels_last_and_nothing_else_shows_it(place, dynamic, trains, tmp_path):
    def function(x, w):
        y = F.conv2d(F.conv2d(x, w, padding=1).relu(), w) + 1
        halves = F.max_pool2d(y, 2).chunk(2, 1)
        return y, y[1:], y.view(y.shape[0], -1) * 2, halves[1], F.dropout(y), y.as_strided([9], [7]) + 1

    inputs = [torch.randn(it, device=place, dtype=torch.float64) for it in ([3, 4, 8, 8], [4, 4, 3, 3])]
    found = []
    for run in (compiled(function, dynamic=dynamic), function):
        torch.manual_seed(0)
        results = run(*(it.requires_grad_(trains) for it in inputs))
        assert results[1].data_ptr() == results[0][1].data_ptr()
        loss = sum(it.square().sum() for it in results)
        found.append([*results, *(torch.autograd.grad(loss, inputs) if trains else [])])
    assert_close(*found, check_stride=True)
    for result in compiled(lambda x, w: (y := F.conv2d(x, w), y.mT * 2), dynamic=dynamic)(*inputs):
        result.relu_()

    activities, run = [torch.profiler.ProfilerActivity.CPU], compiled(function, dynamic=dynamic)
    with torch.profiler.profile(activities=activities, record_shapes=True) as profile:
        run(*inputs)
    profile.export_chrome_trace(str(tmp_path / "trace.json"))
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    images = [it["args"]["Input Strides"][0] for it in events if it["name"] == "aten::convolution"]
    assert [strides[1] for strides in images] == [1, 1]


@pytest.fixture
def depthwise(place, monkeypatch):
    """The CPU then makes kernels of such convolutions too."""
    monkeypatch.setattr(parts, "DEPTHWISE_DEVICE", place)


def with_statistics(norm):
    for it in norm.state_dict().values():
        it.copy_(torch.rand_like(it.float()) + 0.5)
    return norm.eval()


@pytest.mark.parametrize("affine", [False, True])
@pytest.mark.parametrize("shape", [(5, 6), (2, 6, 7), (2, 6, 3, 4)])
@pytest.mark.parametrize("has_gradients", [False, True])
def test_a_batch_norm_with_kept_statistics_is_one_kernel(place, launches, affine, shape, has_gradients):
    kind = nn.BatchNorm2d if len(shape) == 4 else nn.BatchNorm1d
    model = nn.Sequential(with_statistics(kind(6, eps=0.1, affine=affine)), nn.ReLU()).to(place)
    x = torch.randn(shape, device=place, dtype=torch.bfloat16, requires_grad=has_gradients)
    with torch.set_grad_enabled(has_gradients):
        assert_close(compiled(model)(x), model(x), check_stride=True)
    assert ([*map(len, launches)], left_to_pytorch()) == ([1], set())


@pytest.mark.parametrize(
    "channels, options, is_fused",
    [
        (8, {"kernel_size": 3, "padding": 1}, True),
        (16, {"kernel_size": 3, "padding": 1, "stride": 2, "bias": False}, True),
        (8, {"kernel_size": (2, 4), "padding": (3, 0), "stride": (1, 2), "dilation": (3, 2)}, True),
        (8, {"kernel_size": 5}, False),
        (6, {"kernel_size": 3}, False),
    ],
)
@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.usefixtures("depthwise")
@torch.no_grad()
def test_small_depthwise_convolutions_are_kernels_in_inference(place, channels, options, is_fused, dynamic):
    model = nn.Sequential(
        nn.Tanh(),
        nn.Conv2d(channels, channels, groups=channels, **options),
        with_statistics(nn.BatchNorm2d(channels)),
        nn.ReLU6(),
    ).to(place)
    run = compiled(model, dynamic=dynamic)
    for side in (9, 12)[: 1 + dynamic]:
        x = torch.randn(3, channels, side, side + 2, device=place)
        assert_close(run(x), model(x), rtol=3e-3, atol=3e-3, check_stride=True)
    assert left_to_pytorch() == (set() if is_fused else {"convolution"})


@pytest.mark.usefixtures("depthwise")
@torch.no_grad()
def test_a_refused_region_keeps_its_batch_norm_and_its_convolution(place):
    def function(x, z):
        return (y := model(x)), (z * y.sum()).prod()

    model = nn.Sequential(nn.Conv2d(8, 8, 3, groups=8), with_statistics(nn.BatchNorm2d(8))).to(place)
    x, z = torch.randn(2, 8, 4, 4, device=place), torch.randn(2, dtype=torch.complex64, device=place)
    assert_close(compiled(function)(x, z), function(x, z), rtol=1e-2, atol=1e-2)
    assert left_to_pytorch() == {"prod"}


@pytest.mark.parametrize("angles", ["positions", "positions @ w"])
def test_sines_that_many_calls_broadcast_are_computed_before_them(place, launches, angles):
    scope = {}
    exec(f"def f(x, w, positions):\n t = ({angles}).sin() * 2\n return ((x @ w * t) @ w * t) @ w * t", scope)
    inputs = [torch.randn(it, device=place, dtype=torch.float64) for it in ([4, 8], [8, 8], [1, 8])]
    assert_close(compiled(scope["f"])(*inputs), scope["f"](*inputs))
    assert [any("sin(" in it.source for it in region) for region in launches] == [True, False, False, False]


def test_equal_calls_are_saved_once_but_for_outputs_and_random_ones(place):
    def function(x, a, b):
        products = x.sin() @ a + x.sin() @ b
        noise = torch.rand_like(x) - torch.rand_like(x)
        return products, noise, x.cos()[1:], x.cos()[1:], 1 / (x * 0.0) > 0, 1 / (x * -0.0) > 0

    x, a, b = (torch.randn(it, device=place, dtype=torch.float64) for it in ([5, 8], [8, 3], [8, 3]))
    found, kept = [], []
    for run in (function, compiled(function)):
        torch.manual_seed(0)
        kept.clear()
        with torch.autograd.graph.saved_tensors_hooks(lambda it: (kept.append(it), it)[1], lambda it: it):
            results = run(x, a.requires_grad_(), b.requires_grad_())
        found.append((results, torch.autograd.grad(results[0].square().sum(), [a, b])))
    assert_close(*found)
    assert results[2].data_ptr() != results[3].data_ptr()
    assert len(kept) == 1


@pytest.mark.parametrize(
    "loss", [torch.sgn, lambda y: (torch.complex(torch.ones_like(y), y).conj() * (1 + 2j)).real]
)
def test_gradients_that_are_lazily_zero_or_negated(place, loss):
    def function(x):
        return x.sin() * 2

    def gradient(run):
        x = torch.ones(1, device=place, requires_grad=True)
        return torch.autograd.grad(loss(run(x)).sum(), x)

    assert_close(gradient(compiled(function)), gradient(function))


@torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True)
def test_a_size_that_depends_on_a_convolution(place):
    def function(x, w):
        y = F.conv2d(x, w)
        return y[:, :, y.sum((0, 1, 3)) > 0] * 2

    inputs = [torch.randn(it, device=place, dtype=torch.float64) for it in ([2, 3, 8, 8], [4, 3, 3, 3])]
    assert_close(compiled(function)(*inputs), function(*inputs))


@pytest.mark.parametrize(
    "body, is_in_place",
    [
        ("cache[at] = new.cos(); return cache @ new.T", True),
        ("cache[2:4] = new.cos(); return cache.exp().sum(0)", True),
        ("cache[3] = new[0] + 1; return cache.T * 2", True),
        ("old = cache * 2; cache[at] = new; return old + cache", True),
        ("old = cache.clone(); cache[at] = new; return old.T", False),
        ("cache[1:] = cache[:-1].clone(); return cache + 1", False),
    ],
)
def test_a_part_of_an_input_is_written_where_it_lies(place, body, is_in_place):
    scope, new = {}, torch.randn(2, 4, device=place)
    exec(f"def step(cache, at, new):\n {body}", scope)
    ours, at = torch.randn(6, 4, device=place), torch.tensor([5, 1], device=place)
    theirs = ours.clone()
    assert_close((compiled(scope["step"])(ours, at, new), ours), (scope["step"](theirs, at, new), theirs))
    assert is_in_place <= any("a part of an input" in it.reason for it in recanon.fallbacks())


def test_composite_operators_are_fused_in_inference_mode(place):
    def function(x, w):
        resized = F.interpolate(x[None], scale_factor=2, mode="bilinear")
        return F.linear(F.layer_norm(x, [4]), w).softmax(-1).square().flatten(), resized

    x, w = torch.randn(2, 4, 4, device=place), torch.randn(4, 4, device=place)
    with torch.inference_mode():
        assert_close(compiled(function)(x, w), function(x, w))
    assert left_to_pytorch() == {"mm"}


def test_a_long_chain_of_views(place):
    def function(x):
        for _ in range(501):
            x = x.transpose(0, 1)
        return x + 1

    x = torch.randn(2, 3, device=place)
    assert_close(compiled(function)(x), function(x))


def test_an_argument_is_freed_after_its_last_use(place):
    def watching(region, _):
        return lambda *given: (held.append(first() is not None), region(*given))[1]

    def function(x, y):
        return [(x.sin() @ y).cos()]

    arguments, held = [torch.randn(8, 8, device=place) for _ in range(2)], []
    expected, first = function(*arguments), weakref.ref(arguments[0])
    traced = make_fx(function, tracing_mode="fake")(*arguments)
    assert_close(graph.compiled(traced, wrap=watching)(arguments), expected)
    assert (held, arguments) == ([True, False], [])


@pytest.mark.parametrize(
    "body, is_reused",
    [
        ("return y.sin() @ w", True),
        ("return y.softmax(1).view(8, 8, 64)", True),
        ("return y.T.contiguous() + 1", False),
        ("return y.flip(0).sin()", False),
        ("return y.sin(), y[1:]", False),
        ("return (y.sin() @ w) + y", False),
        ("return y.sin() @ w @ y.T", False),
    ],
)
def test_a_result_takes_the_memory_of_what_nothing_reads_again(place, body, is_reused, monkeypatch):
    def watched(region, *arguments, call=Region.__call__):
        results = call(region, *arguments)
        reused.append(results[0].data_ptr() == arguments[0].data_ptr())
        return results

    monkeypatch.setattr(Region, "__call__", watched)
    scope, reused = {}, []
    exec(f"def step(x, w):\n y = x @ w\n {body}", scope)
    x, w = torch.randn(2, 64, 64, device=place, dtype=torch.float64)
    assert_close(compiled(scope["step"])(x, w), scope["step"](x, w))
    assert reused[0] == is_reused


def test_a_backward_pass_writes_over_what_was_saved_only_if_it_cannot_be_repeated(place):
    def function(x, w):
        return (x @ w).sin()

    x, w = (torch.randn(64, 64, device=place, dtype=torch.float64, requires_grad=True) for _ in range(2))
    expected = torch.autograd.grad(function(x, w).sum(), x)
    for is_retained in (False, True):
        torch._dynamo.reset()
        saved = []
        with torch.autograd.graph.saved_tensors_hooks(
            lambda it, to=saved: (to.append(it), it)[1], lambda it: it
        ):
            loss = compiled(function)(x, w).sum()
        for _ in range(1 + is_retained):
            assert_close(torch.autograd.grad(loss, x, retain_graph=is_retained), expected)
        assert any(torch.equal(it, x @ w) for it in saved) == is_retained


@pytest.mark.parametrize("order", [torch.contiguous_format, torch.channels_last])
@pytest.mark.parametrize("shown", ["y.flatten(2)", "y.mean((2, 3))[None]", "y.view(2, -1)", "y.chunk(2)[1]"])
def test_a_backward_pass_leaves_the_outputs_alone(place, order, shown):
    scope = {"F": F}
    exec(
        f"def step(x, k):\n y = F.conv2d(x, k)\n return {shown}, y.sin().sum() + y.mean((2, 3)).sin().sum()",
        scope,
    )
    x, k = torch.randn(2, 8, 6, 6, device=place), torch.randn(8, 8, 3, 3, device=place, requires_grad=True)
    if ".view" not in shown:
        x = x.to(memory_format=order)
    output, loss = compiled(scope["step"])(x, k)
    before = output.detach().clone()
    loss.backward()
    assert torch.equal(output, before)


def test_changing_an_output_that_was_saved_as_a_view_is_an_error(place):
    x, w = (torch.randn(4, 4, device=place, requires_grad=True) for _ in range(2))
    y, z = compiled(lambda x, w: (y := x.sin(), y.t() @ w))(x, w)
    y.mul_(2)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        torch.autograd.grad(z.sum(), w)


def test_a_loss_and_a_pooling_keep_little_for_the_backward_pass(place):
    def loss(images, labels):
        return F.cross_entropy(F.max_pool2d(images, 3, 2, 1).flatten(1).float(), labels)

    images = torch.randn(4, 8, 16, 16, device=place, dtype=torch.bfloat16, requires_grad=True)
    labels, kept = torch.randint(512, [4], device=place), []
    with torch.autograd.graph.saved_tensors_hooks(lambda it: (kept.append(it), it)[1], lambda it: it):
        ours = compiled(loss)(images, labels)
    assert_close(
        *(torch.autograd.grad(it, images) for it in (ours, loss(images, labels))), rtol=0.02, atol=1e-4
    )
    assert {it.dtype for it in kept if it.numel() >= 2048} <= {torch.bfloat16, torch.int8}


@needs_gpu
@pytest.mark.parametrize("place", ["cuda"], indirect=True)
def test_a_training_step_follows_the_stream_into_a_cuda_graph(place):
    def function(x, w):
        return F.dropout(F.layer_norm(x @ w, [64]), 0.5).tanh().sum(0).square().sum()

    def step(run):
        return torch.autograd.grad(run(x, w), w)[0]

    x, w = (torch.randn(size, 64, device=place, dtype=torch.float64) for size in (4096, 64))
    run, stream, captured = compiled(function), torch.cuda.Stream(), torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        w.requires_grad_()
        step(run)
    with torch.cuda.graph(captured, stream=stream):
        gradient = step(run)
    for seed in (1, 2):
        x.normal_()
        torch.manual_seed(seed)
        captured.replay()
        torch.manual_seed(seed)
        assert_close(gradient, step(function))


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
@pytest.mark.parametrize("place", ["cuda"], indirect=True)
def test_a_graph_on_two_gpus(place):
    def function(x):
        return (x.sin().to("cuda:1") * 2).softmax(0), x + 1

    x = torch.randn(64, device=place)
    assert_close(compiled(function)(x), function(x))
    assert torch.cuda.current_device() == 0


@pytest.mark.parametrize("wrap", [compiled, recanon.native])
def test_floats_from_integers_and_numbers_have_the_default_dtype(place, wrap):
    def function(x):
        made = (
            torch.full([4], 0.1, device=place),
            torch.arange(0, 1, 0.3, device=place),
            torch.where(x > 1, 0.1, 0.2),
        )
        return x / 3, (x * 0.1).exp() + 1, x.sin(), (x > 1) * 0.3, x + 2**24 > 2.0**24 + 0.5, *made

    x = torch.arange(4, device=place)
    torch.set_default_dtype(torch.float64)
    try:
        assert_close(wrap(function)(x), function(x), rtol=1e-14, atol=0)
    finally:
        torch.set_default_dtype(torch.float32)
    assert not left_to_pytorch() & {"exp", "add"}


INTERRUPTED = """
import pathlib, time, torch
from recanon._backend.graph import compiled
from torch.fx.experimental.proxy_tensor import make_fx

def chain(x):
    for count in range(30):
        for _ in range(count + 1):
            x = x.sin()
        x = x @ x
    return x

compiled(make_fx(chain)(torch.ones(4, 4)))
while not pathlib.Path("compiles").exists():
    time.sleep(0.02)
raise KeyboardInterrupt
"""


def test_a_process_ends_without_the_kernels_that_it_has_not_begun(tmp_path):
    (tmp_path / "cc.sh").write_text('echo >> compiles; sleep 0.2; exec cc "$@"')
    asked = {"CC": "sh cc.sh", "RAYON_NUM_THREADS": "1", "RECANON_CACHE_DIR": str(tmp_path / "cache")}
    environment = os.environ | asked | {"PYTHONPATH": str(ROOT / "python")}
    command = [sys.executable, "-c", INTERRUPTED]
    ended = subprocess.run(
        command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300
    )
    assert ended.stderr.count("Traceback") == 1 and ended.stderr.endswith("KeyboardInterrupt\n"), ended.stderr
    assert (tmp_path / "compiles").read_text().count("\n") < 30
