"""`@recanon.native`."""

import argparse
import dataclasses
import functools
import multiprocessing
import os
import random
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import recanon
import torch
import torch.nn.functional as F
from conftest import ROOT, needs_gpu
from recanon._decorator.trace import Trace
from torch.testing import assert_close


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def place(request):
    torch.manual_seed(0)
    recanon.fallbacks(clear=True)
    with torch.device(request.param):
        yield request.param
    assert not recanon.fallbacks()


@pytest.fixture
def planned(monkeypatch):
    """For each trace that has run, the sources of its kernels."""
    sources, bound = {}, Trace.bound

    def watched(trace, tensors, device, is_moved):
        sources[trace] = [
            it.source for it in trace.graph_on(device).bind([*tensors, *trace.numbers]).launches
        ]
        return bound(trace, tensors, device, is_moved)

    monkeypatch.setattr(Trace, "bound", watched)
    return sources.values()


def scaled_sum(x, y, scale=1.5):
    return x * scale + y


def test_importing_and_decorating_need_no_pytorch():
    code = (
        "import recanon, sys; recanon.native(abs); sys.exit('torch' in sys.modules or 'numpy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-B", "-c", code], cwd=ROOT / "python").returncode == 0


def test_common_functions_are_decomposed(place):
    def block(x, weight):
        images = x.view(2, 4, 3, 4)
        return {
            "norms": (F.layer_norm(x, [16], weight, weight), F.rms_norm(x, [16]), F.normalize(x)),
            "images": (F.group_norm(images, 2), F.batch_norm(images, weight[:4], weight[4:8].abs())),
            "softmax": [x.softmax(-1), x.log_softmax(1), x.logsumexp(1)],
            "activations": [F.gelu(x), F.silu(x), F.softplus(x), F.hardswish(x), 1 - x.square()],
            "statistics": [x.mean(), x.std(1), x.var(1), F.mse_loss(x, x * weight)],
            "made": torch.stack([x, torch.ones_like(x)]) + torch.arange(16) + torch.zeros(16),
            "picked": x[1:, ::2].T.contiguous().to(torch.float16),
            "others": (None, 3, x.shape[0]),
        }

    x, weight = torch.randn(6, 16), torch.randn(16)
    assert_close(recanon.native(block)(x, weight=weight), block(x, weight), check_stride=True)


def test_images_volumes_and_complex_numbers(place):
    def block(image, turns):
        pairs = torch.view_as_complex(image.view(2, 4, 6, 4, 2))
        return [
            *(F.interpolate(image, (11, 5), mode=it) for it in ("bilinear", "bicubic")),
            F.interpolate(image, scale_factor=1.7, mode="bicubic", align_corners=True),
            F.interpolate(image[None], scale_factor=1.5, mode="trilinear"),
            F.max_pool3d(image, 2),
            torch.view_as_real(pairs * turns).flatten(-2),
            (pairs * torch.conj_physical(turns)).imag + 1,
            *torch._foreach_norm([image, image + 1]),
        ]

    image, turns = torch.randn(2, 4, 6, 8), torch.randn(6, 4, dtype=torch.complex64)
    assert_close(recanon.native(block)(image, turns), block(image, turns), check_stride=True)
    assert_close(recanon.native(lambda it: it * 2)(turns.conj()), turns.conj() * 2)
    assert [it.reason for it in recanon.fallbacks(clear=True)] == ["an argument is not a plain tensor"]


def test_updates_in_place_reach_the_arguments(place):
    def step(weight, momentum, gradient):
        momentum.mul_(0.9).add_(gradient)
        weight -= 0.1 * momentum
        weight[0] = 0
        weight[gradient > 1] = -1
        return weight

    ours = [torch.randn(5, 8), torch.randn(5, 16)[:, 1::2], torch.randn(5, 8)]
    theirs, compiled = [it.clone() for it in ours], recanon.native(step)
    for _ in range(2):
        version = ours[0]._version
        assert_close(compiled(*ours), step(*theirs))
        assert_close(ours, theirs)
        assert ours[0]._version > version
    with pytest.raises(recanon.RecanonError, match="overlaps"):
        compiled(ours[0], ours[1], ours[0])


def test_a_signature_is_compiled_once(place, planned):
    compiled = recanon.native(scaled_sum)
    for rows, scale in [(40, 1.5), (40, 1.5), (56, 1.5), (56, 0.3)]:
        x, y = torch.randn(rows, 64), torch.randn(64)
        assert_close(compiled(x, y, scale), scaled_sum(x, y, scale))
    assert len(planned) == 3 and len({*map(tuple, planned)}) == 1


def test_other_layouts_do_not_share_a_wrong_kernel(place):
    compiled, y, long = recanon.native(scaled_sum), torch.randn(3, 4), torch.randn(40)
    rows = [torch.randn(1, 4), torch.randn(3, 4), torch.randn(4, 3).T, torch.randn(4).expand(3, 4)]
    for x in [*rows, long[1:13].view(3, 4), long[4:16].view(3, 4), y, y.double(), y[:, :1], y[:0, None]]:
        assert_close(compiled(x, y), scaled_sum(x, y), check_stride=x.numel() > 0)


def test_scalars_that_python_calls_equal_are_told_apart():
    compiled, x = recanon.native(lambda x, scale: x * scale), torch.arange(1, 9)
    assert [compiled(x, scale).dtype for scale in (1, 1.0)] == [torch.int64, torch.float32]
    assert [compiled(x, scale).signbit().all() for scale in (0.0, -0.0)] == [False, True]


def test_offsets_into_storage_are_those_of_the_call():
    def window(x):
        return x.as_strided([4], [3], 2) + x

    compiled, whole = recanon.native(window), torch.randn(64)
    for x in (whole[:4], whole[21:25]):
        assert_close(compiled(x), window(x))


def test_tensors_from_elsewhere_are_read_on_each_call(place):
    inner = recanon.native(torch.nn.LayerNorm(8))
    outer, x = recanon.native(lambda x: inner(x) * torch.tensor([2.0] * 8)), torch.randn(3, 8)
    with torch.no_grad():
        for _ in range(2):
            inner.__wrapped__.bias += 1
            assert_close(outer(x), inner.__wrapped__(x) * 2)


def test_arrays_keep_the_rules_of_numpy():
    def standardize(x, counts, scale):
        centred = x - x.mean(axis=1, keepdims=True)
        x[:, 0] += 1
        return np.where(centred > 0, np.exp(-centred), 0) / x.std() * scale, counts / 2, np.sum(x), x.max(1)

    ours = np.random.default_rng(0).normal(size=(5, 8)).astype(np.float32)
    theirs, counts = ours.copy(), np.broadcast_to(np.arange(8), (5, 8))
    results = recanon.native(standardize)(ours, counts, np.float32(3))
    for result, expected in zip(results, standardize(theirs, counts, np.float32(3)), strict=True):
        assert type(result) is type(expected)
        np.testing.assert_allclose(result, expected, rtol=1e-5, strict=True)
    np.testing.assert_array_equal(ours, theirs)


def double(x):
    x *= 2


def test_an_array_that_must_be_copied_warns_once_and_is_written_back():
    compiled, x = recanon.native(double), np.arange(8.0)
    with pytest.warns(UserWarning, match="has to copy") as caught:
        assert compiled(x[::-2]) is compiled(x[::-2]) is None
    assert [it.filename for it in caught] == [__file__]
    assert x.tolist() == [0, 4, 2, 12, 4, 20, 6, 28]
    x.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        compiled(x[::2])


def test_what_the_compiler_lacks_runs_in_pytorch_or_numpy_and_is_named():
    def product(x):
        x += 1
        return (x @ x).exp()

    recanon.fallbacks(clear=True)
    ours, theirs = torch.zeros(2, 3, 3)
    assert_close((recanon.native(product)(ours), ours), (product(theirs), theirs))
    assert recanon.native(lambda x: np.polyval(x, 2))(np.ones(3)) == 7
    branching = recanon.native(lambda x: x + 1 if x.sum() > 0 else x - 1)
    assert [branching(torch.tensor([it])).item() for it in (5, -5)] == [6, -6]
    said = " ".join(f"{it.name} {it.reason}" for it in recanon.fallbacks())
    assert all(it in said for it in ("aten.mm", "numpy.polyval", "depends on a tensor's values"))

    x = torch.tensor([1.0, 2.0], requires_grad=True)
    with torch.enable_grad():
        recanon.native(lambda x: x.square().sum())(x).backward()
    assert x.grad.tolist() == [2, 4]
    with pytest.raises(IndexError):
        recanon.native(lambda x, at: x[at])(torch.ones(3), torch.tensor([3]))
    with pytest.raises(ValueError, match="tpu"):
        recanon.native(target="tpu")


SCALE = 2.0


class Scaled(torch.nn.Module):
    factor = 1

    def __init__(self):
        super().__init__()
        self.norm, self.shifts, self.array = torch.nn.BatchNorm1d(4), [0.5], np.ones(4, np.float32)

    def forward(self, x):
        return self.norm(x) * SCALE * self.factor + self.shifts[0] + float(self.array.sum())


@torch.no_grad()
def test_a_change_to_any_state_that_it_reads_is_seen(place, planned, monkeypatch):
    model, x = Scaled(), torch.randn(6, 4)
    function = recanon.native(lambda x: model(x))
    changes = [
        model.eval,
        lambda: monkeypatch.setitem(globals(), "SCALE", 3.0),
        lambda: monkeypatch.setattr(Scaled, "factor", 5),
        lambda: model.shifts.insert(0, 7),
        lambda: model.array.fill(2),
        lambda: setattr(model.norm, "weight", torch.nn.Parameter(torch.randn(4))),
        lambda: setattr(model.norm, "eps", 1.0),
        lambda: model.norm.register_forward_hook(lambda _, __, result: -result),
    ]
    function(x)
    for change in changes:
        change()
        assert_close([function(x), function(x)], [model(x)] * 2)
    assert len(planned) == 1 + len(changes)


@pytest.mark.parametrize("make", [torch.ones, np.ones])
def test_a_function_that_changes_state_or_draws_numbers_runs_each_time(make):
    state = {"step": 0, "total": 0}

    @recanon.native
    def step(x):
        state["step"] += 1
        state["total"] = state["total"] + x * state["step"]
        return state["total"]

    assert [step(make(2))[0] for _ in range(3)] == [1, 3, 6]
    noisy = recanon.native(lambda x: x * random.random())
    assert noisy(make(1))[0] != noisy(make(1))[0]


def test_threads_and_forks():
    compiled = recanon.native(target="cpu")(scaled_sum)

    def is_right(rows):
        x = torch.randn(rows, 8)
        return torch.equal(compiled(x, x), scaled_sum(x, x))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(is_right, range(2, 10)))

    def compile_in_the_child():
        os._exit(not recanon.native(lambda x: x * 7 - x)(large).eq(6).all())

    large = torch.ones(1 << 20, device="cpu")
    compiled(large, large)
    child = multiprocessing.get_context("fork").Process(target=compile_in_the_child)
    child.start()
    assert is_right(10)
    child.join(60)
    assert child.exitcode == 0


@needs_gpu
def test_a_call_follows_the_stream_into_a_cuda_graph():
    compiled, x = recanon.native(lambda x: x.softmax(0)), torch.randn(3000, 40, device="cuda")
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        assert ThreadPoolExecutor(1).submit(compiled, x).result().is_cuda
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = compiled(x)
    x.normal_()
    graph.replay()
    assert_close(result, x.softmax(0))


@needs_gpu
@pytest.mark.parametrize("home, target", [("cpu", "cuda"), ("cuda", "cpu")])
def test_tensors_are_copied_to_the_target_and_back_with_one_warning(home, target):
    compiled = recanon.native(target=target)(lambda x: x.add_(1) * 2)
    x = torch.zeros(4, 9, device=home)[:, 1::2]
    with pytest.warns(UserWarning, match="has to copy") as caught:
        results = compiled(x), compiled(x)
    assert len(caught) == 1
    assert_close((*results, x), tuple(torch.full_like(x, value) for value in (2, 4, 2)))


def test_an_updated_argument_is_returned_as_itself():
    def doubled(x):
        x.mul_(2)
        return x, x[1:], x + torch.empty_like(x).zero_()

    x = torch.ones(4)
    whole, part, other = recanon.native(doubled)(x)
    whole.add_(1), part.add_(1), other.add_(5)
    assert (x.tolist(), other.tolist()) == ([3, 4, 4, 4], [7] * 4)
    square = torch.arange(4).view(2, 2)
    assert recanon.native(lambda x: x.t_())(square).tolist() == square.tolist() == [[0, 2], [1, 3]]


def test_numbers_beside_arrays_keep_their_values():
    def mixed(wide, narrow):
        return np.where(wide > 0, wide, 0.1), np.where(wide > 0, 0.1, 0.2), narrow < 300, narrow == -1

    arrays = np.array([2**24 + 1, -1]), np.array([100, 255], np.uint8)
    for ours, theirs in zip(recanon.native(mixed)(*arrays), mixed(*arrays), strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)


def test_tensors_that_are_no_arguments_are_written_once_and_read_each_time():
    average, scale, norm = torch.full([4], 8.0), torch.tensor(2.0), torch.nn.BatchNorm1d(4, affine=False)

    @recanon.native
    def update(x):
        average.mul_(0.5)
        return norm(x) + average

    recanon.fallbacks(clear=True)
    assert [update(torch.ones(2, 4))[0, 0].item() for _ in range(3)] == pytest.approx([4, 2, 1])
    assert (norm.num_batches_tracked.item(), recanon.fallbacks()) == (3, [])
    for scaled in map(recanon.native, [lambda x: x * scale.item(), lambda x: x * scale.tolist()]):
        assert [scaled(scale.fill_(it).clone()).item() for it in (2, 3)] == [4, 9]


@dataclasses.dataclass
class Settings:
    scale: object = 2.0


class Inheriting(Settings):
    def __init__(self):
        pass


@pytest.mark.parametrize(
    "make",
    [
        Settings,
        argparse.Namespace,
        threading.local,
        lambda: torch.ones(1),
        lambda: lambda: 0,
        lambda: Inheriting,
    ],
)
def test_an_attribute_of_any_object_is_seen_to_change(make, monkeypatch):
    holder, x = make(), torch.ones(2)
    function = recanon.native(lambda x, given: x * getattr(holder, "scale", 2.0) * given.scale)
    given = Settings()
    assert function(x, given)[0] == 4
    monkeypatch.setattr(holder, "scale", 3.0, raising=False)
    assert function(x, given)[0] == 6
    given.scale = 5
    assert function(x, given)[0] == 15


def test_what_a_trace_cannot_repeat_happens_on_each_call(capsys):
    x, made, weight = torch.ones(2), [], torch.ones(2)
    steps = functools.lru_cache(lambda count: torch.arange(count))
    effects = [
        lambda x, made: made.append(x + 1),
        lambda x, _: print(x.tolist()),
        lambda x, _: setattr(weight, "grad", x * 2),
        lambda x, _: x * steps(2),
    ]
    for function in map(recanon.native, effects):
        function(x, made), function(x, made)
    assert_close((made, weight.grad, steps(2)), ([x + 1] * 2, x * 2, torch.arange(2)))
    assert capsys.readouterr().out == "[1.0, 1.0]\n" * 2
    assert recanon.native(lambda x: Settings(x + 1))(x).scale.tolist() == [2, 2]
    seeded = recanon.native(lambda x: (torch.manual_seed(0), torch.rand_like(x))[1])
    assert_close(seeded(x), seeded(x))


def test_identity_and_the_modes_of_autograd_are_the_callers():
    x = torch.ones(2)
    same = recanon.native(lambda a, b: (a, a + (a is b) + 2 * torch.is_grad_enabled()))
    with torch.no_grad():
        assert same(x, x)[0] is x and [same(x, it)[1][0] for it in (x, x.clone())] == [2, 1]
        assert recanon.native(torch.enable_grad()(lambda x: x * 2))(x.clone().requires_grad_()).grad_fn
    with torch.enable_grad():
        assert same(x, x)[1][0] == 4
    tripled = recanon.native(lambda x: x * 3)
    assert_close((torch.func.jvp(tripled, (x,), (x,))[1], torch.vmap(tripled)(x)), (x * 3, x * 3))
    assert_close(tripled(x.to_sparse()).to_dense(), x * 3)
