"""Each way to turn a job's graph into a function of all its arguments."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable
from typing import Any

import torch

from .._judge.draws import NATIVE_SEED
from . import memory, saved
from .timing import Timer

Function = Callable[[list[Any]], Any]


class Unsupported(Exception):
    category = "unsupported"


def forget_earlier_tuning() -> None:
    """As with the caches of graphs, which the scheduler turns off, a changed compiler must choose again."""
    from torch._inductor import config

    config.autotune_local_cache = config.autotune_remote_cache = config.bundled_autotune_remote_cache = False


def inductor_options(written: dict[str, str]) -> dict[str, Any]:
    if not written:
        return {}
    import torch._inductor

    if unknown := sorted(set(written) - set(torch._inductor.list_options())):
        raise ValueError(f"Inductor has no option {', '.join(unknown)}")
    return {name: _value(name, text) for name, text in written.items()}


def _value(name: str, text: str) -> Any:
    try:
        return ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    except (ValueError, SyntaxError):
        default = operator.attrgetter(name)(torch._inductor.config)
        # As a string, `off` would turn the option on.
        if isinstance(default, (int, float)):
            raise ValueError(f"{name} takes a value such as {default}, not {text}") from None
        return text


def eager(job: dict[str, Any]) -> Function:
    namespace: dict[str, Any] = {}
    exec(compile(job["source"], job["name"], "exec"), namespace)
    forward, passed = namespace["Repro"]().forward, job["passed"]
    return lambda arguments: forward(*[arguments[position] for position in passed])


def inductor(
    job: dict[str, Any], options: dict[str, Any], left_out: list[int] | None = None
) -> tuple[Function, dict[str, Any]]:
    from torch._inductor import metrics

    compiled, positions = compiled_by_inductor(job, options, left_out), _tensor_positions(job)
    sizes = [it["value"] for it in (job.get("symbolic") or {}).get("symbols", {}).values()]
    facts = {"kernels": metrics.generated_kernel_count}
    return (lambda arguments: compiled(*sizes, *[arguments[position] for position in positions])), facts


def with_saved_strides(job: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    """A whole graph, with the inputs that its forward graph would give it under `options`."""
    return job | {"saved_strides": saved.strides_saved_for(job, lambda it: compiled_by_inductor(it, options))}


def _tensor_positions(job: dict[str, Any]) -> list[int]:
    return [position for position, it in enumerate(job["arguments"]) if "storage" in it]


def compiled_by_inductor(
    job: dict[str, Any], options: dict[str, Any], left_out: list[int] | None = None, planned_for: str = "hint"
) -> Any:
    """It takes the values of the symbols, and then the tensors. `left_out` gets the nodes that it lacks."""
    import torch._inductor
    from torch._inductor import metrics
    from torch._subclasses.fake_tensor import FakeTensorMode
    from torch.fx.experimental.symbolic_shapes import ShapeEnv

    from .outside import WholeTracing
    from .sizes import Sizes
    from .tracing import Tracing

    whole, positions = job.get("whole"), _tensor_positions(job)
    with FakeTensorMode(shape_env=ShapeEnv(), static_shapes=True, allow_non_fake_inputs=True) as mode:
        arguments = memory.views(job["arguments"], memory.placeholders(job["arguments"]))
        arguments = saved.relaid(arguments, job.get("saved_strides", {}))
        sizes = Sizes(job.get("symbolic"), mode.shape_env, planned_for)
        fakes = [*sizes.symbols.values(), *(sizes.fake(at, arguments[at]) for at in positions)]
    tracing = WholeTracing(whole) if whole else Tracing()
    symbols = {name: tracing.input(name) for name in sizes.symbols}
    given = dict(enumerate(arguments)) | {at: tracing.input(f"arg{at}") for at in positions}
    given |= {at: sizes.evaluate(it, symbols) for at, it in sizes.inputs.items() if isinstance(it, str)}
    graph = tracing.module(job["source"], [given[at] for at in job["passed"]])
    if isinstance(tracing, WholeTracing) and left_out is not None:
        left_out[:] = tracing.left_out
    metrics.reset()
    recorded = whole["options"] or {} if whole else {}
    patches = (
        {it: recorded[it] for it in recorded.keys() & torch._inductor.list_options()} if recorded else {}
    )
    patches |= options | ({"coordinate_descent_tuning": True} if job.get("is_tuned") else {})
    compiled = (
        _in_phase(graph, fakes, patches, whole) if whole else torch._inductor.compile(graph, fakes, patches)
    )
    if planned_for == "hint" and not sizes.suit_the_run():
        return compiled_by_inductor(job, options, left_out, "value")
    return compiled


def _in_phase(graph: Any, fakes: list[Any], patches: dict[str, Any], whole: dict[str, Any]) -> Any:
    """Inductor chooses layouts by whether a graph is for training, and by which outputs the program sees."""
    from torch._inductor import compile_fx

    phase, visible = whole["phase"], whole["visible_outputs"]

    def inner(module: Any, inputs: Any, **kwargs: Any) -> Any:
        meta = module.graph.find_nodes(op="output")[0].meta
        seen = [0] if visible is None and phase == "forward" else visible
        if seen is not None:
            meta["user_visible_output_idxs"] = [it for it in meta["user_visible_output_idxs"] if it in seen]
        kwargs |= {"is_inference": phase == "inference", "is_backward": phase == "backward"}
        return compile_fx.compile_fx_inner(module, inputs, **kwargs)

    return compile_fx.compile_fx(graph, fakes, inner, patches)


def native(job: dict[str, Any], timer: Timer, specialize: bool) -> tuple[Function, dict[str, Any]]:
    from .._native.runtime import Refused, graph_of, target_for

    device, passed = timer.device, job["passed"]
    graph = graph_of(job["source"], target_for(torch.device(device)), specialize=specialize)
    described = [{**it, "device": "meta"} for it in job["arguments"]]
    placeholders = memory.views(described, memory.placeholders(described))
    try:
        graph.use_winner(examples := [placeholders[position] for position in passed], timer.is_cold)
        planned = graph.bind(examples)
    except Refused as refusal:
        raise Unsupported(str(refusal)) from refusal
    on_host = [at for at in passed if job["arguments"][at].get("device", device) != device]
    copied: dict[int, torch.Tensor] = {}

    def run(arguments: list[Any]) -> Any:
        # A CUDA graph cannot hold a copy from the host.
        for at in on_host if on_host and not torch.cuda.is_current_stream_capturing() else []:
            if at not in copied:
                moved = [{**job["arguments"][at], "device": device}]
                copied[at] = memory.views(moved, memory.placeholders(moved))[0]
            copied[at].copy_(arguments[at])
        outputs = graph.bind([copied.get(at, arguments[at]) for at in passed]).run(seed=NATIVE_SEED)
        for at in {passed[position] for position in planned.mutated} & copied.keys():
            arguments[at].copy_(copied[at])
        return outputs

    return run, {"kernels": len(planned.launches), "is_cached": planned.compile()}
