"""Measures `recanon ab` and `bench --tuned` on seeded points of the public corpus. Needs a GPU.

    python benches/ab_checks.py RECANON CHECKOUT OUT PART...

CHECKOUT is a clone of eellison/better-benchmark. Every timed command gets empty caches.
"""

from __future__ import annotations

import argparse
import collections
import importlib.util
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from command_line import parser_for
from judge_sweeps import chosen_points

PASS = """
import torch
def rewrite(graph):
    aten = torch.ops.aten
    for node in graph.find_nodes(op="call_function", target=aten.reciprocal.default):
        if node.args[0].target is aten.sqrt.default:
            node.target, node.args = aten.rsqrt.default, node.args[0].args
    graph.eliminate_dead_code()
import torch._inductor.config
torch._inductor.config.post_grad_custom_post_pass = rewrite
"""
# Both sides spin after their kernels, since one more launch alone costs a short point more than 3%.
SPINNING = """
import sys, torch._inductor
def compile(*arguments, real=torch._inductor.compile):
    compiled, cycles = real(*arguments), 2000 + {cycles}.get(sys._getframe(1).f_locals["job"]["name"], 0)
    return lambda *inputs: (compiled(*inputs), torch.cuda._sleep(cycles))[0]
torch._inductor.compile = compile
"""
SPIN_US = 2.5
HEURISTIC = """
from torch._inductor.runtime import triton_heuristics
triton_heuristics._num_warps = lambda *_, **__: 1
"""
# What each commit adds to the end of a file of PyTorch's.
HISTORY = {
    "idle": ("_inductor/utils.py", "def unused():\n    pass"),
    "faster": ("_inductor/codegen/triton.py", "TritonOverrides.erf = staticmethod(FAST_ERF)"),
    "slower": ("_inductor/codegen/triton.py", "TritonOverrides.rsqrt = staticmethod(slowly('rsqrt'))"),
    "wrong": ("_inductor/codegen/triton.py", "TritonOverrides.exp = staticmethod(lambda x: f'tl.exp2({x})')"),
}
TOUCHED = ["erf", "rsqrt", "exp"]
# The history begins with a slow `erf`, for a commit to mend.
BEFORE_HISTORY = """
FAST_ERF = TritonOverrides.erf
def slowly(name):
    return lambda x: f"(libdevice.{name}({x}) + tl.floor(tl_math.abs({'libdevice.atan(' * 12}{x}{')' * 12})))"
TritonOverrides.erf = staticmethod(slowly('erf'))
"""


class Checks:
    def __init__(self, flags: argparse.Namespace, scratch: Path) -> None:
        self.flags, self.scratch = flags, scratch

    def points(self, count: int) -> list[str]:
        return chosen_points(Path("repros"), self.flags.points or count, self.flags.seed)

    def file(self, name: str, text: str) -> Path:
        (path := self.scratch / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def timed(self, command: list[Any], **variables: str) -> tuple[float, str]:
        cache = tempfile.mkdtemp(dir=self.scratch)
        variables |= {f"{it}_CACHE_DIR": f"{cache}/{it}" for it in ("TORCHINDUCTOR", "TRITON", "RECANON")}
        started = time.perf_counter()
        done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
        if done.returncode > 1:
            sys.exit(done.stderr[-3000:])
        return time.perf_counter() - started, done.stdout

    def recanon(self, command: str, out: str, *flags: Any, **variables: str) -> tuple[float, Any]:
        common = ["-o", self.flags.out / out, "--python", sys.executable, "--json"]
        seconds, said = self.timed([self.flags.recanon, command, *flags, *common], **variables)
        answer = json.loads(said)
        if command == "ab":
            (self.flags.out / f"{out}.json").write_text(said)
            for it in answer.get("commits", [answer]):
                print(f"{out} {it.get('subject', '')}: {seconds:.1f} s,", described(it), flush=True)
        return seconds, answer

    def speed(self) -> None:
        points, setup = self.points(500), self.file("hook/sitecustomize.py", PASS)
        ours, answer = self.recanon("ab", "rsqrt", *points, "--head-setup", setup)

        def two_sweeps(name: str, points: list[str]) -> tuple[float, set[str]]:
            base, _ = self.recanon("bench", f"{name}-base.json", *points)
            head, _ = self.recanon("bench", f"{name}-head.json", *points, PYTHONPATH=str(setup.parent))
            sweeps = [self.flags.out / f"{name}-{side}.json" for side in ("base", "head")]
            return base + head, moved(
                json.loads(self.timed([self.flags.recanon, "compare", *sweeps, "--json"])[1])
            )

        theirs, once = two_sweeps("first", points)
        twice = two_sweeps("second", sorted(once))[1] if once else set()
        print(f"two sweeps: {theirs:.1f} s, {theirs / ours:.2f} times as long; {len(once)} moved")
        print(f"{len(twice)} moved again, of which ab misses {sorted(twice - moved(answer))}", flush=True)

    def code(self) -> None:
        def used() -> float:
            return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

        before = used()
        words = self.points(0) if self.flags.points else []
        words += ["--workers", self.flags.workers] if self.flags.workers else []
        _, answer = self.recanon("ab", "code", "--code-only", *words)
        print(f"{(used() - before) / len(answer['points']) / 2:.3f} core-seconds for each point and side")

    def noise(self) -> None:
        points = self.points(200)
        busy = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(4)]
        try:
            _, answer = self.recanon("ab", "identical", *points, "--time-all")
        finally:
            for process in busy:
                process.kill()
        megahertz = answer["base"]["machines"][0]["max_sm_clock_mhz"]
        times = {name_of(it): it["base"].get("time_us", 0) for it in answer["points"]}
        cycles = {name: int(0.03 * (it + SPIN_US) * megahertz) for name, it in times.items() if it > 20}
        base, head = (self.file(f"{len(it)}.py", SPINNING.format(cycles=it)) for it in ({}, cycles))
        _, answer = self.recanon("ab", "planted", *cycles, "--base-setup", base, "--head-setup", head)
        print(f"3% slower: {answer['counts'].get('slower', 0)} of {len(cycles)} found", flush=True)

    def proof(self) -> None:
        common = [*self.points(16), "--code-only"]
        self.recanon("ab", "heuristic", *common, "--head-setup", self.file("heuristic.py", HEURISTIC))
        self.recanon("ab", "flag", *common, "--head-env", "TRITON_DEFAULT_FP_FUSION=0")

    def history(self) -> None:
        spec, repo = importlib.util.find_spec("torch"), self.scratch / "pytorch"
        assert spec and spec.origin
        shutil.copytree(Path(spec.origin).parent / "_inductor", repo / "torch/_inductor")
        git = ["git", "-C", str(repo), "-c", "user.name=bench", "-c", "user.email=bench@localhost"]
        subprocess.run([*git, "init", "-q"], check=True)
        for subject, (path, text) in {"first": (HISTORY["wrong"][0], BEFORE_HISTORY), **HISTORY}.items():
            with (repo / "torch" / path).open("a") as file:
                print(f"\n{text}", file=file)
            subprocess.run([*git, "add", "-A"], check=True)
            subprocess.run([*git, "commit", "-qm", subject], check=True)
        sources = {it: Path("repros/canonical", it.partition("@")[0], "repro.py") for it in self.points(500)}
        users = ([it for it in sources if f"aten.{name}." in sources[it].read_text()] for name in TOUCHED)
        points = {point for it in users for point in it[:3]}
        self.recanon("ab", "history", *points, "--repo", repo, "--revs", "HEAD~4..HEAD")

    def tuned(self) -> None:
        folders = sorted({f"repros/canonical/{it.partition('@')[0]}" for it in self.points(48)})
        ours, summary = self.recanon("bench", "tuned.json", *folders, "--tuned")
        print(f"recanon: {summary['measured']} of {len(folders)} points in {ours:.1f} s", flush=True)
        runner = [sys.executable, "scripts/bench_parallel.py", *folders, "--no-lock-clocks"]
        runner += ["--workers-per-gpu", "8", "--output", str(self.flags.out / "public.json")]
        theirs, _ = self.timed(runner, PYTHONPATH=os.getcwd(), TMPDIR=str(self.scratch))
        print(f"public runner: {theirs:.1f} s, {theirs / ours:.2f} times as long", flush=True)


def name_of(point: dict[str, Any]) -> str:
    return f"{point['dir']}@{point['point']}"


def moved(answer: dict[str, Any]) -> set[str]:
    return {name_of(it) for it in answer["points"] if it["change"] in ("slower", "faster")}


def described(answer: dict[str, Any]) -> str:
    if "refused" in answer:
        return str(answer["refused"])
    parts = [("points", "code"), ("points", "change"), ("points", "numerics"), ("models", "change")]
    counts = (dict(collections.Counter(it[key] for it in answer[items] or [])) for items, key in parts)
    return "code {}, points {}, numerics {}, models {}".format(*counts)


def main() -> None:
    parser = parser_for(__doc__, "recanon", "checkout", "out")
    parser.add_argument("parts", nargs="+", choices=["speed", "code", "noise", "proof", "history", "tuned"])
    parser.add_argument("--seed", type=int, default=0, help="of the choice of points")
    parser.add_argument("--points", type=int, help="in place of each part's own number")
    parser.add_argument("--workers", help="for `code`, in place of as many as fill the machine")
    flags = parser.parse_args()
    os.chdir(flags.checkout)
    flags.out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        checks = Checks(flags, Path(scratch))
        # Otherwise the first part reads PyTorch from the disk and compiles its bytecode.
        checks.recanon("bench", "warm.json", checks.points(1)[0])
        for part in flags.parts:
            getattr(checks, part)()


if __name__ == "__main__":
    main()
