"""The values that `recanon inputs` saves, judged by PyTorch: on the CPU and, if there is one, on the GPU."""

import json
import math

import numpy
import pytest
import torch
from conftest import needs_gpu, recanon
from torch.utils._dtype_abbrs import dtype_abbrs

COUNT = 1 << 22
FP8 = {
    "f8e4m3fn": torch.float8_e4m3fn,
    "f8e5m2": torch.float8_e5m2,
    "f8e4m3fnuz": torch.float8_e4m3fnuz,
    "f8e5m2fnuz": torch.float8_e5m2fnuz,
}
NARROW = {**FP8, "f16": torch.float16, "bf16": torch.bfloat16}
DTYPES = {str(it).removeprefix("torch."): it for it in vars(torch).values() if isinstance(it, torch.dtype)}
DTYPES |= {short: dtype for dtype, short in dtype_abbrs.items()}
SCALES = [
    "float8_e8m0fnu",
    pytest.param(
        "float8_e5m3fnu",
        marks=pytest.mark.skipif(not hasattr(torch, "float8_e5m3fnu"), reason="this PyTorch lacks the type"),
    ),
]


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def draw(request, tmp_path):
    def draw(dtype, count=COUNT, device=request.param, **options):
        shapes, saved = tmp_path / "shapes.json", tmp_path / "saved.safetensors"
        shapes.write_text(
            json.dumps({"points": [{"shape_hash": "0", "inputs": [[[count], dtype, options]]}]})
        )
        recanon("inputs", shapes, "--device", device, "--out", saved)
        # The library cannot load every type that the format has.
        data = bytearray(saved.read_bytes())
        start = 8 + int.from_bytes(data[:8], "little")
        return torch.frombuffer(data[start:], dtype=torch.uint8).view(DTYPES[dtype])

    return draw


def assert_same_bits(found, expected):
    assert torch.equal(found.view(torch.uint8), expected.view(torch.uint8))


def assert_fits(values, cumulative):
    """Kolmogorov and Smirnov's test, at a significance of 1e-4."""
    # NumPy sorts many times as fast.
    distinct, counts = map(torch.from_numpy, numpy.unique(values.double().numpy(), return_counts=True))
    # A rounded value stands for everything up to halfway to the next.
    expected = cumulative((distinct[:-1] + distinct[1:]) / 2)
    distance = (counts.cumsum(0)[:-1].double() / len(values) - expected).abs().max()
    assert distance * math.sqrt(len(values)) < 2.23


@pytest.mark.parametrize("dtype", [*NARROW, "f32", "f64"])
def test_default_floats_are_normal_out_to_the_tails(draw, dtype):
    values = draw(dtype).double()
    assert_fits(values, torch.special.ndtr)
    # Halfway between two values of e5m2, so that rounding takes almost nothing across it.
    bound = 3.75
    past = (values.abs() > bound).sum() + (values.abs() == bound).sum() / 2
    expected = COUNT * math.erfc(bound / math.sqrt(2))
    assert abs(past - expected) < 5 * math.sqrt(expected)


@pytest.mark.parametrize("dtype", ["bf16", "f32", "f64", "i32"])
def test_recorded_statistics_give_that_normal_curve(draw, dtype):
    assert_fits(draw(dtype, gen=["normal", -3, 40]), lambda x: torch.special.ndtr((x + 3) / 40))


@pytest.mark.parametrize("dtype", ["f32", "f64"])
def test_uniform_floats_are_uniform(draw, dtype):
    assert_fits(draw(dtype, gen=["uniform", -1, 3]), lambda x: (x + 1) / 4)


@pytest.mark.parametrize(
    ("dtype", "count"), [("u8", 100), ("u8", 192), ("u8", 255), ("i16", 999), ("i32", 70_000)]
)
def test_integers_are_even_at_each_place_in_a_word(draw, dtype, count):
    for values in draw(dtype, gen=["index", 0, count]).view(-1, 4).T:
        counts, expected = values.long().bincount(minlength=count), len(values) / count
        assert len(counts) == count
        assert ((counts - expected) ** 2 / expected).sum() < count + 5 * math.sqrt(2 * count)


@pytest.mark.parametrize("dtype", NARROW)
@pytest.mark.parametrize("deviation", [1e-5, 0.01, 40])
def test_drawn_values_are_rounded_as_pytorch_rounds(draw, dtype, deviation):
    # With stated statistics, a narrow type gets the values of f32. The fnuz types are drawn on the host.
    stated = dict(count=1 << 18, gen=["normal", 0, deviation])
    wide = draw("f32", **stated, device="cpu") if "fnuz" in dtype else draw("f32", **stated)
    narrow = draw(dtype, **stated)
    assert_same_bits(narrow, wide.to(NARROW[dtype]))


@pytest.mark.parametrize("dtype", [*FP8, *SCALES])
def test_exact_values_are_rounded_to_fp8_as_pytorch_rounds(draw, dtype):
    # Every finite f16 includes each tie of these types, and what overflows them.
    values = torch.arange(-(1 << 15), 1 << 15, dtype=torch.int16).view(torch.float16).float()
    # What overflows e4m3fn is NaN in PyTorch 2.11, and the greatest value in 2.16.
    values = values[values.abs() <= (464 if dtype == "f8e4m3fn" else 65504)]
    assert_same_bits(draw(dtype, len(values), data=values.tolist()), values.to(DTYPES[dtype]))


@pytest.mark.parametrize("dtype", SCALES)
def test_default_scales_are_the_magnitudes_of_normal_values(draw, dtype):
    torch.manual_seed(0)
    found, expected = draw(dtype).view(torch.uint8), torch.randn(COUNT).to(DTYPES[dtype]).view(torch.uint8)
    shares = [codes.bincount(minlength=256).cumsum(0) / COUNT for codes in (found, expected)]
    assert (shares[0] - shares[1]).abs().max() < 2e-3


def test_pairs_of_4_bit_floats_take_every_code(draw):
    assert len(draw("f4e2m1fnx2", 1 << 14).view(torch.uint8).unique()) == 256
