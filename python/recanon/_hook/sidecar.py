"""What the text of a graph does not say, as its `full_graph_NNN.meta.json` has it."""

from __future__ import annotations

import collections
import contextlib
import operator
import os
import re
import sys
from typing import Any

_MOST_INTEGERS, _MOST_FLOATS = 4096, 16
#: As torchrun, Open MPI, MPICH and Slurm set them.
_RANK_VARIABLES = ["RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID", "LOCAL_RANK"]


def describe(module: Any) -> dict[str, Any]:
    import torch

    nodes = list(module.graph.nodes)
    inputs = {node.name: node.meta.get("val") for node in nodes if node.op == "placeholder"}
    results = torch.utils._pytree.tree_leaves(nodes[-1].args)
    outputs = [getattr(result, "meta", {}).get("val") for result in results]
    storages = collections.defaultdict(list)
    for name, value in inputs.items():
        if _is_strided(value):
            storages[value.untyped_storage()._cdata].append(name)
    return {
        "schema_version": 2,
        "inputs": [_entry(value, n=name) for name, value in inputs.items()],
        "outputs": [_entry(value, n=f"output_{place}") for place, value in enumerate(outputs)],
        "tensor_attrs": {
            attribute_name(node): _constant(value)
            for node, value in attributes(module).items()
            if isinstance(value, torch.Tensor)
        },
        "storage_groups": [names for names in storages.values() if len(names) > 1],
        "source": {"kind": "model", "torch": torch.__version__, "rank": rank()},
        **_symbols([node.meta.get("val") for node in nodes]),
        **_accounting([node for node in nodes if node.op == "call_function"]),
    }


def attributes(module: Any) -> dict[Any, Any]:
    """The nodes that read an attribute of the module, and what they read."""
    return {node: operator.attrgetter(node.target)(module) for node in module.graph.find_nodes(op="get_attr")}


def attribute_name(node: Any) -> str:
    """An exported model's weights have paths such as `layers.0.weight`, which become one name."""
    return str(node.target if node.target.isidentifier() else "_" + re.sub(r"\W", "__", node.target))


def rank() -> str | None:
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        return str(distributed.get_rank())
    return next(filter(None, map(os.environ.get, _RANK_VARIABLES)), None)


def hint(size: Any) -> Any:
    """The value that a size had, read without adding a guard. None if it depends on data, or is jagged."""
    value = getattr(size.node, "hint", None) if hasattr(size, "node") else size
    return value if isinstance(value, int | float) else None


def _entry(value: Any, **options: Any) -> list[Any] | None:
    """The compact form of an input, at the sizes that it was compiled with."""
    import torch

    if isinstance(value, torch.SymInt | torch.SymFloat | int | float):
        number = hint(value)
        return None if number is None else ["sym" if type(number) is int else "sc", number]
    if not _is_strided(value):
        return None
    shape, strides = [*map(hint, value.shape)], [*map(hint, value.stride())]
    offset = hint(value.storage_offset())
    if None in [*shape, *strides, offset]:
        return None
    options["st"] = strides
    if offset:
        options["off"] = offset
    if value.device.type != "cuda":
        options["dev"] = value.device.type
    short_names = torch.fx.graph.dtype_abbrs  # type: ignore[attr-defined]
    return [shape, short_names.get(value.dtype, str(value.dtype)), options]


def _constant(tensor: Any) -> list[Any] | None:
    """A weight is an input like any other, so its values are not kept."""
    import torch

    is_small = tensor.numel() <= (_MOST_FLOATS if tensor.is_floating_point() else _MOST_INTEGERS)
    if (
        is_small
        and _has_values(tensor)
        and not (tensor.is_complex() or isinstance(tensor, torch.nn.Parameter))
    ):
        # Packed types have no Python numbers.
        with contextlib.suppress(RuntimeError):
            return _entry(tensor, data=tensor.flatten().tolist())
    entry = _entry(tensor)
    add_range(entry, tensor)
    return entry


def _is_strided(value: Any) -> bool:
    import torch

    return isinstance(value, torch.Tensor) and value.layout == torch.strided and not value.is_nested


def _has_values(value: Any) -> bool:
    from torch._subclasses.fake_tensor import is_fake

    return _is_strided(value) and not (is_fake(value) or value.is_meta)


def add_range(entry: list[Any] | None, value: Any) -> bool:
    """Notes the range of an integer tensor in its entry, if it can be read now."""
    import torch

    if not (entry and entry[1] in ("i8", "i16", "i32", "i64", "u8") and _has_values(value) and value.numel()):
        return False
    if value.is_cuda and torch.cuda.is_current_stream_capturing():
        return False
    least, most = (int(end) for end in torch.aminmax(value.detach()))
    entry[2]["x"] = {"observed": {"min": least, "max": most}}
    return True


def _symbols(values: list[Any]) -> dict[str, Any]:
    import torch

    tensors = filter(_is_strided, values)
    sizes = [*values, *(size for tensor in tensors for size in (*tensor.shape, *tensor.stride()))]
    symbolic: list[Any] = [size.node for size in sizes if isinstance(size, torch.SymInt)]
    # The length of a jagged dimension is a name, not a number.
    nodes = [node for node in symbolic if not node.is_nested_int()]
    used = {symbol for node in nodes for symbol in node.expr.free_symbols}
    if not used:
        return {}
    shapes = nodes[0].shape_env
    hints = shapes.backed_var_to_val if hasattr(shapes, "backed_var_to_val") else shapes.var_to_val

    def describe(symbol: Any) -> dict[str, Any]:
        span = shapes.var_to_range[symbol]
        bounds = [int(end) if end.is_Integer else None for end in (span.lower, span.upper)]
        return {"hint": int(hints[symbol]) if symbol in hints else None, "range": bounds}

    guards = (guard.expr for guard in shapes.guards if guard.expr.free_symbols <= used)
    return {
        "symbols": {str(symbol): describe(symbol) for symbol in sorted(used, key=str)},
        "guards": list(dict.fromkeys(map(str, guards))),
    }


def _accounting(calls: list[Any]) -> dict[str, Any]:
    """Which of the graph's operators this PyTorch can fuse, if it can tell."""
    try:
        from torch._inductor.fx_passes.fusion_regions import is_fusible_node
    except ImportError:
        return {}
    ops: dict[str, collections.Counter[str]] = {
        bucket: collections.Counter() for bucket in ("fusible", "non_fusible")
    }
    for node in calls:
        if hasattr(node.target, "_schema"):
            ops["fusible" if is_fusible_node(node) else "non_fusible"][str(node.target)] += 1
    return {"node_accounting": {"total_call_functions": len(calls), "ops": ops}}
