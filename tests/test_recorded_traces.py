"""Traces that tritonparse records of real autotuners, on a GPU."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import RECANON, needs_gpu

pytestmark = needs_gpu
PROGRAM = Path(__file__).parent / "programs" / "tuned_kernels.py"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    pytest.importorskip("tritonparse")
    made = {}
    for name, block in [("first", 1024), ("second", 1024), ("other", 32)]:
        folder = tmp_path_factory.mktemp(name, numbered=False)
        caches = {"TORCHINDUCTOR_CACHE_DIR": f"{folder}/inductor", "TRITON_CACHE_DIR": f"{folder}/triton"}
        command = [sys.executable, PROGRAM, folder / "logs", str(block)]
        chosen = subprocess.check_output(command, env=os.environ | caches, text=True).splitlines()[-1]
        made[name] = folder / "logs", json.loads(chosen)
    return made


def trace(*words, status=0):
    done = subprocess.run([RECANON, "trace", *words, "--json"], capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return json.loads(done.stdout)


def test_the_winners_are_those_that_triton_and_inductor_chose(runs):
    logs, chosen = runs["first"]
    assert len(chosen) == 2
    for kernel, settings in chosen.items():
        variants = trace("info", logs, "--kernel", kernel)["variants"]
        [winner] = [it for it in variants if it["has_won"]]
        assert winner["launches"] == sum(it["launches"] for it in variants) == 3
        assert {f"{name}={value}" for name, value in settings.items()} <= {
            *winner["configuration"].split(", ")
        }


def test_a_second_run_is_the_same_and_a_small_block_is_slower(runs):
    trace("diff", runs["first"][0], runs["second"][0])
    pairs = trace("diff", runs["first"][0], runs["other"][0], "--replay", status=1)["pairs"]
    [changed] = [it for it in pairs if it["differences"]]
    assert changed["names"] == ["negate", "negate"] and changed["times_us"][1] > 2 * changed["times_us"][0]
