"""Sets recanon's figures for whole models against PyTorch's profiler on their real steps. Needs a GPU.

    python benches/whole_models.py RECANON OUT PART... [--public CORPUS]

`steps` captures the models of `model_steps.py` and times their graphs; `options` then sets `ab` against real
steps; `logs` sets a capture's patterns against those of its `TORCH_TRACE` log; `public` times seeded graphs.
"""

from __future__ import annotations

import argparse
import concurrent.futures
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from command_line import parser_for
from model_steps import MODELS

SCRIPT = Path(__file__).resolve().with_name("model_steps.py")
OPTIONS = ["max_fusion_size=4", "layout_optimization=False"]


class Checks:
    def __init__(self, flags: argparse.Namespace) -> None:
        self.flags, self.real = flags, dict[tuple[str, str], dict[str, float]]()

    def recanon(self, *words: Any) -> Any:
        started = time.perf_counter()
        done = subprocess.run([self.flags.recanon, *words, "--json"], capture_output=True, text=True)
        print(f"{words[0]}: {time.perf_counter() - started:.0f} s\n{done.stderr[-6000:]}", end="", flush=True)
        if done.returncode > 1:
            sys.exit(done.returncode)
        return json.loads(done.stdout)

    def run_models(self, configs: list[str]) -> None:
        """Without an option, a model is captured and logged as it runs."""
        runs, turns = [(name, it) for it in configs for name in self.flags.models], tempfile.mkdtemp()

        def run(name: str, config: str) -> None:
            command = [sys.executable, str(SCRIPT), name, "--config", config]
            command += ["--turns", turns, str(len(runs))]
            prefix = [] if config else [self.flags.recanon, "capture", "--model", name, "--"]
            threads = max(1, (os.cpu_count() or 1) // len(runs))
            variables = {"TORCHINDUCTOR_COMPILE_THREADS": str(threads)} | (
                {} if config else {"TORCH_TRACE": f"logs/{name}"}
            )
            done = subprocess.run(
                [*prefix, *command], env=os.environ | variables, capture_output=True, text=True
            )
            if done.returncode:
                Path(turns, f"failed-{name}-{config}").touch()
                print(name, config, done.stderr[-2000:], flush=True)
            if done.stdout.startswith("{"):
                self.real[name, config] = json.loads(done.stdout)

        with concurrent.futures.ThreadPoolExecutor(len(runs)) as pool:
            [*pool.map(run, *zip(*runs, strict=True))]
        print({" ".join(key): it for key, it in self.real.items()}, flush=True)

    def steps(self) -> None:
        answer = self.recanon("bench", "--graphs", "-o", "graphs.json", "--python", sys.executable)
        for name, step in answer["models"].items():
            real, ours = self.real[name, ""], step["time_us"]
            generated = sum(it["time_us"] for it in step["parts"] if it["kind"] in ("region", "generated"))
            placed = sum(it["time_us"] for it in step["parts"] if it["kind"] == "region")
            print(
                f"{name}: {ours:.0f} us, {ours / real['time_us']:.3f} of the real step;",
                f"generated {generated:.0f} us, {generated / max(real['generated_us'], 1):.3f},",
                f"of which {placed:.0f} in points; open {step['open']}",
                flush=True,
            )

    def options(self) -> None:
        for number, option in enumerate(self.flags.options):
            words = ["--graphs", "--head-config", option, "-o", f"ab-{number}", "--python", sys.executable]
            answer = self.recanon("ab", *words)
            for it in answer["models"]:
                real = self.real[it["model"], option]["time_us"] / self.real[it["model"], ""]["time_us"]
                ours = f"{(it['ratio'] or 1) - 1:+.1%} {it['change']} ({it['basis']})"
                print(f"{option} {it['model']}: {ours}, really {real - 1:+.1%}")
            print(*answer.get("disagreements", []), sep="\n", flush=True)

    def logs(self) -> None:
        self.recanon("merge", *(f"logs/{it}" for it in self.flags.models), "--corpus", "logged")
        manifests = [
            json.loads(Path(it, "manifest.json").read_text())["models"] for it in ("repros", "logged")
        ]
        for name in self.flags.models:
            captured, logged = ({entry["dir"] for entry in it[name]["repros"]} for it in manifests)
            both = captured & logged
            print(f"{name}: {len(captured)} patterns captured, {len(logged)} logged, {len(both)} in both")

    def public(self) -> None:
        models = self.flags.public / "models"
        graphs = sorted(str(it.relative_to(models)) for it in models.rglob("full_graph_*.py"))
        chosen = random.Random(self.flags.seed).sample(graphs, min(40, len(graphs)))
        words = ["--corpus", self.flags.public, "-o", "public.json", "--python", sys.executable]
        answer = self.recanon("bench", "--graphs", *chosen, *words)
        print(f"{answer['measured']} of {len(chosen)} graphs ran")


def main() -> None:
    parser = parser_for(__doc__, "recanon", "out")
    parser.add_argument("parts", nargs="+", choices=["steps", "options", "logs", "public"])
    parser.add_argument("--models", nargs="+", choices=MODELS, default=[*MODELS])
    parser.add_argument("--options", nargs="+", default=OPTIONS, metavar="K=V")
    parser.add_argument("--public", type=lambda text: Path(text).resolve(), metavar="CORPUS")
    parser.add_argument("--seed", type=int, default=0, help="of the choice of public graphs")
    flags = parser.parse_args()
    flags.out.mkdir(parents=True, exist_ok=True)
    os.chdir(flags.out)
    checks = Checks(flags)
    if flags.parts != ["public"]:
        checks.run_models(["", *(flags.options if "options" in flags.parts else [])])
    for part in flags.parts:
        getattr(checks, part)()


if __name__ == "__main__":
    main()
