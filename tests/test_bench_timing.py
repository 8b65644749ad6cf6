"""The timer of a Python worker, with stand-ins for CUDA where there is no GPU."""

import itertools
from types import SimpleNamespace

import pytest
import torch
from conftest import needs_gpu
from recanon._bench.timing import TRIAL_LEADS, Timer


def test_inductors_autotuner_is_timed_by_us_and_restores_nothing_from_the_host(monkeypatch):
    from torch._inductor.runtime.benchmarking import benchmarker
    from torch._inductor.runtime.triton_heuristics import CachingAutotuner

    # Both are put back after the test.
    monkeypatch.setitem(vars(benchmarker), "benchmark_gpu", benchmarker.benchmark_gpu)
    monkeypatch.setattr(
        CachingAutotuner, "copy_args_to_cpu_if_needed", CachingAutotuner.copy_args_to_cpu_if_needed
    )
    monkeypatch.setattr(torch.cuda, "max_memory_allocated", lambda: pytest.fail("the peak was consulted"))
    timer = Timer(on_gpu=False, is_cold=False)

    def on_gpu(run, runs, leads):
        run()
        return [900.0] + [4.0] * (runs - 1)

    timer._on_gpu = on_gpu
    timer.time_inductors_trials()

    def launcher(x, stream):
        x.add_(1)

    launcher.config = SimpleNamespace(kwargs={})
    launcher.n_spills, tuner, x = 0, object.__new__(CachingAutotuner), torch.zeros(1)
    vars(tuner).update(
        custom_kernel=False,
        inductor_meta={},
        optimize_mem=True,
        fn=SimpleNamespace(arg_names=["x"]),
        mutated_arg_names=["x"],
        reset_to_zero_arg_names=[],
        device_props=SimpleNamespace(type="cuda"),
        get_device_interface=lambda: SimpleNamespace(get_raw_stream=int, current_device=int),
    )
    assert (tuner.bench(launcher, x), x.item()) == (0.004, 0)


def test_a_trial_is_repeated_if_the_gpu_caught_up_with_the_host(monkeypatch):
    leads = []

    def event(**_):
        def has_caught_up():
            return leads[-1] < 4 * leads[0]

        return SimpleNamespace(
            record=lambda: None, query=has_caught_up, elapsed_time=lambda _: 0.09 if has_caught_up() else 0.01
        )

    monkeypatch.setattr(torch.cuda, "Event", event)
    monkeypatch.setattr(torch.cuda, "_sleep", leads.append)
    timer = Timer(on_gpu=False, is_cold=False)
    assert timer._on_gpu(lambda: None, 3, TRIAL_LEADS) == [10.0] * 3
    assert len(leads) == 2


def test_the_gpu_is_waited_for_after_every_few_runs(monkeypatch):
    steps = []
    event = SimpleNamespace(record=lambda: None, elapsed_time=lambda _: 0.01)
    monkeypatch.setattr(torch.cuda, "Event", lambda **_: event)
    monkeypatch.setattr(torch.cuda, "_sleep", lambda _: steps.append("("))
    timer = Timer(on_gpu=False, is_cold=False)
    timer.wait = lambda: steps.append(")")
    assert timer._on_gpu(lambda: steps.append("r"), 14) == [10.0] * 14
    assert "".join(steps) == "r(rrrrrr)(rrrrrr)(rr)"


@pytest.mark.parametrize("is_cold, expected", [(True, "frf[r]f[r]"), (False, "r[r][r]")])
def test_a_cold_cache_is_emptied_before_each_run_and_outside_its_time(monkeypatch, is_cold, expected):
    steps, marks = [], itertools.cycle("[]")
    event = SimpleNamespace(record=lambda: steps.append(next(marks)), elapsed_time=lambda _: 0.01)
    monkeypatch.setattr(torch.cuda, "Event", lambda **_: event)
    monkeypatch.setattr(torch.cuda, "_sleep", lambda _: None)
    timer = Timer(on_gpu=False, is_cold=is_cold)
    timer.flush = SimpleNamespace(zero_=lambda: steps.append("f"))
    timer._on_gpu(lambda: steps.append("r"), 2)
    assert "".join(steps) == expected


@pytest.fixture
def gpu_timer():
    timer = Timer(on_gpu=True, is_cold=True)
    yield timer
    timer.release()
    torch.cuda.set_stream(torch.cuda.default_stream())


@needs_gpu
def test_a_program_that_cannot_be_captured_is_timed_and_spoils_nothing(gpu_timer):
    x = torch.ones(1 << 24, device="cuda")
    reserved = torch.cuda.memory_reserved()
    for function, expected in [
        (lambda: (x + torch.rand_like(x)).nonzero(), None),
        (lambda: torch.rand_like(x), 1),
    ]:
        function()
        run, kernels = gpu_timer.prepare(function)
        assert (len(gpu_timer.rounds(run)), kernels) == (5, expected)
    del run
    gpu_timer.release()
    assert torch.cuda.memory_reserved() < reserved + x.nbytes


@needs_gpu
@pytest.mark.parametrize("elements, places", [(1 << 8, 5), (1 << 22, 5), (1 << 29, 1)])
def test_each_round_writes_to_other_memory_unless_it_is_large(gpu_timer, elements, places):
    x, seen = torch.ones(elements, device="cuda"), []
    replay, kernels = gpu_timer.prepare(lambda: seen.append((x + 1).data_ptr()))
    assert (len(gpu_timer.rounds(replay)), kernels) == (5, 1)
    assert len(set(seen)) == places
