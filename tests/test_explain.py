"""`recanon explain`, on points that are built to have one cause each."""

import json
import re
import subprocess
import sys

import pytest
from conftest import RECANON, needs_gpu, region
from test_bench import corpus_of


def floats(*shape):
    return f"torch.randn({[*shape]}, device='cuda')"


def graph(lines, *inputs):
    return region([f"x{at}" for at in range(len(inputs))], lines, inputs)


def centred(terms, *shape):
    lines = [
        "t0 = aten.neg.default(x0)",
        *(f"t{at} = aten.add.Tensor(t{at - 1}, x{at})" for at in range(1, terms)),
    ]
    lines += ["# File: /home/ada/net.py:7 in forward, code: t - t.sum(0)"]
    lines += [
        f"s = aten.sum.dim_IntList(t{terms - 1}, [0])",
        f"y = aten.sub.Tensor(t{terms - 1}, s)",
        "return (y,)",
    ]
    return graph(lines, *[floats(*shape)] * terms)


def all_held(terms, *shape):
    """Each input is needed before a row's sum and after it."""
    lines = [f"t{at} = aten.add.Tensor({f't{at - 1}' if at > 1 else 'x0'}, x{at})" for at in range(1, terms)]
    lines += [f"s = aten.sum.dim_IntList(t{terms - 1}, [1], True)"]
    lines += [f"y{at} = aten.mul.Tensor(x{at}, s)" for at in range(terms)]
    return graph(
        [*lines, f"return ({', '.join(f'y{at}' for at in range(terms))})"], *[floats(*shape)] * terms
    )


ON_A_GPU = {
    "none": graph(["y = aten.neg.default(x0)", "return (y,)"], floats(1 << 26)),
    # Inductor makes a buffer of the sum, and then keeps it in registers.
    "none_either": all_held(6, 1 << 17, 128),
    "read_twice": centred(1, 16384, 4096),
    "intermediate": centred(6, 8192, 4096),
    "few_blocks": graph(["y = aten.argmax.default(x0, 1)", "return (y,)"], floats(4, 1 << 22)),
    "narrow_accesses": graph(
        ["s = aten.slice.Tensor(x0, 0, 1)", "y = aten.add.Tensor(s, 1)", "return (y,)"],
        "torch.randint(0, 100, [1 << 28], dtype=torch.int8, device='cuda')",
    ),
    "spills": all_held(16, 8192, 1024),
    "atomics": graph(
        ["y = aten.index_put.default(x0, [x1], x2, True)", "return (y,)"],
        floats(16, 32),
        "torch.randint(0, 16, [1 << 20], device='cuda')",
        floats(1 << 20, 32),
    ),
    "arithmetic": graph(
        [*(f"x{at + 1} = aten.erf.default(x{at})" for at in range(16)), "return (x16,)"], floats(1 << 25)
    ),
    "launches": graph(
        [*(f"y{at} = aten.neg.default(x{at})" for at in range(8)), "return (y0, y1, y2, y3, y4, y5, y6, y7)"],
        *(floats(100 + at) for at in range(8)),
    ),
}


def explain(corpus, *flags, status=0):
    command = [RECANON, "explain", "--corpus", corpus, "--python", sys.executable, *flags]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stdout


@needs_gpu
def test_each_point_gets_the_cause_that_it_was_built_with(tmp_path):
    corpus = corpus_of(tmp_path, **ON_A_GPU)
    points = {
        (it["dir"], it["point"]): it for it in json.loads(explain(corpus, "--all-shapes", "--json"))["points"]
    }
    found, by_model = {}, {}
    for model, listing in json.loads((corpus / "manifest.json").read_text())["models"].items():
        point = by_model[model] = points[listing["repros"][0]["dir"], listing["repros"][0]["point"]]
        found[model] = point["causes"][0]["cause"] if point["causes"] else "none"
        for program in (point["inductor"], point["native"]):
            assert sum(it["time_us"] for it in program["kernels"]) == pytest.approx(
                program["time_us"], 0.1, 2
            )
            assert all(
                it["registers"] and 0 < it["occupancy"] <= 1 for it in program["kernels"] if it["code"]
            )
    assert found == {it: it.removesuffix("_either") for it in ON_A_GPU}
    assert not any(it["temporary_bytes"] for it in by_model["none_either"]["inductor"]["kernels"])


@needs_gpu
def test_a_poor_launch_configuration_is_a_matter_of_tuning(tmp_path):
    corpus = corpus_of(tmp_path, held=all_held(16, 8192, 1024))
    assert json.loads(explain(corpus, "--ladder", "--json"))["causes"][0]["cause"] == "tuning"


def test_bytes_are_sorted_and_rungs_without_effect_are_skipped(tmp_path):
    corpus = corpus_of(tmp_path, once=centred(1, 512, 256), kept=centred(12, 512, 256))
    answer = json.loads(explain(corpus, "--device", "cpu", "--ladder", "--json", "--workers", "1"))
    once, kept = sorted(answer["points"], key=lambda it: it["bytes"])
    size = 4 * 512 * 256

    def total(program, key):
        return sum(it[key] for it in program["kernels"])

    assert [total(once["inductor"], it) for it in ("least_bytes", "reread_bytes")] == [2 * size, size]
    assert total(kept["inductor"], "least_bytes") == total(kept["native"], "least_bytes") == 13 * size
    assert total(kept["inductor"], "temporary_bytes") >= 2 * size
    assert all(
        it["time_us"] > 0 and it["code"] for it in once["inductor"]["kernels"] + once["native"]["kernels"]
    )
    for program in (once["inductor"], once["native"]):
        assert len({node for it in program["kernels"] for node in it["nodes"]}) == 3
        assert any("net.py:7" in line for it in program["kernels"] for line in it["source_lines"])
    assert [it["name"] for it in once["ladder"] if it["time_us"] or it["failure"]] == ["fast math"]
    gains = [it["time_us"] for point in answer["points"] for it in point["causes"]]
    assert sum(it["gain_us"] for it in answer["causes"]) == pytest.approx(sum(gains))


def test_the_needed_bytes_are_those_of_the_point(tmp_path):
    joined = [
        "s = aten.sum.dim_IntList(x0, [1], True)",
        "y = aten.cat.default([aten.mul.Tensor(x0, s), x1], 1)",
    ]
    half = ["h = aten.slice.Tensor(x0, 0, 0, 256)", "y = aten.sub.Tensor(h, aten.sum.dim_IntList(h, [0]))"]
    corpus = corpus_of(
        tmp_path,
        joined=graph([*joined, "return (y,)"], floats(512, 256), floats(512, 256)),
        half=graph([*half, "return (y,)"], floats(1024, 256)),
        rows=graph(
            ["y = aten.embedding.default(x0, x1)", "return (y,)"],
            floats(8192, 256),
            "torch.randint(0, 8192, [64], device='cuda')",
        ),
    )
    for point in json.loads(explain(corpus, "--device", "cpu", "--json", "--workers", "1"))["points"]:
        for kernels in (point[it]["kernels"] for it in ("inductor", "native")):
            assert sum(it["least_bytes"] for it in kernels) == pytest.approx(point["bytes"], 0.01)
            assert sum(it["temporary_bytes"] for it in kernels) < 0.05 * point["bytes"]


def test_a_bug_report_has_a_script_and_no_home(tmp_path):
    corpus = corpus_of(tmp_path, once=centred(1, 512, 256))
    report = explain(corpus, "--device", "cpu", "--markdown", "--inductor-config", "cpp.threads=1")
    assert "net.py:7" in report and "ada" not in re.findall(r"\w+", report)
    script = re.search(r"```python\n(.*?)\n```", report, re.DOTALL)[1]
    assert len(report) < 65536 and "cpp.threads=1" in report
    printed = subprocess.check_output([sys.executable, "-c", f"{script}\nprint(options)"], text=True)
    assert re.fullmatch(r"[\d.]+ us\n{'cpp.threads': 1}\n", printed)
