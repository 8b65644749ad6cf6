from conftest import ROOT, load

schemas = load(ROOT / "crates/ir/generate_schemas.py")


def test_the_schemas_are_pytorchs():
    rows = [row.split("\t") for row in schemas.TABLE.read_text().splitlines()]
    assert {row[0]: "\t".join(row[:3]).rstrip() for row in rows} == schemas.installed()
    assert schemas.TABLE.read_text() == schemas.table()


def test_a_new_schema_gets_no_marks_and_a_marked_one_does_not_change(monkeypatch):
    rows = {
        "aten.abs.default": "aten.abs.default\tother\tTensor x",
        "aten.new.default": "aten.new.default\tother",
    }
    monkeypatch.setattr(schemas, "installed", lambda: rows)
    assert set(schemas.table().splitlines()) == {
        *schemas.TABLE.read_text().splitlines(),
        rows["aten.new.default"],
    }
