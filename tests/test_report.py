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
    browser.resize(1400)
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
        ["bert", "100 µs", "captured kernels only", "100%"],
        [HOSTILE, "60 µs", "captured kernels only", "100%"],
        ["vit", "9 µs", "captured kernels only", "25%"],
    ]
    assert rows(page, "Failed") == [["pointwise_bbbb@00000004", "5 µs", f"failed ({HOSTILE})", "vit"]]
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


def test_a_kernel_its_nodes_and_its_code_are_linked(show, tmp_path):
    def kernel(nodes, time_us, code):
        known = {"name": HOSTILE, "time_us": time_us, "nodes": nodes, "configuration": "", "code": code}
        return known | {"source_lines": [], "read_bytes": 8000, "written_bytes": 40, "least_bytes": 4000}

    def explained(point, occurrences, **causes):
        kernels = [kernel(["exp", "sum_1"], 12, "first"), kernel(["div"], 8, "# /home/ada/net.py\nsecond")]
        found = [
            {"cause": name, "time_us": us, "kernels": [1], "evidence": HOSTILE} for name, us in causes.items()
        ]
        programs = {
            "inductor": {"time_us": 20, "kernels": kernels},
            "native": {"failure": "no", "kernels": []},
        }
        facts = {"device": "cpu", "occurrences": occurrences, "copy_us": 5, "causes": found, "ladder": []}
        return {"dir": "sum_aaaa", "point": point, **facts, **programs}

    points = [explained("00000001", 4, read_twice=10, unknown=5), explained("00000002", 2, read_twice=15)]
    (tmp_path / "why.json").write_text(json.dumps({"points": points}))
    page = show(f"--corpus corpus --explained {tmp_path}/why.json")
    page.click("nav a", "Causes")
    assert rows(page, "Causes") == [
        ["read twice", "70 µs", "2", "sum_aaaa@00000001"],
        ["unknown", "20 µs", "1", "sum_aaaa@00000001"],
    ]
    page.go("pattern/sum_aaaa/00000002")
    page.click("a", "Why is it slow?")
    assert rows(page, "Causes") == [["read twice", "15 µs", f"kernel 1: {HOSTILE}"]]
    assert page.texts("g.node.held title") == ["exp", "sum_1"] and page.texts("#kernel .line") == ["first"]
    page.click("g.node", "div")
    assert page.texts("td [aria-pressed=true]") == ["1"] and page.texts("g.node.held title") == ["div"]
    comment, code = page.texts("#kernel .line")
    assert code == "second" and "net.py" in comment and "ada" not in comment
    page.click("td button", "0")
    assert page.texts("#kernel .line") == ["first"]


def test_two_traces_stand_side_by_side(show, inputs, tmp_path):
    event = json.loads((inputs / "log").read_text())
    event["payload"]["python_source"]["code"] = SOURCE.replace("    tl.store", "    v += 1\n    tl.store")
    event["payload"]["file_content"]["k.ptx"] = PTX.replace("ex2", "lg2")
    added = {"event_type": "compilation", "payload": {"metadata": {"hash": "cd34", "name": "other"}}}
    (tmp_path / "new.ndjson").write_text(f"{json.dumps(event)}\n{json.dumps(added)}\n")
    page = show(f"--trace parsed --trace {tmp_path}/new.ndjson")
    assert rows(page) == [["added", "", "other", ""], ["changed", HOSTILE, HOSTILE, "source, ptx"]]
    page.click("td a", "changed")
    sides = page.each(".halves > div", "[...it.children].slice(-2).map((line) => line.textContent.trim())")
    store, load = "tl.store(y, tl.exp(v))", "ld.global.f32 %f1, [%rd1];"
    assert sides[:2] == [["", store], ["v += 1", store]]
    assert sides[2:] == [[load, f"{it}.approx.f32 %f2, %f1;"] for it in ("ex2", "lg2")]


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


def column(page, card, title):
    headings = page.each(
        ".card:has(table)",
        "[it.firstChild.textContent, [...it.querySelectorAll('th')].map((it) => it.textContent)]",
    )
    at = next(titles for name, titles in headings if card in name).index(title)
    return [row[at] for row in rows(page, card)]


def sweep_of(path, results, **more):
    """`results` has a time and the bytes moved for each point of one pattern."""
    points = {
        name: {"compiled_us": us, "total_bytes": size, "point": name, "noise_us": 0.01}
        for name, (us, size) in results.items()
    }
    path.write_text(json.dumps({"sum_aaaa/repro.py": points, **more}))
    return path


def test_a_step_is_one_bar_and_its_points_weigh_what_they_take_in_place(show, inputs, tmp_path):
    parts = [
        {"kind": "region", "name": "sum_aaaa@00000001", "calls": 1, "time_us": 15, "limit_us": 5},
        {"kind": "region", "name": "sum_aaaa@00000002", "calls": 2, "time_us": 25, "limit_us": 25},
        {"kind": "product", "name": HOSTILE, "calls": 3, "time_us": 60},
    ]
    share = {"model": "bert", "runs": 2, "graphs": 1}
    graph = {"compiled_us": 100, "step": share, "split": {"parts": parts, "open": ["all_reduce"]}}
    sweep = json.loads((inputs / "head.json").read_text()) | {
        "models/bert/full_graph_000.py": {"default": graph}
    }
    (tmp_path / "both.json").write_text(json.dumps(sweep))
    page = show(f"{tmp_path}/both.json --corpus corpus")
    assert rows(page, "Time by model")[0] == ["bert", "200 µs", "whole step, without all_reduce", "100%"]
    page.click("td a", "bert")
    assert page.each(".step i", "[it.className, it.style.width]") == [
        ["library", "60%"],
        ["needed", "30%"],
        ["lost", "10%"],
        ["unknown", "0%"],
    ]
    assert rows(page, "The step") == [[HOSTILE, "product", "6", "120 µs", "60%"]]
    assert (column(page, "Points", "Of the step"), column(page, "Points", "Lost")) == (
        ["25%", "15%"],
        ["0 µs", "20 µs"],
    )

    graph["compiled_us"] = 150
    (tmp_path / "slower.json").write_text(json.dumps(sweep))
    page = show(f"{tmp_path}/both.json {tmp_path}/slower.json --corpus corpus")
    page.click("nav a", "Movers")
    assert rows(page, "Whole graphs") == [["bert/full_graph_000.py@default", "100 µs", "150 µs", "+50.0%"]]
    assert rows(page, "Models that moved")[0][:4] == ["bert", "300 µs", "+50.0%", "whole step"]


def test_a_point_and_a_model_show_the_copy_and_the_time_lost(show):
    page = show("head.json --corpus corpus")
    page.go("pattern/sum_aaaa")
    assert (column(page, "2 points", "Copy"), column(page, "2 points", "Lost")) == (
        ["5 µs"] * 2,
        ["60 µs", "70 µs"],
    )
    page.go("model/bert")
    assert (column(page, "Points", "Copy"), column(page, "Points", "Lost")) == (
        ["5 µs"] * 2,
        ["70 µs", "15 µs"],
    )


def test_the_largest_loss_moves_first_and_the_overview_has_the_failures_of_the_base(show, tmp_path):
    failure = {"sum_aaaa/repro.py::SHAPE::c": {"status": "failed", "reason": "no", "point": "c"}}
    base = sweep_of(tmp_path / "a.json", {"a": (2, 1), "b": (1000, 1)}, __failures__=failure)
    head = sweep_of(tmp_path / "b.json", {"a": (6, 1), "b": (1200, 1), "c": (3, 1)})
    page = show(f"{base} {head}")
    assert rows(page, "Failed") == [["sum_aaaa@c", "failed (no)", "3 µs"]]
    page.click("nav a", "Movers")
    assert column(page, "Slower", "Difference") == ["+200 µs", "+4 µs"]


def test_a_click_opens_the_nearest_dot_and_lists_those_in_one_place(show, tmp_path):
    sizes = {"under": (10, 10_000), "over": (10.5, 10_500), "twin": (50, 900_000), "other": (50, 900_000)}
    page = show(str(sweep_of(tmp_path / "dots.json", sizes)))

    def click(name):
        centre = "(({x, y, width, height}) => [x + width / 2, y + height / 2])(it.getBoundingClientRect())"
        page.point_at(*page.each(f"circle[aria-label='sum_aaaa@{name}']", centre)[0])

    for name in ["under", "over"]:
        click(name)
        assert page.texts("tr.current a")[0] == name
        page.back()
    click("twin")
    assert sorted(page.texts(".choices a")) == ["sum_aaaa@other", "sum_aaaa@twin"]


def test_a_late_point_is_in_view_and_an_unknown_one_is_named(show, tmp_path):
    page = show(str(sweep_of(tmp_path / "many.json", {f"p{at:03}": (5, 1000) for at in range(500)})))
    page.go("pattern/sum_aaaa/p480")
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    for selector in ["tr.current", "main > .note"]:
        assert page.each(
            selector, "0 < it.getBoundingClientRect().top && it.getBoundingClientRect().bottom < 800"
        ) == [True]
    page.go("pattern/sum_aaaa/p999")
    assert page.texts("main > .note") == ["sum_aaaa has no point p999."]


def test_back_keeps_the_search_the_order_and_the_marks(show):
    page = show()
    page.click("nav a", "Patterns")
    page.type("input", "bert")
    page.click("th button", "Bytes")
    page.click("td a", "sum_aaaa")
    page.click("g.node", "exp")
    page.click("nav a", "Kernels")
    page.click("td a", HOSTILE)
    page.click("#source .line", "tl.exp")
    page.click("h2 button", "PTX")
    page.click("nav a", "Overview")
    page.back()
    assert "ex2.approx.f32 %f2, %f1;" in page.texts("#ir .chosen")
    page.back()
    page.back()
    assert page.texts("g.node.chosen title") == ["exp"]
    page.back()
    assert (page.each("input", "it.value"), page.texts("th[aria-sort]"), len(rows(page))) == (
        ["bert"],
        ["Bytes"],
        1,
    )


def test_a_search_tells_types_apart_and_opens_the_point_that_it_found(show, tmp_path):
    folder = tmp_path / "corpus/canonical/pointwise_bbbb"
    folder.mkdir(parents=True)
    (folder / "repro.py").write_text(PATTERNS["pointwise_bbbb"][0])
    points = [
        {"shape_hash": model, "inputs": [[[8], "bf16"]], "models": {model: {}}} for model in ["bert", "vit"]
    ]
    (folder / "shapes.json").write_text(json.dumps({"points": points}))
    page = show(f"--corpus {tmp_path}/corpus")
    page.click("nav a", "Patterns")
    for query, count in [("f16", 0), ("bf16 vit", 1)]:
        page.type("input", query)
        assert len(rows(page)) == count
    page.click("td a", "pointwise_bbbb")
    assert page.texts("tr.current a")[0] == "vit"


def test_a_narrow_window_cuts_off_no_change_and_no_cause(show, inputs, tmp_path):
    (tmp_path / "long.json").write_text(
        (inputs / "head.json").read_text().replace(f'"{HOSTILE}"', f'"{"a long cause " * 30}"')
    )
    page = show(f"base.json {tmp_path}/long.json --corpus corpus")
    page.resize(800)
    for address in ["movers", "overview", "model/vit", "pattern/pointwise_bbbb"]:
        page.go(address)
        is_cut = "it.scrollWidth > it.clientWidth + 1 || it.getBoundingClientRect().right > 800"
        assert page.texts("td .cause")
        assert not any(page.each("td:has(.verdict, .cause)", is_cut)), address


def test_dots_nodes_and_lines_are_worked_by_the_keyboard(show):
    page = show()

    def choose(selector, *keys):
        for _ in range(60):
            page.press("Tab")
            if page.evaluate(f"document.activeElement.matches({json.dumps(selector)})"):
                return [page.press(key) for key in [*keys, "Enter"]]
        raise AssertionError(f"Tab does not reach {selector}")

    choose("circle", "ArrowRight")
    assert page.texts("tr.current a")[0] == "00000002"
    choose("g.node", "End")
    assert page.texts("g.node.chosen title") == ["div"]
    choose(".code .line", "ArrowDown")
    assert page.texts("g.node.chosen title") == ["view"]
    page.go("kernel/ab12")
    choose("#source .line", "End")
    assert page.texts("#ir .chosen")[:2] == TTIR.splitlines()[1:3]
