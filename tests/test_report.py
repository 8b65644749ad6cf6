"""The page of `recanon report`, in a real browser."""

import json

import pytest
from browser import PROGRAM, Browser
from conftest import recanon, region

pytestmark = pytest.mark.skipif(not PROGRAM, reason="found no Chromium; RECANON_BROWSER may name one")

HOSTILE = "</script><b>"
SOFTMAX = [
    "view = aten.view.default(x, _shape_param_0)",
    "exp = aten.exp.default(view)",
    "sum_1 = aten.sum.dim_IntList(exp, [1], True)",
    "div = aten.div.Tensor(exp, sum_1)",
    "return div",
]
# For each point: its id, inputs, the runs of each model, and its microseconds in the base and the head.
PATTERNS = {
    "sum_aaaa": (
        region(["x", "_shape_param_0"], SOFTMAX, []),
        [
            ("00000001", [[[1000], "f32"], ["S", [10, 100]]], {HOSTILE: 3, "bert": 1}, 10, 20),
            ("00000002", [[[8000], "f32"], ["S", [40, 200]]], {"bert": 2}, 40, 40),
        ],
    ),
    "pointwise_bbbb": (
        region(["x"], ["tanh = aten.tanh.default(x)", "return tanh"], []),
        [
            ("00000003", [[[50000], "f32"]], {"vit": 1}, 18, 9),
            ("00000004", [[[10], "f32"]], {"vit": 3}, 5, None),
        ],
    ),
}
TTIR = """\
%0 = tt.load %x : f32 loc(#loc1)
%1 = math.exp %0 : f32 loc(#loc2)
tt.store %y, %1 : f32 loc(#loc2)
#loc1 = loc("/k.py":11:4)
#loc2 = loc("/k.py":12:4)
"""
PTX = """\
.visible .entry kernel( // -- Begin function kernel
.loc 1 11 4 // k.py:11:4
ld.global.f32 %f1, [%rd1];
.loc 1 12 4 // k.py:12:4
ex2.approx.f32 %f2, %f1;
// -- End function
"""
SOURCE = f"def kernel(x, y):  # {HOSTILE}<!--\n    v = tl.load(x)\n    tl.store(y, tl.exp(v))\n"


def write_sweep(path, side):
    sweep = {"_metadata": {"machines": [{"name": f"GPU {HOSTILE}", "peak_bandwidth": 5e10}]}}
    sweep["_metadata"]["inductor_config"] = {"combo_kernels": "True"}
    for name, (_, points) in PATTERNS.items():
        for point, _, _, *times in points:
            repro = f"canonical/{name}/repro.py"
            if times[side] is None:
                sweep["__failures__"] = {f"{repro}::SHAPE::{point}": {"status": "failed", "reason": HOSTILE}}
            else:
                result = {"compiled_us": times[side], "noise_us": 0.01, "memcopy_sol_us": 5}
                sweep.setdefault(repro, {})[point] = result
    path.write_text(json.dumps(sweep))


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    root = tmp_path_factory.mktemp("report")
    for name, (program, points) in PATTERNS.items():
        folder = root / "corpus/canonical" / name
        folder.mkdir(parents=True)
        (folder / "repro.py").write_text(program)
        listed = [
            {"shape_hash": id_, "inputs": specs, "models": {m: {"occurrences": n} for m, n in runs.items()}}
            for id_, specs, runs, *_ in points
        ]
        (folder / "shapes.json").write_text(json.dumps({"points": listed}))
    write_sweep(root / "base.json", 0)
    write_sweep(root / "head.json", 1)
    payload = {
        "metadata": {"hash": "ab12", "name": HOSTILE},
        "file_content": {"k.ttir": TTIR, "k.ptx": PTX},
        "python_source": {"file_path": "/k.py", "start_line": 10, "code": SOURCE},
    }
    (root / "log").write_text(json.dumps({"event_type": "compilation", "payload": payload}) + "\n")
    recanon("trace", "parse", root / "log", "-o", root / "parsed")
    return root


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture
def show(inputs, browser, tmp_path, monkeypatch):
    def show(arguments="base.json head.json --corpus corpus --trace parsed"):
        recanon("report", *arguments.split(), "-o", tmp_path / "report.html")
        browser.open(tmp_path / "report.html")
        return browser

    monkeypatch.chdir(inputs)
    browser.events.clear()
    yield show
    assert browser.problems() == []


def rows(page, card=""):
    tables = page.each(
        ".card:has(table)",
        "[it.firstChild.textContent, [...it.querySelectorAll('tbody tr')]"
        ".map((row) => [...row.cells].map((cell) => cell.textContent))]",
    )
    return next(cells for title, cells in tables if card in title)


def test_the_overview_adds_up_and_names_stay_text(show):
    page = show()
    assert rows(page, "Time by model") == [
        ["bert", "100 µs", "100%"],
        [HOSTILE, "60 µs", "100%"],
        ["vit", "9 µs", "25%"],
    ]
    assert rows(page, "Failed") == [["pointwise_bbbb@00000004", f"failed ({HOSTILE})", "vit"]]
    assert page.texts("text.rule") == [f"GPU {HOSTILE}: 50 GB/s"]
    # 400 kB in 9 µs are 8/9 of the limit.
    (limit,), (zero, *_) = (page.each(line, "+it.getAttribute('y1')") for line in ["line.rule", "line.grid"])
    (height,) = page.each("circle.apart", "+it.getAttribute('cy')")
    assert (zero - height) / (zero - limit) == pytest.approx(8 / 9, abs=0.002)
    page.click("td a", HOSTILE)
    assert page.texts("h1") == [HOSTILE]
    assert page.texts("b") == ["base.json", "head.json"]
    assert page.texts(".sweeps div")[1].endswith("combo_kernels=True")


def test_patterns_sort_and_are_searched(show):
    page = show()
    page.click("nav a", "Patterns")

    def names():
        return [row[0] for row in rows(page)]

    assert names() == ["sum_aaaa", "pointwise_bbbb"]
    page.click("th button", "Bytes")
    assert names() == ["pointwise_bbbb", "sum_aaaa"]
    page.click("th button", "Bytes")
    assert names() == ["sum_aaaa", "pointwise_bbbb"]
    for query, found in [("TANH", ["pointwise_bbbb"]), ("softmax bert", ["sum_aaaa"]), ("softmax vit", [])]:
        page.type("input", query)
        assert names() == found


def test_a_graph_is_drawn_at_each_point(show):
    page = show("--corpus corpus")
    assert page.texts("nav a") == ["Overview", "Patterns", "Models"]
    page.click("nav a", "Patterns")
    page.click("td a", "sum_aaaa")
    assert page.texts("g.node text:not(.type)") == ["x", "view", "exp", "sum", "div"]
    assert len(page.texts(".graph path")) == 5
    heights = page.each("g.node", "it.transform.baseVal[0].matrix.f")
    assert heights == sorted(set(heights))
    assert [row[:2] for row in rows(page, "Models at")] == [[HOSTILE, "3"], ["bert", "1"]]
    page.click("td a", "00000002")
    page.click("g.node", "view")
    assert page.texts(".line.chosen") == ["view: f32[40, 200] = aten.view.default(x, [40, 200])"]


def test_movers_need_no_corpus(show):
    page = show("base.json head.json")
    page.click("nav a", "Movers")
    assert [row[0:6:5] for row in rows(page, "Slower")] == [["sum_aaaa@00000001", "+100.0%"]]
    assert [row[0:6:5] for row in rows(page, "Faster")] == [["pointwise_bbbb@00000003", "−50.0%"]]
    assert rows(page, "Broken") == [["pointwise_bbbb@00000004", "5 µs", f"failed ({HOSTILE})"]]
    page.click("circle.slower")
    assert page.texts("h1") == ["sum_aaaa"]


def test_what_noise_hides_is_inconclusive(show, inputs, tmp_path):
    noisy = tmp_path / "noisy.json"
    noisy.write_text((inputs / "head.json").read_text().replace('20, "noise_us": 0.01', '20, "noise_us": 9'))
    page = show(f"base.json {noisy} --corpus corpus")
    page.click("nav a", "Movers")
    assert [row[0] for row in rows(page, "Inconclusive")] == ["sum_aaaa@00000001"]
    page.click("nav a", "Models")
    assert sorted(page.texts(".verdict")) == [
        "+100.0% (inconclusive)",
        "+11.1% (inconclusive)",
        "−50.0% (broken)",
    ]


def test_the_diffs_of_ab_are_grouped_and_shown_as_text(show, tmp_path):
    found = {"code": "changed", "numerics": "within", "marks": ["+rsqrt"], "diff": f"@@\n-sqrt\n+{HOSTILE}\n"}
    for side, pair in [("base", {}), ("head", found)]:
        result = {"compiled_us": 5, "point": "00000001", "pair": {"id": "1", **pair}}
        (tmp_path / f"{side}.json").write_text(json.dumps({"sum_aaaa/repro.py": {"default": result}}))
    page = show(f"{tmp_path}/base.json {tmp_path}/head.json --corpus corpus")
    page.click("nav a", "Movers")
    assert [row[0] for row in rows(page, "Code of 1 point: +rsqrt")] == ["sum_aaaa@00000001"]
    page.click("td a", "sum_aaaa@00000001")
    assert (page.texts(".diff .removed"), page.texts(".diff .added")) == (["-sqrt"], [f"+{HOSTILE}"])


def test_source_and_ir_are_linked_both_ways(show):
    page = show("--trace parsed")
    page.click("td a", HOSTILE)
    assert page.texts("#source .line") == SOURCE.splitlines()
    page.click("#source .line", "tl.exp")
    assert page.texts("#ir .chosen")[:2] == TTIR.splitlines()[1:3]
    page.click("h2 button", "PTX")
    assert [line for line in page.texts("#ir .chosen") if "%" in line] == ["ex2.approx.f32 %f2, %f1;"]
    page.click("#ir .line", "ld.global")
    assert page.texts("#source .chosen") == ["    v = tl.load(x)"]
