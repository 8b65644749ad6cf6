"""Where the hook meets the compiler: it keeps graphs from going round the passes, and takes them there."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any

from . import calls, folder, graphs, ranges
from .patching import Patch

Original = Callable[..., Any]


class _Thread(threading.local):
    is_compiling = False
    #: The graph that is in the passes and its subgraphs, as far as they have come.
    taken: dict[Any, graphs.Snapshot | None] | None = None
    #: The graph that is being compiled, once it is on disk.
    saved: graphs.Saved | None = None


_thread = _Thread()


@contextlib.contextmanager
def _setting(**values: Any) -> Iterator[None]:
    before = {name: getattr(_thread, name) for name in values}
    vars(_thread).update(values)
    try:
        yield
    finally:
        vars(_thread).update(before)


def _compile(original: Original, /, *args: Any, **kwargs: Any) -> Any:
    """Tells the compiler's lookups from those of a program that loads its own artifacts."""
    with _setting(is_compiling=True):
        return original(*args, **kwargs)


def _compile_one(original: Original, /, gm: Any, *args: Any, **kwargs: Any) -> Any:
    with _setting(is_compiling=True, taken=None, saved=None):
        compiled = original(gm, *args, **kwargs)
        if (saved := _thread.saved) and getattr(compiled, "current_callable", None):
            with folder.harmless("count the calls of a graph"):
                phases = (it for it in ("inference", "backward") if kwargs.get(f"is_{it}"))
                saved.sidecar["phase"] = next(phases, "forward")
                calls.count(compiled, saved, calls.readers_of(gm))
                saved.write_sidecar()
            ranges.observe_first_call(compiled, saved)
            folder.leave_mark("compiled", _identity(compiled))
        return compiled


def _identity(compiled: Any) -> str:
    """The graph's key if it has one: the cache may hold several compilations of it, whose code differs."""
    return str(getattr(compiled, "_fx_graph_cache_key", None) or getattr(compiled, "cache_key", ""))


def _cached_entries(original: Original, /, *args: Any, **kwargs: Any) -> Any:
    """A hit in either cache of whole graphs would skip the passes.

    The caches stay on and their keys stay the same, so what the program saves of them is what it would have
    saved. A `cache_key_tag` would change the keys, and those of the autotuner's results too.
    """
    return iter(()) if _thread.is_compiling else original(*args, **kwargs)


def _decline(original: Original, /, *args: Any, **kwargs: Any) -> None:
    return None


def _load(original: Original, /, graph: Any, *args: Any, **kwargs: Any) -> Any:
    """The program itself loads compiled code, and there is nothing to compile in its place."""
    with folder.harmless("identify a compiled graph"):
        if not folder.has_mark("compiled", _identity(graph)):
            folder.report(
                f"left out the graph {_identity(graph)}: the program loaded it already compiled; "
                "capture a run that compiles it"
            )
    return original(graph, *args, **kwargs)


def _all_passes(original: Original, /, gm: Any, *args: Any, **kwargs: Any) -> Any:
    """Subgraphs go through the passes before their owner, which alone knows how they are used."""
    if _thread.taken is not None:
        return original(gm, *args, **kwargs)
    taken: dict[Any, graphs.Snapshot | None] = {}
    try:
        with _setting(taken=taken):
            return original(gm, *args, **kwargs)
    finally:
        with folder.harmless("save a graph"):
            _thread.saved = graphs.save(gm, taken)
            if _thread.saved:
                ranges.observe_examples(_thread.saved)


def _passes(original: Original, /, gm: Any, is_inference: bool, *args: Any, **kwargs: Any) -> Any:
    from torch._inductor import config, custom_graph_pass

    users: Any = config.post_grad_custom_pre_pass
    inference_aware: Any = getattr(custom_graph_pass, "CustomInferenceAwareGraphPass", ())

    def take_after_users_passes(graph: Any) -> None:
        for users_pass in users if isinstance(users, list | tuple) else filter(None, [users]):
            if isinstance(users_pass, inference_aware):
                users_pass(graph, is_inference=is_inference)
            else:
                users_pass(graph)
        if _thread.taken is not None:
            _thread.taken[gm] = graphs.take(gm)

    with config.patch(post_grad_custom_pre_pass=take_after_users_passes):
        return original(gm, is_inference, *args, **kwargs)


_AUTOGRAD_CACHE = "torch._functorch._aot_autograd.autograd_cache"
PATCHES = [
    Patch(_AUTOGRAD_CACHE, "AOTAutogradCache.try_load", _compile, is_required=False),
    # Its name in PyTorch 2.8.
    Patch(_AUTOGRAD_CACHE, "AOTAutogradCache.load", _compile, is_required=False),
    Patch("torch._inductor.compile_fx", "_compile_fx_inner", _compile_one),
    Patch("torch._inductor.compile_fx", "_recursive_post_grad_passes", _all_passes),
    Patch("torch._inductor.compile_fx", "post_grad_passes", _passes),
    Patch("torch._inductor.codecache", "GuardedCache.iterate_over_candidates", _cached_entries),
    Patch("torch._inductor.codecache", "FxGraphCache.cache_hit_post_compile", _load),
    # A graph that cannot be sent to a subprocess is compiled here, once, where its first call can be seen.
    Patch("torch._inductor.compile_fx_ext", "_SerializedFxCompile.serialize_compile", _decline),
    # A miss in the precompile cache.
    Patch("torch._dynamo.package", "DiskDynamoCache.load", _decline, is_required=False),
]
