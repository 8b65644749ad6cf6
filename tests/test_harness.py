import json
import subprocess
import sys

import pytest
import torch
from conftest import load, placed, point_inputs, recanon, region, write_model
from safetensors.torch import load_file
from torch.utils._dtype_abbrs import dtype_abbrs


def make(harness, tmp_path, *inputs, **keys):
    point = {"shape_hash": "0", "inputs": inputs, **keys}
    (tmp_path / "shapes.json").write_text(json.dumps({"points": [point]}))
    return point_inputs(harness, tmp_path / "repro.py", "0")


def test_a_repro_runs_from_any_folder_and_its_factories_follow_the_device(tmp_path):
    def filling(size):
        full = f"aten.full.default([{size}], {size}.5, device = device(type='cuda', index=1))"
        return region(["x"], [f"return aten.add.Tensor(x, {full})"], [f"torch.randn({size}, device='cuda')"])

    write_model(tmp_path / "captures/m", [filling(4), filling(6)])
    recanon("canonicalize", "--aten-dir", tmp_path / "captures", "--out-dir", tmp_path / "corpus")
    (repro,) = (tmp_path / "corpus").glob("canonical/*/repro.py")
    command = [sys.executable, repro, "--device", "cpu", "--all-shapes"]
    run = subprocess.run(command, cwd="/", capture_output=True, text=True)
    assert [line.split()[1] for line in run.stdout.splitlines()] == ["float32[4]", "float32[6]"], run.stderr


def test_every_point_of_the_sample_runs(harness, sample):
    repros = {repro for _, _, repro, _ in placed(sample)}
    runs = [harness.benchmark_repro(r, load(r).Repro, args=["--device=cpu", "--all-shapes"]) for r in repros]
    assert sum(map(len, runs)) == 19


def test_no_point_of_the_sample_gives_nan(harness, sample):
    for _, _, repro, point in placed(sample):
        outputs = torch.utils._pytree.tree_leaves(load(repro).Repro()(*point_inputs(harness, repro, point)))
        assert not any(output.isnan().any() for output in outputs), repro


def test_an_unknown_point_is_refused(harness, sample, capsys):
    repro = next(placed(sample))[2]
    with pytest.raises(SystemExit):
        harness.benchmark_repro(repro, load(repro).Repro, args=["--shape", "nope"])
    assert "no point is called nope" in capsys.readouterr().err


def test_layouts_are_as_written(harness, tmp_path):
    strided, repeated, empty, dims, number = make(
        harness,
        tmp_path,
        [[2, 3], "bf16", {"st": [1, 5], "off": 4}],
        [[4, 3], "f8e4m3fn", {"st": [0, 1]}],
        [[0, 3], "b8"],
        ["S", [6]],
        ["sc", float("-inf")],
    )
    assert (strided.dtype, strided.stride(), strided.storage_offset()) == (torch.bfloat16, (1, 5), 4)
    assert (repeated.dtype, repeated.stride()) == (torch.float8_e4m3fn, (0, 1))
    assert (empty.shape, dims, number) == ((0, 3), [6], float("-inf"))


def test_an_alias_group_is_one_buffer_of_proper_values(harness, tmp_path):
    views = [[[64, 64], "f16", {"st": [128, 1], "off": offset, "alias": 0}] for offset in (0, 64)]
    left, right = make(harness, tmp_path, *views, alias_group_nbytes=[64 * 128 * 2])
    assert left.data_ptr() + 128 == right.data_ptr()
    assert abs(right.float().std() - 1) < 0.1


def test_generators_keep_their_promises(harness, tmp_path):
    index, perm, offsets, const, data, uniform, normal = make(
        harness,
        tmp_path,
        [[999], "u8", {"gen": ["index", 3, 7]}],
        [[4, 9], "i64", {"st": [1, 4], "gen": ["perm", 9]}],
        [[50], "i32", {"gen": ["offsets", 20]}],
        [[3], "f32", {"gen": ["const", 2.5]}],
        [[2, 2], "i64", {"st": [1, 2], "data": [1, 2, 3, 4]}],
        [[999], "f64", {"gen": ["index", 1, 2], "real_gen": ["uniform", 0.5, 1.5]}],
        [[9999], "f32", {"gen": ["normal", 5, 2, 4, float("nan")]}],
    )
    assert index.unique().tolist() == [3, 4, 5, 6]
    assert perm.sort().values.tolist() == [list(range(9))] * 4
    assert offsets[0] == 0 and offsets.diff().min() >= 0 and offsets.max() < 20
    assert (const.tolist(), data.tolist()) == ([2.5] * 3, [[1, 2], [3, 4]])
    assert 0.5 <= uniform.min() < 0.6 and 1.4 < uniform.max() < 1.5
    assert normal.min() == 4 and abs(normal.median() - 5) < 0.2


def test_ordered_generators_fit_their_type_and_layout(harness, tmp_path):
    rows, narrow, repeated, ragged, normal = make(
        harness,
        tmp_path,
        [[3, 4], "i64", {"gen": ["offsets", 100]}],
        [[60], "i8", {"gen": ["offsets", 1000]}],
        [[2, 4], "i64", {"st": [0, 1], "gen": ["perm"]}],
        [[6], "i64", {"gen": ["perm", 4]}],
        [[999], "f32", {"gen": ["randn"]}],
    )
    assert rows[:, 0].tolist() == [0, 0, 0] and narrow.long().diff().min() >= 0
    assert repeated[1].sort().values.tolist() == ragged[:4].sort().values.tolist() == [0, 1, 2, 3]
    assert normal.min() < 0


@pytest.mark.parametrize("order", [1, -1])
def test_the_narrowest_range_of_overlapping_aliases_wins(harness, tmp_path, order):
    options = [{"gen": ["index", 0, 4]}, {"gen": ["index", 0, 50]}, {}][::order]
    views = [[[1000], "i64", {"alias": 0, **more}] for more in options]
    assert make(harness, tmp_path, *views, alias_group_nbytes=[8000])[0].max() == 3


def test_every_type_that_pytorch_prints_is_stored_made_and_exported(harness, tmp_path):
    names = [f"x{number}" for number in range(len(dtype_abbrs))]
    inputs = [f"torch.empty(4, 6, dtype={dtype})[:, ::2]" for dtype in dtype_abbrs]
    lines = [f"y{name} = aten.alias.default({name})" for name in names]
    write_model(tmp_path / "captures/m", [region(names, [*lines, f"return (y{', y'.join(names)})"], inputs)])
    recanon("canonicalize", "--aten-dir", tmp_path / "captures", "--out-dir", tmp_path / "corpus")
    ((_, _, repro, point),) = placed(tmp_path / "corpus")
    recanon("export", repro.parent.name, "--corpus", tmp_path / "corpus", "-o", tmp_path / "exported.py")
    for made in (point_inputs(harness, repro, point), load(tmp_path / "exported.py").make_inputs("cpu")):
        assert [(it.dtype, it.stride()) for it in made] == [(dtype, (6, 2)) for dtype in dtype_abbrs]

    shorts = [[[2], short, {"data": [1, 2]}] for short in dtype_abbrs.values() if short != "b16"]
    made = make(harness, tmp_path, *shorts)
    assert [dtype_abbrs[it.dtype] for it in made] == [short for _, short, _ in shorts]


@pytest.mark.parametrize(
    "dtype",
    [
        "bf16",
        "f16",
        "f8e4m3fn",
        "f8e4m3fnuz",
        "f8e5m2fnuz",
        "f8e8m0fnu",
        "f32",
        "f64",
        "i8",
        "u8",
        "i64",
        "b8",
    ],
)
@pytest.mark.parametrize(
    "generator",
    [["index", 0, 2047], ["uniform", 0.3, 2.5], ["normal", 0.75, 4, -1.3, 3.3], ["normal", float("nan"), 1]],
)
def test_the_harness_draws_what_recanon_inputs_draws(harness, tmp_path, dtype, generator):
    torch.manual_seed(0)
    (ours,) = make(harness, tmp_path, [[100_000], dtype, {"gen": generator}])
    recanon("inputs", tmp_path / "shapes.json", "--device", "cpu", "--out", tmp_path / "inputs.safetensors")
    ours, theirs = ours.double(), load_file(tmp_path / "inputs.safetensors")["arg0"].double()
    assert abs(ours.mean() - theirs.mean()) <= 0.03 * theirs.std()
    assert abs(ours.std() - theirs.std()) <= 0.03 * theirs.std()
    if generator[0] != "normal" or len(generator) == 5:
        assert torch.allclose(torch.stack(ours.aminmax()), torch.stack(theirs.aminmax()), rtol=0, atol=1e-3)
