"""Writes src/op/schemas.tsv from the installed PyTorch: the name, class and arguments of each operator.

A row with marks in a fourth column is one that stored hashes depend on, so it stays as it is.
"""

from __future__ import annotations

import functools
import re
from pathlib import Path
from typing import Any

import torch
import torch._inductor.inductor_prims

TABLE = Path(__file__).parent / "src/op/schemas.tsv"

# These can return the memory of their first argument, although their schemas do not say so.
UNDECLARED_VIEWS = {"_unsafe_view", "device_put", "dropout", "type_as", "unsafe_chunk", "unsafe_split"}


def class_of(op: Any) -> str:
    schema = op._schema
    alias = schema.arguments[0].alias_info if schema.arguments else None
    if not schema.returns and not schema.is_mutable:
        return "effect"
    if (alias and not alias.is_write) or op.overloadpacket.__name__ in UNDECLARED_VIEWS:
        return "view"
    if torch.Tag.reduction in op.tags:
        return "reduction"
    return "pointwise" if torch.Tag.pointwise in op.tags else "other"


def installed() -> dict[str, str]:
    rows = {}
    for qualified in torch._C._dispatch_get_all_op_names():
        name = qualified.replace("::", ".") + ("" if "." in qualified else ".default")
        if not name.startswith(("aten.", "prims.")):
            continue
        op: Any = functools.reduce(getattr, name.split("."), torch.ops)
        text = str(op._schema)
        # Graphs are functional, so they never call the overloads that write to `out`.
        if not any(argument.is_out for argument in op._schema.arguments) and "Dimname" not in text:
            arguments = re.sub(r", (?![^\[]*\])", "; ", text[text.index("(") + 1 : text.rindex(") -> ")])
            rows[name] = f"{name}\t{class_of(op)}\t{arguments}".rstrip()
    return rows


def table() -> str:
    marked = {row.split("\t")[0]: row for row in TABLE.read_text().splitlines() if row.count("\t") == 3}
    return "".join(sorted(f"{row}\n" for row in (installed() | marked).values()))


if __name__ == "__main__":
    TABLE.write_text(table())
