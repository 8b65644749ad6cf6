"""What `torch.compile` calls. PyTorch is imported only then."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any


def backend(module: Any, example_inputs: Sequence[Any]) -> Callable[..., Any]:
    """Compiles a graph for `torch.compile(model, backend="recanon")`, forward and backward."""
    import torch
    from torch._dynamo.backends.common import aot_autograd
    from torch._functorch import config

    from .decompositions import decompositions

    tensors = [it for it in example_inputs if isinstance(it, torch.Tensor)]
    has_gradients = torch.is_grad_enabled() and any(it.requires_grad for it in tensors)
    compiler = aot_autograd(
        fw_compiler=_compile,
        decompositions=decompositions(has_gradients),
        bw_compiler=_compile_backward,
        inference_compiler=_compile_alone,
        partition_fn=_partition,
        keep_inference_input_mutations=True,
    )
    # A checkpointed dropout on a GPU would otherwise get a generator of its own, which no later seed reaches.
    with config.patch(graphsafe_rng_functionalization=False):
        compiled: Callable[..., Any] = compiler(module, example_inputs)
    return compiled


def _partition(joint: Any, inputs: Any, **options: Any) -> Any:
    from torch._functorch import config
    from torch._functorch.partitioners import min_cut_rematerialization_partition

    from .layouts import put_channels_last
    from .lifetimes import offer_saved
    from .repeats import merge_repeats

    merge_repeats(joint.graph)
    put_channels_last(joint)
    with config.patch(cse=False):
        forward, backward = min_cut_rematerialization_partition(joint, inputs, **options)
    offer_saved(forward.graph, backward.graph)
    return forward, backward


def _compile_alone(module: Any, inputs: Sequence[Any]) -> Callable[..., Any]:
    from .layouts import put_channels_last
    from .parts import fuse_batch_norms, fuse_depthwise_convolutions

    fuse_batch_norms(module.graph)
    put_channels_last(module)
    fuse_depthwise_convolutions(module.graph)
    return _compile(module, inputs)


def _compile_backward(module: Any, inputs: Sequence[Any]) -> Callable[..., Any]:
    """No guard covers its gradients, which autograd may leave lazily negated, conjugated or zero."""
    from .lifetimes import keep_what_autograd_needs

    keep_what_autograd_needs(module.graph)
    run, names = _compile(module, inputs), (it.name for it in module.graph.find_nodes(op="placeholder"))
    gradients = [at for at, name in enumerate(names) if name.startswith("tangents")]

    def with_plain_gradients(arguments: list[Any]) -> Any:
        for at in gradients:
            arguments[at] = _plain(arguments[at])
        return run(arguments)

    vars(with_plain_gradients)["_boxed_call"] = True
    return with_plain_gradients


def _plain(value: Any) -> Any:
    is_lazy = hasattr(value, "is_neg") and (value.is_neg() or value.is_conj() or value._is_zerotensor())
    return value.clone() if is_lazy else value


def _compile(module: Any, _: Sequence[Any]) -> Callable[..., Any]:
    from .graph import compiled
    from .updates import update_in_place

    update_in_place(module.graph)
    run = compiled(module)
    vars(run)["_boxed_call"] = True
    return run
