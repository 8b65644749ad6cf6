"""Which tensors a region may write over, since nothing reads them after it."""

from __future__ import annotations

import collections
import operator
from collections.abc import Container
from typing import Any

import torch
from torch import fx

from .bindings import LIBRARY_CALLS
from .kinds import Kind, is_view, tensors_of
from .stages import Kinds, readers, writes

# In the `meta` of an input that its caller gives up.
_DONATED = "recanon_donated"


def mark_donated(backward: fx.Graph) -> None:
    """Autograd names what it saved for this pass alone, and then refuses to run the pass twice."""
    metadata = getattr(torch._guards.TracingContext.try_get(), "fw_metadata", None)
    inputs = backward.find_nodes(op="placeholder")
    storages = collections.Counter(it.untyped_storage() for node in inputs for it in _plain_tensors(node))
    for node in (inputs[at] for at in getattr(metadata, "bw_donated_idxs", None) or []):
        node.meta[_DONATED] = [storages[it.untyped_storage()] for it in _plain_tensors(node)] == [1]


def _plain_tensors(node: fx.Node) -> list[torch.Tensor]:
    return [it for it in tensors_of(node) if it.layout == torch.strided]


def is_spare(node: Any, kinds: Kinds, done: Container[fx.Node]) -> bool:
    """Once the nodes that are `done` have run."""

    def is_harmless(call: fx.Node) -> bool:
        return not writes(call) and (kinds[call] is Kind.FUSED or call.target in LIBRARY_CALLS)

    maker, names = node, [node]
    if node.target is operator.getitem:
        maker, names = node.args[0], [it for it in node.args[0].users if it.args == node.args]
    is_made = maker.op == "call_function" and is_harmless(maker) and not is_view(maker) and tensors_of(node)
    is_own = (is_made and names == [node]) or (node.op == "placeholder" and node.meta.get(_DONATED))
    return bool(is_own) and all(it in done and is_harmless(it) for it in readers(node, kinds))
