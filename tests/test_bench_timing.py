"""The timer of a Python worker, with stand-ins for CUDA where there is no GPU."""

import itertools
import weakref
from types import SimpleNamespace

import pytest
import torch
from conftest import needs_gpu
from recanon._bench.method import Method
from recanon._bench.replay import Replay
from recanon._bench.timing import Timer
from recanon._bench.tuning import Trials

# Not the real numbers, so that one which the timer had of its own would show.
METHOD = Method(
    wake_cycles=1_000_000,
    estimating_runs=3,
    rounds=4,
    gpu_round_us=70,
    cpu_round_us=9_000,
    fewest_in_round=2,
    most_in_round=9,
    most_moved_bytes=1 << 29,
    most_in_batch=5,
    lead_cycles=200_000,
    restoring_cycles=10_000,
    lead_factors=[1, 3, 9],
    flush_bytes=1 << 27,
    copy_rounds=2,
    copy_multiple=100,
    native_trial_runs=1,
    inductor_trial_runs=8,
)


class Graph(Replay):
    """Stands in for a captured function."""

    def __init__(self, steps):
        self.steps = steps

    def __call__(self):
        self.steps.append("k")

    def move(self, most_bytes):
        self.steps.append(f" move {most_bytes >> 20} ")


@pytest.fixture
def queue(monkeypatch):
    """A timer on a stand-in for a GPU. A run takes 10 us, or 90 behind a head start of under `needed`."""
    queue = SimpleNamespace(timer=Timer(METHOD, on_gpu=False, is_cold=False), steps=[], spins=[], needed=0)
    marks = itertools.cycle("[]")

    def has_caught_up():
        return queue.spins[-1] < queue.needed

    def spin(cycles):
        queue.steps.append("(")
        queue.spins.append(cycles)

    event = SimpleNamespace(
        record=lambda: queue.steps.append(next(marks)),
        query=has_caught_up,
        elapsed_time=lambda _: 0.09 if has_caught_up() else 0.01,
    )
    monkeypatch.setattr(torch.cuda, "Event", lambda **_: event)
    monkeypatch.setattr(torch.cuda, "_sleep", spin)
    queue.timer.on_gpu, queue.timer.wait = True, lambda: queue.steps.append(")")
    return queue


def test_inductors_autotuner_is_timed_by_us_and_restores_nothing_from_the_host(monkeypatch):
    from torch._inductor.runtime.benchmarking import benchmarker
    from torch._inductor.runtime.triton_heuristics import CachingAutotuner

    # They are put back after the test.
    for name in ["benchmark_gpu", "benchmark_cpu"]:
        monkeypatch.setitem(vars(benchmarker), name, getattr(benchmarker, name))
    for name in ["copy_args_to_cpu_if_needed", "bench"]:
        monkeypatch.setattr(CachingAutotuner, name, getattr(CachingAutotuner, name))
    monkeypatch.setattr(torch.cuda, "max_memory_allocated", lambda: pytest.fail("the peak was consulted"))
    timer = Timer(METHOD, on_gpu=False, is_cold=False)

    def on_gpu(run, runs, is_watched):
        assert (runs, is_watched, said) == (8, True, [{"hold": True}])
        run()
        return [900.0] + [4.0] * (runs - 1)

    timer._on_gpu = on_gpu
    said = []
    Trials(timer, SimpleNamespace(say=said.append, hear=lambda: {"was_idle": False})).take_over()

    def launcher(x, stream):
        x.add_(1)

    launcher.config = SimpleNamespace(kwargs={})
    launcher.n_spills, tuner, x = 0, object.__new__(CachingAutotuner), torch.zeros(1)
    vars(tuner).update(
        custom_kernel=False,
        inductor_meta={},
        optimize_mem=True,
        fn=SimpleNamespace(arg_names=["x"], src="def kernel(x): ..."),
        triton_meta={},
        mutated_arg_names=["x"],
        reset_to_zero_arg_names=[],
        device_props=SimpleNamespace(type="cuda"),
        get_device_interface=lambda: SimpleNamespace(get_raw_stream=int, current_device=int),
    )
    for _ in range(2):
        assert (tuner.bench(launcher, x), x.item()) == (0.004, 0)
    assert said == [{"hold": True}, {"hold": False}], "a trial is timed once"


def test_an_estimate_and_a_warm_up_come_first_and_the_gpu_is_waited_for_after_every_few_runs(queue):
    assert queue.timer.rounds(Graph(queue.steps), 2) == [[10.0] * 7] * 2
    steps = "".join(step for step in queue.steps if step not in "[]")
    assert steps == "k(kkk)k(kkkkk)(kk)k(kkkkk)(kk) move 512 k(kkkkk)(kk)"
    assert queue.spins[:3] == [600_000, 1_000_000, 400_000]


@pytest.mark.parametrize("restored, spins", [(30, [1_500_000]), (1, [630_000, 1_890_000])])
def test_the_head_start_grows_with_the_inputs_to_restore_and_until_it_is_long_enough(queue, restored, spins):
    queue.needed = 900_000
    rounds = queue.timer.rounds(Graph(queue.steps), before=lambda _: None, restored=restored)
    assert rounds == [[10.0] * 7] * 4
    assert queue.spins[: len(spins)] == spins


def test_a_function_that_is_no_graph_gets_no_longer_head_start(queue):
    queue.needed = 10**9
    assert queue.timer.rounds(lambda: None, 1, before=lambda _: None) == [[90.0] * 2]
    assert queue.spins == [600_000, 400_000, 400_000]


@pytest.mark.parametrize("is_cold, expected", [(True, "rk(rf[k]Rf[k])"), (False, "rk(r[k]R[k])")])
def test_inputs_are_restored_and_then_a_cold_cache_is_emptied_outside_each_time(
    queue, monkeypatch, is_cold, expected
):
    flush = SimpleNamespace(zero_=lambda: queue.steps.append("f"))
    monkeypatch.setattr(torch, "zeros", lambda *_, **__: flush)
    queue.timer.is_cold = is_cold
    queue.timer._on_gpu(Graph(queue.steps), 2, lambda is_last: queue.steps.append("R" if is_last else "r"))
    assert "".join(queue.steps) == expected


def test_a_copy_has_whole_multiples_and_its_own_rounds(monkeypatch):
    counts = set()
    monkeypatch.setattr(torch, "add", lambda source, *_, **__: counts.add(len(source)))
    timer = Timer(METHOD, on_gpu=False, is_cold=False)
    assert [len(timer.copy_rounds(size)) for size in (None, 0, 1600, 1608)] == [0, 2, 2, 2]
    assert counts == {100, 200, 300}


@pytest.fixture
def gpu_timer():
    timer = Timer(METHOD, on_gpu=True, is_cold=True)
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
        assert (len(gpu_timer.rounds(run)), kernels) == (4, expected)
    del run
    gpu_timer.release()
    assert torch.cuda.memory_reserved() < reserved + x.nbytes


@needs_gpu
@pytest.mark.parametrize("elements, places", [(1 << 8, 4), (1 << 22, 4), (1 << 29, 1)])
def test_each_round_writes_to_other_memory_unless_it_is_large(gpu_timer, elements, places):
    x, seen = torch.ones(elements, device="cuda"), []
    replay, kernels = gpu_timer.prepare(lambda: seen.append((x + 1).data_ptr()))
    assert (len(gpu_timer.rounds(replay)), kernels) == (4, 1)
    assert len(set(seen)) == places


def test_tensors_in_a_cycle_do_not_outlive_their_point():
    cycle = [torch.zeros(4)]
    cycle.append(cycle)
    tensor = weakref.ref(cycle[0])
    del cycle
    Timer(METHOD, on_gpu=False, is_cold=False).release()
    assert tensor() is None
