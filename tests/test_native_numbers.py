"""`@recanon.native` with numbers that change from call to call."""

import contextlib
import math
import operator
import types

import pytest
import recanon
import torch
from conftest import needs_gpu
from recanon._decorator import trace
from torch.overrides import handle_torch_function, has_torch_function
from torch.testing import assert_close


def same(ours, theirs):
    assert_close(ours, theirs, rtol=0, atol=0, equal_nan=True)


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def place(request):
    torch.manual_seed(0)
    with torch.device(request.param):
        yield request.param


@pytest.fixture
def traces(monkeypatch):
    made, real = [], trace.trace
    monkeypatch.setattr(trace, "trace", lambda *given: made.append(None) or real(*given))
    return made


@torch.no_grad()
def adam(p, g, m, v, step, rate):
    m.lerp_(g, 0.1)
    v.mul_(0.999).addcmul_(g, g, value=0.001)
    p.addcdiv_(m, v.sqrt() / math.sqrt(1 - 0.999**step) + 1e-8, value=-rate / (1 - 0.9**step))
    return step + 1


def adam_of_lists(p, g, m, v, step, rate):
    torch._foreach_lerp_([m], [g], 0.1)
    roots = torch._foreach_div(torch._foreach_sqrt([v]), [math.sqrt(1 - 0.999**step)])
    torch._foreach_addcdiv_([p], [m], roots, [-rate / (1 - 0.9**step)])
    return step + 1


@pytest.mark.parametrize("function", [adam, adam_of_lists])
def test_adam_is_not_traced_for_each_step(place, traces, function):
    recanon.fallbacks(clear=True)
    ours, native = [torch.rand(30, 70) + 1 for _ in range(4)], recanon.native(function)
    theirs = [it.clone() for it in ours]
    for step in range(1, 30):
        assert native(*ours, step, 0.1 / step) == function(*theirs, step, 0.1 / step)
        assert_close(ours, theirs)
    assert (len(traces), recanon.fallbacks()) == (2, [])


def test_each_operator_takes_each_number_as_eager_does(place, traces):
    both_ways = [operator.add, operator.sub, operator.mul, operator.truediv, operator.lt, operator.ge]

    def function(x, y, number):
        return (
            [it(*operands) for it in both_ways for operands in ((x, number), (number, x))],
            [x**number, x.add(y, alpha=number), x.sub(y, alpha=number), x.lerp(y, number)],
            [
                x.addcmul(y, y, value=number),
                x.addcdiv(y, y, value=number),
                x.div(number, rounding_mode="floor"),
            ],
            [x.clamp(number, 9.0), x.clamp_min(number), x.clamp_max(number), x > number, x <= number],
            [torch._foreach_pow([x], number), torch._foreach_lerp([x], [y], number)],
            [torch._foreach_clamp_min([x], number), torch._foreach_addcmul([x], [y], [y], number)],
        )

    (x, y), native = torch.rand(2, 40) + 0.5, recanon.native(function)
    for number in (0.3, 0.7, 0.5, 2, 1.0, -1, 0.0, -0.0, 3, -2.5):
        assert_close(native(x, y, number), function(x, y, number), equal_nan=True)
    # Zeros have traces of their own.
    assert len(traces) == 4
    assert_close(native(x, y, math.inf)[0], function(x, y, math.inf)[0])


def test_a_number_that_decides_anything_else_is_traced_again(place):
    def other_calls(x, step):
        return x * step if step < 5 else x / step

    def more_calls(x, step):
        y = x * step
        return y.neg_() if step > 4 else y

    def other_result(x, step):
        return (x * step, x + step)[step % 3 == 0]

    def catches(x, step):
        try:
            y = x * step if step < 5 else x / step
        except BaseException:
            y = x * step
        return y

    def other_mode(x, step):
        with torch.autocast(place, torch.bfloat16, enabled=step > 4):
            return x @ x * step

    sizes = [lambda x, step: x[:step] * step, lambda x, step: (x * step).sum(step % 2)]
    dtypes = [lambda x, step: x.long() * (step if step < 5 else step / 2)]
    x = torch.randint(9, [8, 8]).float()
    for function in (other_calls, more_calls, other_result, catches, other_mode, *sizes, *dtypes):
        native = recanon.native(function)
        for step in range(2, 8):
            assert_close(native(x, step), function(x, step))


def test_numbers_may_come_from_python_state_and_pass_through_products(place, traces):
    settings = types.SimpleNamespace(scale=2.0, weight=torch.randint(9, [4, 4]).float())

    def function(x):
        return (x * settings.scale) @ settings.weight - settings.scale

    x, native = torch.randint(9, [4, 4]).float(), recanon.native(function)
    for settings.scale in (2.0, 3.0, 5.0, 7.0):
        same(native(x), function(x))
    assert len(traces) == 2
    settings.weight = settings.weight + 1
    same(native(x), function(x))
    settings.weight.data = settings.weight[:, :2].clone()
    same(native(x), function(x))


def test_what_a_function_with_its_own_dispatch_reads_is_seen():
    scales = [2.0]

    def scaled(x):
        return handle_torch_function(scaled, [x], x) if has_torch_function([x]) else x * scales[0]

    x, native = torch.ones(3), recanon.native(lambda x: scaled(x))
    for scales[0] in (2.0, 3.0, 5.0):
        same(native(x), x * scales[0])


def test_an_effect_at_a_later_step_happens_once():
    noted = []

    def function(x, step):
        if step == 5:
            noted.append(step)
        return x * step

    x, native = torch.ones(3), recanon.native(function)
    for step in range(2, 8):
        same(native(x, step), x * step)
    assert noted == [5]


def assigned(x, number):
    x = x.clone()
    x[x > 0] = number
    return x


def guarded(x, number):
    x = x.clone()
    with contextlib.suppress(RuntimeError):
        x.masked_fill_(x > 0, number)
    return x


CONVERTING = [
    assigned,
    lambda x, number: x.masked_fill(x > 0, number),
    lambda x, number: torch.full_like(x, number),
    lambda x, number: x.clamp(min=number),
    lambda x, number: x**number,
    lambda x, number: torch.add(x, x, alpha=number),
    lambda x, number: torch.nn.functional.pad(x, (1, 1), value=number),
    lambda x, number: torch.where(x < 0, x, number),
    guarded,
]


@pytest.mark.parametrize(
    ("dtype", "number"), [(torch.float16, -1e9), (torch.float32, 1e39), (torch.int8, 128)]
)
def test_a_number_that_overflows_fails_as_in_eager(place, dtype, number):
    x = torch.ones(3, dtype=dtype)

    def outcome(function):
        try:
            return function(x, number).tolist()
        except RuntimeError:
            return "fails"

    expected = [*map(outcome, CONVERTING)]
    assert expected.count("fails") >= 5
    recanon.fallbacks(clear=True)
    assert [outcome(recanon.native(it)) for it in CONVERTING] == expected
    assert not recanon.fallbacks()


def test_a_changing_number_is_followed_to_the_end_of_its_range(traces):
    x, native = torch.ones(3, dtype=torch.float16), recanon.native(lambda x, number: x.clamp(min=number))
    for number in (2.0, 3.0, 65504.0):
        same(native(x, number), x.clamp(min=number))
    assert len(traces) == 2
    with pytest.raises(RuntimeError, match="overflow"):
        native(x, 1e5)


def capped(x, step):
    return x * min(torch.tensor(0.25) * step, torch.tensor(1.0))


def reads_a_constant(x, step):
    correction = 1 - torch.tensor(0.9) ** step
    return x / correction, correction.item()


def without_a_tensor(x, step):
    return x[torch.div(step, 2, rounding_mode="floor")]


def marks_a_tensor(x, step):
    y = x * 2
    y.scale = getattr(y, "scale", step)
    return y * y.scale


def in_doubles(x, step):
    torch.set_default_dtype(torch.float64)
    y = torch.arange(step) / 3
    torch.set_default_dtype(torch.float32)
    return y


@pytest.mark.parametrize("function", [capped, reads_a_constant, without_a_tensor, marks_a_tensor, in_doubles])
def test_nothing_of_an_earlier_call_or_of_a_stand_in_shows(place, function):
    x, native = torch.rand(8), recanon.native(function)
    for step in range(1, 8):
        assert_close(native(x, step), function(x, step))


def test_a_function_that_makes_other_calls_still_undoes_what_it_has_set():
    layer = torch.nn.Dropout()

    def function(x, length):
        torch.set_grad_enabled(False)
        layer.eval()
        y = layer(x)[:length] * 2
        layer.train()
        torch.set_grad_enabled(True)
        return y

    recanon.fallbacks(clear=True)
    x, native = torch.rand(8), recanon.native(function)
    with torch.enable_grad():
        for length in range(1, 4):
            same(native(x, length), x[:length] * 2)
            assert (torch.is_grad_enabled(), layer.training, recanon.fallbacks()) == (True, True, [])


def test_a_branch_on_zero_and_an_unused_result_cost_no_more_traces(traces):
    def function(x, rate, decay):
        x * rate
        return (x * (1 - rate * decay) if decay else x) - rate

    x, native = torch.rand(8), recanon.native(function)
    for rate in (0.1, 0.2, 0.3, 0.4):
        for decay in (0.0, 0.5):
            same(native(x, rate, decay), function(x, rate, decay))
    assert len(traces) == 4


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.skipif(not hasattr(torch.jit, "trace"), reason="this PyTorch has no TorchScript")
def test_a_function_may_call_torchscript():
    x, scripted = torch.rand(3), torch.jit.trace(torch.neg, torch.ones(3))
    same(recanon.native(lambda x: scripted(x) * 2)(x), x * -2)


def test_a_negative_power_of_integers_fails_as_in_eager():
    with pytest.raises(RuntimeError, match="negative"):
        recanon.native(lambda x: x**-1)(torch.arange(1, 4))
