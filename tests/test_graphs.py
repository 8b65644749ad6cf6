"""Whole graphs, from a program that Inductor really compiles to the times of its steps."""

import json
import os
import subprocess
import sys

import pytest
from conftest import ROOT, needs_gpu, recanon
from test_capture import operators

PROGRAMS = ROOT / "tests/programs"
MODELS = {
    "cpu": ["blocks", "layers", "sizes", "training"],
    "cuda": ["blocks", "layers", "sizes", "training", "own_kernels", "dropout"],
}
# It needs a product and what follows it, so no region has it.
PASS = """
import torch._inductor.config
def rewrite(graph):
    for node in graph.find_nodes(op="call_function", target=torch.ops.aten.cos.default):
        if node.args[0].target is torch.ops.aten.mm.default:
            node.target = torch.ops.aten.sin.default
torch._inductor.config.post_grad_custom_post_pass = rewrite
"""
TELLING = """
from torch._inductor import config
config.post_grad_custom_post_pass = lambda _: print("is", config.unroll_reductions_threshold, flush=True)
"""


@pytest.fixture(scope="module", params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def device(request):
    return request.param


@pytest.fixture(scope="module")
def project(device, tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    variables = {**os.environ, "PYTHONPATH": str(ROOT / "python"), "TORCH_TRACE": str(folder / "trace")}
    command = [sys.executable, PROGRAMS / "models.py", device, "branches", *MODELS[device]]
    run = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return folder


@pytest.fixture
def measure(project, device, monkeypatch):
    def measure(*words):
        flags = ["--device", device, "--python", sys.executable, "--workers", 2, "--json"]
        return json.loads(recanon(*words, *flags))

    monkeypatch.chdir(project)
    return measure


def points_of(corpus, model):
    entries = json.loads((corpus / "manifest.json").read_text())["models"][model]["repros"]
    return {f"{it['dir']}@{it['point']}": it["occurrences"] for it in entries}


def test_occurrences_follow_the_calls_of_one_step(project):
    counts = {model: operators(project / "captures" / model) for model in MODELS["cpu"]}
    assert (counts["blocks"]["sin"], counts["blocks"]["tanh"], counts["layers"]["cos"]) == (4, 1, 5)
    assert sorted(points_of(project / "repros", "sizes").values()) == [1, 1, 2, 2]


def test_a_dynamic_graph_has_the_points_of_a_static_one_and_a_log_those_of_the_capture(project):
    static, dynamic = (points_of(project / "repros", it) for it in ("blocks", "sizes"))
    assert static.keys() & dynamic.keys() == {name for name, runs in dynamic.items() if runs == 1}
    recanon("merge", project / "trace", "--corpus", project / "logged")
    logged, captured = ({*os.listdir(project / it / "canonical")} for it in ("logged", "repros"))
    assert logged == captured


def test_a_step_is_split_into_its_points_and_its_library_calls(measure, project, device, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(PROGRAMS))
    steps = measure("bench", "--graphs", *MODELS[device], "-o", "inductor.json")["models"]
    assert [*steps] == sorted(MODELS[device])
    for model, step in steps.items():
        regions = {it["name"]: it["calls"] for it in step["parts"] if it["kind"] == "region"}
        assert (regions, step["open"]) == (points_of(project / "repros", model), [])
        assert sum(it["time_us"] for it in step["parts"]) == pytest.approx(step["time_us"], abs=0.1)
        assert step["peak_bytes"] > 0
    blocks = {it["name"]: (it["kind"], it["calls"]) for it in steps["blocks"]["parts"] if it["time_us"] > 0}
    assert (blocks["aten::mm"], blocks["own::slow_square"]) == (("product", 4), ("operator", 1))
    assert points_of(project / "repros", "blocks").keys() <= blocks.keys()
    if device == "cuda":
        kinds = {model: {it["kind"] for it in step["parts"]} for model, step in steps.items()}
        assert "convolution" in kinds["training"] and {"attention", "triton"} <= kinds["own_kernels"]


def test_native_kernels_run_whole_graphs_with_pytorch_between_them(measure, project):
    models = ["layers", "sizes", "training"]
    steps = measure("bench", "--graphs", *models, "--backend", "native", "-o", "native.json")["models"]
    for model in models:
        timed = {it["name"] for it in steps[model]["parts"] if it["kind"] == "region" and it["time_us"] > 0}
        assert timed == points_of(project / "repros", model).keys()
    assert "convolution" in {it["kind"] for it in steps["training"]["parts"]}


def test_an_operator_that_cannot_be_imported_is_left_open(measure, project):
    step = measure("bench", "--graphs", "blocks", "--backend", "eager", "-o", "eager.json")["models"][
        "blocks"
    ]
    timed = {it["name"] for it in step["parts"] if it["kind"] == "region" and it["time_us"] > 0}
    assert (step["open"], timed) == (["own.slow_square"], points_of(project / "repros", "blocks").keys())


def test_branches_are_left_open_and_the_programs_options_hold(measure, project):
    (project / "told.py").write_text(TELLING)
    answer = measure(
        "ab", "--model", "branches", "--graphs", "--head-setup", "told.py", "--code-only", "-o", "told"
    )
    assert len(answer["graphs"]) == 1 and "\nis 3\n" in (project / "told/head.log").read_text()
    assert measure("bench", "--graphs", "branches", "-o", "branches.json")["models"]["branches"]["open"] == [
        "higher_order.cond"
    ]


def test_a_backward_graph_gets_the_layouts_that_its_sides_forward_graph_saves(measure):
    sides = ["--base-config", "force_layout_optimization=True", "--head-config", "layout_optimization=False"]
    answer = measure("ab", "--model", "training", "--graphs", *sides, "--code-only", "-o", "layouts")
    (backward,) = (it for it in answer["graphs"] if it["dir"].endswith("001.py"))
    asserted = [it for it in backward["diff"].splitlines() if "(4, 16, 30, 30)" in it and "assert_size" in it]
    assert asserted[0].startswith("-") and asserted[0].count("(14400, 1, 480, 16)") == 1
    assert any(it.startswith("+") and "(14400, 900, 30, 1)" in it for it in asserted)


def test_a_point_is_right_when_compiled_as_its_model_had_it(measure, project, monkeypatch):
    monkeypatch.setenv("TORCH_TRACE", str(project / "of_worker"))
    name = max((points := points_of(project / "repros", "sizes")), key=points.get)
    assert measure("bench", name, "--dynamic", "--verify", "-o", "dynamic.json")["measured"] == 1
    assert any('"Sym(s' in it.read_text() for it in (project / "of_worker").iterdir())


def test_ab_says_when_a_change_fires_only_on_a_whole_graph(measure, project):
    (project / "only_whole.py").write_text(PASS)
    answer = measure("ab", "--model", "layers", "--graphs", "--head-setup", "only_whole.py")
    ((graph,), (sentence,)) = answer["graphs"], answer["disagreements"]
    assert (answer["code"]["changed"], graph["code"], graph["numerics"]) == (0, "changed", None)
    assert sentence.endswith("has changed, though the change fires on none of its regions")
    (model,) = (it for it in answer["models"] if it["model"] == "layers")
    assert (model["basis"], model["base_us"]) == ("step", pytest.approx(5 * graph["base"]["time_us"]))
