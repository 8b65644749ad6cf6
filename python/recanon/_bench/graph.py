"""One whole graph on its way through a worker."""

from __future__ import annotations

import collections
import contextlib
import statistics
import time
from typing import Any

from torch import fx

from . import backends, kernels, memory, outside, profiling, rivalry, saved
from .point import Point
from .timing import Timer
from .tracing import POSITION

# Of the runs that the parts of the time are the medians of.
SPLIT_RUNS = 5
# With these, Inductor's wrapper combines the partial results of a kernel that reduces both ways.
FINISHING = ("aten::sum", "aten::amax", "aten::amin", "aten::to")


def positions(nodes: list[fx.Node]) -> list[int]:
    return [at for it in nodes if (at := it.meta.get("custom", {}).get(POSITION)) is not None]


class Eager(fx.Interpreter):
    def run_node(self, node: fx.Node) -> Any:
        if not positions([node]):
            return super().run_node(node)
        with profiling.span(node.name):
            return super().run_node(node)


class WholeGraph(Point):
    def __init__(self, job: dict[str, Any], backend: str, timer: Timer) -> None:
        super().__init__(job, backend, timer)
        self.program = contextlib.ExitStack()
        self.program.enter_context(outside.as_in_program(job["whole"]))
        self.launches: dict[str, list[kernels.Launch]] = {}
        # What to call those that are no kernels.
        self.names: dict[str, str] = {}
        self.left_out: list[int] = []

    def compile(self, options: dict[str, Any], specialize: bool) -> dict[str, Any]:
        started = time.perf_counter()
        if self.backend == "inductor":
            self.job = backends.with_saved_strides(self.job, options)
            with kernels.recorded() as self.launches:
                self.function, facts = backends.inductor(self.job, options, self.left_out)
        else:
            self.function, facts = self.operator_by_operator(), {}
        return {"seconds": time.perf_counter() - started, **facts}

    def views(self, storages: memory.Storages) -> list[Any]:
        return saved.relaid(super().views(storages), self.job.get("saved_strides", {}))

    def operator_by_operator(self) -> backends.Function:
        tracing, described = outside.WholeTracing(self.job["whole"]), self.job["arguments"]
        given = [
            it["value"] if "value" in it else tracing.input(f"arg{at}") for at, it in enumerate(described)
        ]
        module = tracing.module(self.job["source"], given)
        self.left_out = tracing.left_out
        tensors = [at for at, it in enumerate(described) if "value" not in it]
        run = self.native(module, tensors) if self.backend == "native" else self.eager(module)
        return lambda arguments: run([arguments[at] for at in tensors])

    def eager(self, module: fx.GraphModule) -> backends.Function:
        for node in (it for it in module.graph.nodes if positions([it])):
            self.launches[node.name] = [kernels.Launch("operator", positions([node]))]
            self.names[node.name] = str(node.target)
        return lambda arguments: Eager(module).run(*arguments)

    def native(self, module: fx.GraphModule, tensors: list[int]) -> backends.Function:
        from torch._subclasses.fake_tensor import FakeTensorMode
        from torch.fx.passes.fake_tensor_prop import FakeTensorProp

        from .._backend.graph import compiled

        def named(region: Any, nodes: list[fx.Node]) -> Any:
            self.launches[name := f"region {len(self.launches)}"] = [
                kernels.Launch("generated", positions(nodes))
            ]
            return profiling.named(name, region)

        with FakeTensorMode(allow_non_fake_inputs=True) as mode:
            fakes = self.views(memory.placeholders(self.job["arguments"]))
        FakeTensorProp(module, mode).propagate_dont_convert_inputs(*(fakes[at] for at in tensors))
        return compiled(module, wrap=named)

    def prepare(self, call: Any) -> dict[str, Any]:
        """No CUDA graph is needed, since gaps do not count."""
        self.timed = call
        return {
            "peak_bytes": rivalry.peak_bytes(self),
            "profile": {"calls": self.calls(), "left_out": self.left_out},
        }

    def calls(self) -> list[dict[str, Any]]:
        assert self.timed is not None
        with profiling.naming_cpp_kernels(self.launches):
            runs = profiling.profile(self.timer, self.timed, SPLIT_RUNS, self.launches)
        alike = [it for it in runs if [call.name for call in it] == [call.name for call in runs[-1]]]
        to_come, calls = collections.Counter(it.name for it in runs[-1]), list[dict[str, Any]]()
        for samples in zip(*alike, strict=True):
            name = samples[0].name
            unknown = kernels.Launch("generated" if name.startswith("triton_") else "operator", [])
            launches = self.launches.get(name, [unknown])
            # Counted from the end, since it may have been compiled twice.
            origin, nodes, _ = launches[-to_come[name] % len(launches)]
            to_come[name] -= 1
            if (
                self.backend == "inductor"
                and name in FINISHING
                and calls
                and calls[-1]["origin"] == "generated"
            ):
                origin, nodes = "generated", calls[-1]["nodes"]
            us = statistics.median(it.us for it in samples)
            calls.append(
                {"name": self.names.get(name, name)[:200], "origin": origin, "nodes": nodes, "us": us}
            )
        return calls

    def round(self) -> list[float]:
        """Inputs that it changes are not restored, as in a model."""
        assert self.timed is not None
        self.restore = None
        if not self.timer.on_gpu:
            return super().round()
        runs = profiling.profile(self.timer, self.timed, self.timer.method.fewest_in_round)
        return [sum(it.us for it in calls) for calls in runs]

    def close(self) -> None:
        super().close()
        self.program.close()
