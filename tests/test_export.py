"""Exported files, run with PyTorch."""

import functools
import json
import runpy
import subprocess
import sys

import pytest
import torch
from conftest import load, placed, point_inputs, recanon, region, write_model
from recanon._judge.trials import Judge


def export(corpus, name, path, *flags):
    recanon("export", name, "--corpus", corpus, "-o", path, *flags)
    return path


def run(path, monkeypatch, *flags):
    monkeypatch.setattr(sys, "argv", [str(path), *flags])
    runpy.run_path(str(path), run_name="__main__")


def only_pattern(tmp_path, params, lines, inputs):
    write_model(tmp_path / "captures/model", [region(params, lines, inputs)], "abc123")
    recanon("canonicalize", "--aten-dir", tmp_path / "captures", "--out-dir", tmp_path / "repros")
    (folder,) = (tmp_path / "repros/canonical").iterdir()
    return folder


def exported(folder, *flags):
    return export(folder.parents[1], folder.name, folder.parents[2] / "bug.py", "--device", "cpu", *flags)


def layouts(inputs):
    return [(x.dtype, x.shape, x.stride(), x.storage_offset()) for x in inputs if torch.is_tensor(x)]


def test_every_point_of_the_sample_runs_with_the_layouts_of_the_harness(
    sample, harness, tmp_path, monkeypatch
):
    for repro, point in sorted({(repro, point) for _, _, repro, point in placed(sample)}):
        for device in ("meta", "cpu"):
            path = export(sample, f"{repro.parent.name}@{point}", tmp_path / "bug.py", "--device", device)
            run(path, monkeypatch)
        assert layouts(load(path).make_inputs()) == layouts(point_inputs(harness, repro, point))


def pattern_with(tmp_path, entries, **keys):
    names = [f"x{number}" for number in range(len(entries))]
    lines = [*(f"y{name} = aten.alias.default({name})" for name in names), f"return (y{', y'.join(names)})"]
    folder = only_pattern(tmp_path, names, lines, ["torch.randn(2)"] * len(names))
    shapes = json.loads((folder / "shapes.json").read_text())
    shapes["points"][0].update(inputs=entries, **keys)
    (folder / "shapes.json").write_text(json.dumps(shapes))
    return folder


def storages(inputs):
    return [torch.empty(0, dtype=torch.uint8).set_(x.untyped_storage()).tolist() for x in inputs]


DTYPES = ["b8", "u8", "i8", "u16", "i32", "i64", "f8e4m3fn", "f8e8m0fnu", "f16", "bf16", "f32", "f64"]
DTYPES += ["c32", "c64", "f4e2m1fnx2", "b16x1"]
GENERATORS = [
    {},
    {"gen": ["index", -3, 2047]},
    {"gen": ["randint", 1, 9]},
    {"gen": ["perm"]},
    {"gen": ["perm", 4]},
    {"gen": ["offsets", 1000]},
    {"gen": ["uniform", 0.3, 2.5]},
    {"gen": ["index", 1, 3], "real_gen": ["uniform", 0.5, 2.5]},
    {"gen": ["normal", 0.75, 4.0, -1.3, 3.3]},
    {"gen": ["normal", float("nan"), float("inf")]},
    {"gen": ["const", 70000]},
    {"gen": ["const", float("-inf")]},
    {"data": list(range(12))},
]


@pytest.mark.parametrize("options", GENERATORS, ids=json.dumps)
def test_every_generator_gives_the_tensors_of_the_harness(harness, tmp_path, options):
    views = [{}, {"st": [1, 5], "off": 2}, {"st": [0, 1]}]
    entries = [[[3, 4], dtype, {**options, **view}] for dtype in DTYPES for view in views]
    entries += [[[3, 4], "i32", {**options, "alias": 0, "off": 3}], [[16], "f32", {"alias": 0}]]
    folder = pattern_with(tmp_path, entries, alias_group_nbytes=[64])

    module = load(exported(folder))
    torch.manual_seed(5)
    theirs, ours = point_inputs(harness, folder / "repro.py", ""), module.make_inputs(seed=5)
    assert layouts(ours) == layouts(theirs) == layouts(module.make_inputs(device="meta"))
    assert storages(ours) == storages(theirs)


@pytest.mark.parametrize(
    "options, expected",
    [({}, []), ({"gen": ["perm"]}, ["argsort"]), ({"gen": ["uniform", 1.0, 2.0]}, ["_uniform", "_integers"])],
)
def test_a_file_holds_only_the_generators_of_its_inputs(tmp_path, options, expected):
    folder = pattern_with(tmp_path, [[[8], "i64", options]])
    text = export(folder.parents[1], folder.name, tmp_path / "bug.py", "--device", "meta").read_text()
    parts = ["argsort", "_uniform", "_integers", "_normal", "load_shape_configs", "argparse"]
    assert [part for part in parts if part in text] == expected


def test_an_integer_written_as_a_float_keeps_its_digits(tmp_path):
    large = float(2**24 + 1)
    entries = [[[2], "i64", {"gen": ["const", large]}], [[2], "i32", {"data": [large, -large]}]]
    constant, data = load(exported(pattern_with(tmp_path, entries))).make_inputs()
    assert (constant.tolist(), data.tolist()) == ([large, large], [large, -large])


def test_host_tensors_stay_beside_those_of_another_device(tmp_path):
    folder = pattern_with(tmp_path, [[[2], "f32"], [[], "f32", {"dev": "cpu"}]])
    module = load(export(folder.parents[1], folder.name, tmp_path / "bug.py"))
    assert [x.device.type for x in module.make_inputs(device="meta")] == ["meta", "cpu"]


def test_generators_and_aliases(tmp_path):
    entries = [
        [[2, 4], "i32", {"gen": ["perm", 4], "st": [1, 2]}],
        [[3, 5], "i64", {"gen": ["perm", 5], "st": [0, 1]}],
        [[2, 6], "i64", {"gen": ["offsets", 50]}],
        [[500], "i8", {"gen": ["index", -5, 1000]}],
        [[500], "f32", {"gen": ["normal", 3.0, 2.0, 1.0, 4.0]}],
        [[4], "f8e4m3fn"],
        [[2, 2], "f16", {"data": [1.0, 2.0, 3.0, 4.0], "st": [1, 2]}],
        [[64], "f32", {"alias": 0}],
        [[8], "i64", {"alias": 0, "off": 4, "gen": ["index", 2, 7]}],
    ]
    module = load(exported(pattern_with(tmp_path, entries, alias_group_nbytes=[256])))
    permuted, repeated, offsets, narrow, clamped, tiny, listed, base, alias = module.make_inputs()
    assert permuted.stride() == (1, 2) and permuted.sort().values.tolist() == [[0, 1, 2, 3]] * 2
    assert repeated.stride() == (0, 1) and repeated.sort().values.tolist() == [[0, 1, 2, 3, 4]] * 3
    assert (offsets.diff() >= 0).all() and offsets[:, 0].tolist() == [0, 0] and 0 < offsets.max() < 50
    assert -5 <= narrow.min() < 0 and narrow.max() > 100
    assert (clamped.min(), clamped.max()) == (1, 4)
    assert tiny.dtype == torch.float8_e4m3fn
    assert listed.stride() == (1, 2) and listed.tolist() == [[1, 2], [3, 4]]
    assert alias.data_ptr() == base.data_ptr() + 32 and 2 <= alias.min() <= alias.max() < 7
    assert torch.equal(module.make_inputs()[4], clamped)
    assert layouts(module.make_inputs(device="meta")) == layouts(module.make_inputs())


def test_compile_checks_outputs_mutated_inputs_and_random_values(tmp_path, monkeypatch):
    lines = [
        "total = aten.add.Tensor(x, y)",
        "stored = aten.copy_.default(y, total)",
        "noise = aten.rand_like.default(x)",
        "return (total, noise)",
    ]
    path = exported(only_pattern(tmp_path, ["x", "y"], lines, ["torch.randn(8)"] * 2), "--compile")

    def compiling_to(spoil):
        def compiled(x, y):
            total, noise = y.add_(x).clone(), torch.rand(8)
            spoil(total, y, noise)
            return total, noise

        monkeypatch.setattr(torch, "compile", lambda module, **options: compiled)

    compiling_to(lambda *_: None)
    run(path, monkeypatch)
    for message, spoil in {
        "output 0 is wrong": lambda total, y, noise: total.mul_(1.0001),
        "input 1 is wrong": lambda total, y, noise: y.zero_(),
        "over 96 seeds": lambda total, y, noise: noise.fill_(0.5),
    }.items():
        compiling_to(spoil)
        run(path, monkeypatch, "--eager")
        with pytest.raises(AssertionError, match=message):
            run(path, monkeypatch)


def test_each_file_holds_all_of_the_rule_that_its_graph_needs_and_no_more(sample, tmp_path):
    for repro, point in {repro: point for _, _, repro, point in placed(sample)}.items():
        path = export(sample, f"{repro.parent.name}@{point}", tmp_path / "bug.py", "--device", "cpu")
        module, findings = load(path), []
        for judge in (Judge, module.Judge):
            inputs, forward = module.make_inputs(), module.Repro()
            judge = judge(lambda inputs, forward=forward: forward(*inputs))
            judge.trial(inputs, 0).check(functools.partial(forward, *inputs))
            findings.append((repr(judge.findings), judge.estimated))
        assert findings[0] == findings[1]
        graph, rule = path.read_text().split("def compare_with_eager")
        assert all(name in graph or name not in rule for name in ("tanh", "rsqrt", "embedding"))


def test_a_file_runs_alone(tmp_path):
    lines = ["y = torch.ops.prims.fma.default(x, x, x)", "z = aten.clamp_min.default(y, -inf)", "return z"]
    path = exported(only_pattern(tmp_path, ["x"], lines, ["torch.randn(8, device='cuda')"]))
    ran = subprocess.run([sys.executable, "-I", path], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
