import re

from conftest import ROOT, load

schemas = load(ROOT / "crates/ir/generate_schemas.py")


def test_the_schemas_are_pytorchs():
    assert schemas.TABLE.read_text() == schemas.table()


def test_every_operator_in_the_table_exists():
    named = set(re.findall(r'"(\w+\.\w+\.\w+)"', (ROOT / "crates/ir/src/op/table.rs").read_text()))
    assert len(named) > 200
    assert named <= {line.split("\t")[0] for line in schemas.TABLE.read_text().splitlines()}
