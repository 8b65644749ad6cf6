"""The operator table says what PyTorch says."""

import functools
import json
import re

import torch
import torch._inductor.inductor_prims
from conftest import ROOT

STRING = r'("(?:[^"\\]|\\.)*")'


def rows():
    for path in (ROOT / "crates/ir/src/op/table").glob("*.rs"):
        for name, signature in re.findall(rf"^    op\({STRING}, {STRING}", path.read_text(), re.MULTILINE):
            yield (
                path.stem,
                functools.reduce(getattr, json.loads(name).split("."), torch.ops),
                json.loads(signature),
            )


def test_signatures_and_classes_are_pytorchs():
    table = list(rows())
    assert len(table) > 200
    for kind, op, signature in table:
        assert f"({signature}) -> " in str(op._schema)
        assert (kind == "reduction") == (torch.Tag.reduction in op.tags), op
        assert kind == "view" or not op.is_view, op
