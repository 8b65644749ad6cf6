import gc
import importlib.util
import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import torch

ROOT = Path(__file__).resolve().parents[1]
RECANON = os.environ.setdefault("RECANON", str(ROOT / "target/debug/recanon"))
# Inductor's scalar C++ compiles much sooner, and no process need first try out the vector instructions.
os.environ.setdefault("TORCHINDUCTOR_VEC_ISA_OK", "0")
# NumPy's idle threads spin in every process that starts.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
sys.dont_write_bytecode = True
# Each full collection walks all that PyTorch has imported.
gc.set_threshold(50_000)
# As in conda's Python.
vars(os).pop("memfd_create", None)

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def pytest_collection_modifyitems(items):
    """The slowest files come first, so that no worker is left alone with one."""
    slowest = [
        "test_bench",
        "test_native_operators",
        "test_capture",
        "test_graphs",
        "test_bench_ab",
        "test_native_graphs",
        "test_judge",
    ]
    items.sort(key=lambda it: [*slowest, it.path.stem].index(it.path.stem))


def recanon(*arguments, status=0):
    run = subprocess.run([RECANON, *map(str, arguments)], capture_output=True, text=True)
    assert run.returncode == status, run.stderr
    return run.stdout


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RECANON_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


def load(path):
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def region(params, lines, inputs):
    body = textwrap.indent("\n".join(lines).replace("aten.", "torch.ops.aten."), " " * 8)
    return (
        "import torch\nfrom math import inf, nan\nfrom torch import device\n\n"
        f"class Repro(torch.nn.Module):\n    def forward(self, {', '.join(params)}):\n{body}\n\n"
        f"def make_inputs():\n    return [{', '.join(inputs)}]\n"
    )


def write_model(folder, regions, pattern_hash=None):
    folder.mkdir(parents=True)
    names = [f"region_{number:04}.py" for number in range(len(regions))]
    for name, text in zip(names, regions, strict=True):
        (folder / name).write_text(text)
    (folder / "index.json").write_text(json.dumps([{"file": n, "pattern_hash": pattern_hash} for n in names]))


def placed(corpus):
    """For each capture: its model, its file name, its pattern's repro.py and its point."""
    for model, listing in json.loads((corpus / "manifest.json").read_text())["models"].items():
        for entry in listing["repros"]:
            yield (
                model,
                entry["original_file"],
                corpus / "canonical" / entry["dir"] / "repro.py",
                entry["point"],
            )


@pytest.fixture(scope="session")
def harness():
    module = sys.modules["repro_harness"] = load(ROOT / "crates/emit/src/render/repro_harness.py")
    return module


def point_inputs(harness, repro, point):
    (config,) = [c for label, c in harness.load_shape_configs(repro).items() if label.endswith(point)]
    return harness.make_inputs_from_config(config, "cpu")


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    corpus = tmp_path_factory.mktemp("sample") / "repros"
    recanon("canonicalize", "--aten-dir", ROOT / "sample/captures", "--out-dir", corpus)
    return corpus


@pytest.fixture(params=["cpu", "emulated", pytest.param("cuda", marks=needs_gpu)])
def device(request):
    """Where native kernels run. `emulated` is their CUDA source, on the CPU."""
    return request.param
