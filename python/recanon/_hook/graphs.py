"""Writes a graph, and each subgraph that has kernels of its own, as files of their own."""

from __future__ import annotations

import collections
import json
import os
import re
import sys
from pathlib import Path
from typing import Any, NamedTuple

from . import context, folder, sidecar

#: Operators whose subgraphs become part of the operator's own kernel.
_INLINING = {"associative_scan", "flex_attention", "flex_attention_backward", "flex_gemm"}
#: Operators that run their subgraph for each row of the tensors in one argument, and its position.
_LOOPS = {"map_impl": 1, "scan": 2}
_BRANCHING = ("cond", "while_loop")


class Snapshot(NamedTuple):
    """A graph as it was before later passes changed it."""

    text: str
    sidecar: dict[str, Any]
    #: How often one run of the graph runs each subgraph.
    calls: collections.Counter[Any]
    #: Those that run as the data decide.
    branches: set[Any]


class Saved(NamedTuple):
    path: Path
    sidecar: dict[str, Any]

    def write_sidecar(self) -> None:
        folder.replace(folder.sidecar_of(self.path), json.dumps(self.sidecar))


def take(module: Any) -> Snapshot | None:
    import torch
    from torch.utils._python_dispatch import _disable_current_modes

    with folder.harmless("save a graph"), _disable_current_modes():
        calls, described = _calls(module), sidecar.describe(module) | context.describe(module)
        for node, value in sidecar.attributes(module).items():
            if isinstance(value, torch.fx.GraphModule) and value not in calls:
                described.setdefault("inlined", {})[sidecar.attribute_name(node)] = _text(value)
        branches = {
            value
            for node, value in sidecar.attributes(module).items()
            if any(getattr(it.target, "__name__", "").startswith(_BRANCHING) for it in node.users)
        }
        return Snapshot(_text(module), described, calls, branches)
    return None


def save(root: Any, taken: dict[Any, Snapshot | None]) -> Saved | None:
    """Graphs that `taken` lacks are taken as they are now: `mode="lite"` runs no passes."""
    runs: collections.Counter[Any] = collections.Counter()
    branches = set()

    def count(module: Any, times: int) -> None:
        if module not in taken:
            taken[module] = take(module)
        if snapshot := taken[module]:
            runs[module] += times
            for subgraph, calls in snapshot.calls.items():
                if module in branches or subgraph in snapshot.branches:
                    branches.add(subgraph)
                count(subgraph, times * calls)

    count(root, 1)
    owner = None
    for module, times in runs.items():
        if snapshot := taken[module]:
            path = folder.claim_name()
            saved = Saved(path, {**snapshot.sidecar, "graph": path.name})
            if owner:
                saved.sidecar["owner"] = {
                    "graph": owner.path.name,
                    "calls": times,
                    "is_branch": module in branches,
                }
            saved.write_sidecar()
            folder.replace(path, snapshot.text)
            owner = owner or saved
    return owner


def _calls(module: Any) -> collections.Counter[Any]:
    import torch

    calls: collections.Counter[Any] = collections.Counter()
    for node, value in sidecar.attributes(module).items():
        if isinstance(value, torch.fx.GraphModule):
            calls[value] += sum(map(_runs_of_subgraph, node.users))
    return +calls


def _runs_of_subgraph(call: Any) -> int:
    """What depends on data counts once: each branch of `cond`, and the body of `while_loop`."""
    name = getattr(call.target, "__name__", "")
    if name in _LOOPS and (tensors := call.args[_LOOPS[name]]):
        rows = sidecar.hint(tensors[0].meta["val"].shape[0])
        return 1 if rows is None else int(rows)
    return 0 if name in _INLINING else 1


def _text(module: Any) -> str:
    own, *_subgraphs = _printed(module).split("\n    class ")
    names = {node.name: sidecar.attribute_name(node) for node in sidecar.attributes(module)}

    def with_plain_attribute(line: re.Match[str]) -> str:
        return f"{line[1]}self.{names[line[2]]}" if line[2] in names else line[0]

    own = re.sub(
        r'^( +(\w+)(?:: "[^"\n]*")? = )(?:self\.|getattr\()[^;\n]*', with_plain_attribute, own, flags=re.M
    )
    return _without_folders(own).rstrip() + "\n"


def _printed(module: Any) -> str:
    """With one parameter for each input; an exported graph would unpack them from a tree."""
    from torch.fx.graph import CodeGen

    own, module.graph._codegen = module.graph._codegen, CodeGen()
    try:
        return str(module.print_readable(print_output=False, include_stride=True, include_device=True))
    finally:
        module.graph._codegen = own


def _without_folders(text: str) -> str:
    """Source lines name their files as an import would find them, not by where this machine keeps them."""
    folders = sorted({os.path.abspath(folder) for folder in [*sys.path, "."]}, key=len, reverse=True)
    text = re.sub(f"File: (?:{'|'.join(map(re.escape, folders))})/", "File: ", text)
    return re.sub(r"(?<=# File: )/[^:\n]*/", "", text)
