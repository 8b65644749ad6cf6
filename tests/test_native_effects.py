"""What a trace of a `@native` function undoes, and what it leaves to other threads."""

import collections
import dataclasses
import functools
import operator
import sys
import threading
import types

import pytest
import recanon
import torch
from recanon._decorator import trace

COUNT = 0


@dataclasses.dataclass
class Tally:
    count: int = 0

    @functools.cached_property
    def table(self):
        return torch.ones(2)

    @property
    def counted(self):
        return self.count

    @counted.setter
    def counted(self, count):
        self.count = count


def counters():
    """Functions that count their calls, each in a way of its own, and give the count."""
    tally, other, module, count = Tally(), Tally(), torch.nn.Identity(), 0
    numbered, keyed, joined, popped, bound, by_operator = [0], {"n": 0}, [], [3, 2, 1], [], [0]
    append, missing, space = bound.append, collections.defaultdict(int), types.ModuleType("space")

    class Shared:
        count = 0

    def in_a_global():
        global COUNT
        COUNT += 1
        return COUNT

    def in_a_closure():
        nonlocal count
        count += 1
        return count

    def in_an_attribute():
        tally.count += 1
        return tally.count

    def by_a_setter():
        tally.counted += 1
        return tally.count

    def in_a_class():
        Shared.count += 1
        return Shared.count

    def in_a_new_attribute_of_a_class():
        Shared.fresh = getattr(Shared, "fresh", 0) + 1
        return Shared.fresh

    def in_a_new_attribute_of_a_module():
        space.fresh = getattr(space, "fresh", 0) + 1
        return space.fresh

    def in_a_list():
        numbered[0] += 1
        return numbered[0]

    def in_a_dict():
        keyed["n"] += 1
        return keyed["n"]

    def by_joining():
        alias = joined
        alias += [0]
        return len(alias)

    return [
        *(in_a_global, in_a_closure, in_an_attribute, in_a_list, in_a_dict, by_joining, by_a_setter),
        *(in_a_class, in_a_new_attribute_of_a_class, in_a_new_attribute_of_a_module),
        lambda: popped.pop(),
        lambda: append(0) or len(bound),
        lambda: operator.setitem(by_operator, 0, by_operator[0] + 1) or by_operator[0],
        lambda: setattr(other, "count", other.count + 1) or other.count,
        lambda: missing[len(missing)] + len(missing),
        lambda: module.add_module(f"m{len(module._modules)}", None) or len(module._modules),
    ]


@pytest.mark.parametrize("which", range(len(counters())))
def test_an_effect_happens_once_for_each_call(which, monkeypatch):
    monkeypatch.setitem(globals(), "COUNT", 0)
    counter = counters()[which]
    native = recanon.native(lambda x: x * counter())
    assert [native(torch.ones(1).numpy()).item() for _ in range(3)] == [1, 2, 3]


def test_no_tensor_of_a_trace_stays_in_a_cached_property():
    tally = Tally()
    assert recanon.native(lambda x: x + tally.table)(torch.ones(2)).tolist() == [2, 2]
    assert tally.table.tolist() == [1, 1]


def test_what_an_import_adds_during_a_trace_stays(tmp_path, monkeypatch):
    (tmp_path / "late").mkdir()
    (tmp_path / "late/part.py").write_text("import late; late.Ops.scale = 3")
    (tmp_path / "late/__init__.py").write_text("class Ops: scale = None")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "late", raising=False)
    monkeypatch.delitem(sys.modules, "late.part", raising=False)
    __import__("late")

    def scaled(x):
        import late.part

        return x * late.part.late.Ops.scale

    assert recanon.native(scaled)(torch.ones(1).numpy()).item() == 3


def test_what_another_thread_writes_during_a_trace_stays(monkeypatch):
    tally, gains, rows, scale = Tally(1), {"left": 1}, [1], 1
    array = torch.ones(1).numpy()
    monkeypatch.setitem(globals(), "COUNT", 1)

    def write():
        global COUNT
        nonlocal scale
        COUNT, scale, tally.count, gains["left"] = 2, 3, 5, 7
        rows.append(11)
        array[0], tally.note = 13, "done"

    asked, writer = threading.Event(), threading.Thread(target=lambda: asked.wait() and write(), daemon=True)
    real = trace.trace
    monkeypatch.setattr(trace, "trace", lambda *given: asked.set() or writer.join() or real(*given))
    writer.start()

    @recanon.native
    @torch.no_grad()
    def product(x):
        x += -1
        x[0] *= float(array[0])
        return x * (COUNT * scale * tally.count * gains["left"] * rows[-1])

    assert product(torch.full([1], 2.0).numpy()).item() == 2 * 3 * 5 * 7 * 11 * 13
    assert (rows, tally.note) == ([1, 11], "done")
