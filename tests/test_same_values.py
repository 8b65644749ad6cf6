"""Each point computes, in PyTorch, the very numbers that its capture computes."""

import random

import pytest
import torch
from conftest import load, placed, point_inputs, recanon, region, write_model

# Each keeps a square matrix square. `c` is a number, `k` a small integer, `n` the side and `d` a dimension.
TEMPLATES = [
    "aten.add.Tensor({a}, {b})",
    "aten.add.Tensor({a}, {b}, alpha = {k})",
    "aten.mul.Tensor({a}, {b})",
    "aten.sub.Tensor({a}, {b})",
    "aten.maximum.default({a}, {b})",
    "aten.mul.Tensor({a}, {c})",
    "aten.clamp_min.default({a}, {c})",
    "aten.tanh.default({a})",
    "aten.permute.default({a}, [1, 0])",
    "aten.cumsum.default({a}, {d})",
    "aten.tril.default({a}, {k})",
    "aten.expand.default(aten.sum.dim_IntList({a}, [{d}], True), [{n}, {n}])",
    "aten.slice_scatter.default({a}, aten.slice.Tensor({b}, {d}, 0, {k}), {d}, 0, {k})",
    "aten.copy_.default({x}, aten.clone.default({a}))",
]


def variant(seed, rng):
    """The program of `seed`, with other constants, sizes and order, and at times one real difference."""
    shape = random.Random(seed)
    side, params = rng.choice([3, 4]), [f"x{i}" for i in range(shape.randint(1, 3))]
    values, lines = list(params), []
    for index in range(shape.randint(1, 7)):
        template = shape.choice(TEMPLATES)
        a, b, x, d = shape.choice(values), shape.choice(values), shape.choice(params), shape.randint(0, 1)
        if rng.random() < 0.15:
            a, b, d = b, a, rng.randint(0, 1)
        c, k = rng.choice([0.5, 2, 2.0, "-inf", -0.0]), rng.choice([1, 2])
        lines.append(f"v{index} = " + template.format(a=a, b=b, x=x, c=c, k=k, n=side, d=d))
        values.append(f"v{index}")
    # Swapping neighbours is harmless unless one of them writes to what the other reads.
    for at in range(len(lines) - 1):
        if rng.random() < 0.3 and lines[at].split()[0] not in lines[at + 1]:
            lines[at], lines[at + 1] = lines[at + 1], lines[at]
    outputs = [values[-1], *shape.sample(values, shape.randint(0, 2))]
    rng.shuffle(outputs)
    rng.shuffle(params)
    matrices = [[[rng.randint(-9, 9) / 4 for _ in range(side)] for _ in range(side)] for _ in params]
    return region(
        params, [*lines, f"return ({', '.join(outputs)},)"], [f"torch.tensor({m})" for m in matrices]
    )


def results(module, inputs):
    """The outputs and the final values of the inputs that changed, in no particular order."""
    before = [value.clone() if isinstance(value, torch.Tensor) else None for value in inputs]
    outputs = list(module.Repro()(*inputs))
    changed = [b for a, b in zip(before, inputs, strict=True) if a is not None and not torch.equal(a, b)]
    return sorted(str((tensor + 0.0).tolist()) for tensor in outputs + changed)


@pytest.mark.parametrize("grouping", ["recorded", "structure"])
def test_random_programs_keep_their_values(tmp_path, harness, grouping):
    rng, captures, corpus = random.Random(1), tmp_path / "captures", tmp_path / "corpus"
    for model in "abcde":
        write_model(
            captures / model, [variant(seed, rng) for seed in range(150)], pattern_hash="0123456789ab"
        )
    recanon("canonicalize", "--aten-dir", captures, "--out-dir", corpus, "--group-by", grouping)

    entries = list(placed(corpus))
    assert len(entries) == 750
    assert 100 < len({repro for _, _, repro, _ in entries}) < 400
    for model, name, repro, point in entries:
        capture = load(captures / model / name)
        expected = results(capture, capture.make_inputs())
        assert results(load(repro), point_inputs(harness, repro, point)) == expected, f"{model}/{name}"
