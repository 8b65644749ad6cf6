"""Sets native kernels against Inductor, tuned Inductor and the oracles, and against the memory's limit.

    python benches/native_vs_peers.py RECANON CORPUS OUT [sample] [kinds]

Needs a GPU. `sample` draws points of CORPUS, with the commit's hash as the seed. `kinds` makes its own: the
backward passes of norms, softmax, cross entropy and a scan. A sweep that OUT already has is used as it is.
"""

from __future__ import annotations

import argparse
import json
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

from command_line import parser_for
from judge_sweeps import chosen_points

Results = dict[str, dict[str, Any]]
SWEEPS = {
    "native": ["--backend", "native"],
    "inductor": ["--tuned"],
    "oracle": ["--backend", "oracle", "--verify"],
    "judged": ["--backend", "native", "--verify"],
}
WIDEN = "prims.convert_element_type.default({}, torch.float32)".format
NARROW = "prims.convert_element_type.default({}, torch.bfloat16)".format
NORM_BACKWARD = """
    g = aten.mul.Tensor(wide_dy, weight)
    normed = aten.mul.Tensor({centred}, scale)
    along = aten.mean.dim(aten.mul.Tensor(g, normed), [1], True)
    rest = aten.sub.Tensor({g}, aten.mul.Tensor(normed, along))
    dx = {dx}
    dw = aten.sum.dim_IntList(aten.mul.Tensor(wide_dy, normed), [0])
    return (dx, dw, {db})
"""
DX = NARROW("aten.mul.Tensor(rest, scale)")
SOFTMAX = """
    shifted = aten.sub.Tensor(wide_x, aten.amax.default(wide_x, [1], True))
    powers = aten.exp.default(shifted)
    total = aten.sum.dim_IntList(powers, [1], True)
"""
GRAPHS = {
    "layer_norm_backward": NORM_BACKWARD.format(
        centred="aten.sub.Tensor(wide_x, mean)",
        g="aten.sub.Tensor(g, aten.mean.dim(g, [1], True))",
        dx=DX,
        db="aten.sum.dim_IntList(wide_dy, [0])",
    ),
    "rms_norm_backward": NORM_BACKWARD.format(centred="wide_x", g="g", dx=DX, db=""),
    "softmax": f"{SOFTMAX}return ({NARROW('aten.div.Tensor(powers, total)')},)",
    "cross_entropy": f"""{SOFTMAX}
        chosen = aten.gather.default(shifted, 1, labels)
        return (aten.sub.Tensor(aten.log.default(total), chosen),)""",
    "scan": "return (aten.cumsum.default(values, 1),)",
}


def capture(graph: str, rows: int, columns: int) -> str:
    tensors = {
        **dict.fromkeys(["x", "dy"], f"randn([{rows}, {columns}], dtype=torch.bfloat16"),
        **dict.fromkeys(["mean", "scale"], f"randn([{rows}, 1], dtype=torch.float32"),
        "weight": f"randn([{columns}], dtype=torch.float32",
        "values": f"randn([{rows}, {columns}], dtype=torch.float32",
        "labels": f"randint(0, {columns}, [{rows}, 1], dtype=torch.int64",
    }
    used = {name: it for name, it in tensors.items() if any(f"{name}{end}" in graph for end in ",)")}
    lines = [f"wide_{it} = {WIDEN(it)}" for it in ("x", "dy") if it in used]
    body = "\n        ".join(lines + [it.strip() for it in graph.split("\n") if it.strip()])
    body = body.replace("aten.", "torch.ops.aten.").replace("prims.", "torch.ops.prims.")
    inputs = ", ".join(f"torch.{it}, device='cuda')" for it in used.values())
    return (
        f"import torch\n\nclass Repro(torch.nn.Module):\n    def forward(self, {', '.join(used)}):\n"
        f"        {body}\n\ndef make_inputs():\n    return [{inputs}]\n"
    )


def make_kinds(recanon: Path, out: Path) -> Path:
    sizes = {
        "norm_backward": [(16384, it) for it in (1024, 2048, 4096, 8192)],
        **dict.fromkeys(["softmax", "entropy"], [((1 << 29) // it, it) for it in (50257, 128256, 262144)]),
        "scan": [(1024, 262144)],
    }
    for kind, graph in GRAPHS.items():
        for rows, columns in next(it for end, it in sizes.items() if kind.endswith(end)):
            (folder := out / "captures" / f"{kind}_{columns}").mkdir(parents=True, exist_ok=True)
            (folder / "region_0.py").write_text(capture(graph, rows, columns))
            (folder / "index.json").write_text(json.dumps([{"file": "region_0.py"}]))
    command: list[str | Path] = [
        recanon,
        "canonicalize",
        "--aten-dir",
        out / "captures",
        "--out-dir",
        out / "kinds",
    ]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return out / "kinds"


def swept(recanon: Path, corpus: Path, points: list[str], flags: list[str], out: Path) -> Results:
    if not out.exists():
        command: list[str | Path] = [
            recanon,
            "bench",
            *points,
            "--corpus",
            corpus,
            "-o",
            out,
            "--python",
            sys.executable,
        ]
        subprocess.run([*command, *flags], stdout=subprocess.DEVNULL, check=False)
    files = ((Path(key), it) for key, it in json.loads(out.read_text()).items() if key.endswith(".py"))
    return {f"{path.parent.name}@{it['point']}": it for path, points in files for it in points.values()}


def kinds(flags: argparse.Namespace) -> None:
    corpus, out = make_kinds(flags.recanon, flags.out), flags.out / "kinds.json"
    ours = swept(flags.recanon, corpus, ["--all-shapes"], SWEEPS["native"], out)
    peak = json.loads(out.read_text())["_metadata"]["machines"][0].get("peak_bandwidth", float("nan"))
    print("| Kind and row | Time, µs | Over a copy's | Of the peak bandwidth |\n|---|--:|--:|--:|")
    for model, listing in json.loads((corpus / "manifest.json").read_text())["models"].items():
        it = ours["{dir}@{point}".format(**listing["repros"][0])]
        share = it["total_bytes"] / it["compiled_us"] * 1e6 / peak
        print(f"| {model} | {it['compiled_us']:.0f} | {it['gap_default']:.2f} | {share:.0%} |", flush=True)


def sample(flags: argparse.Namespace) -> None:
    commit = ["git", "-C", str(Path(__file__).parent), "rev-parse", "HEAD"]
    seed = flags.seed or subprocess.check_output(commit, text=True)
    points = chosen_points(flags.corpus, flags.points, int(seed, 16))
    ours, inductor, oracle, judged = (
        swept(flags.recanon, flags.corpus, points, words, flags.out / f"{name}.json")
        for name, words in SWEEPS.items()
    )
    peers = {
        "Inductor": {name: it["compiled_us"] for name, it in inductor.items()},
        "Tuned Inductor": {name: it["coord_descent_us"] for name, it in inductor.items()},
        "The oracle, where it is right": {name: it["compiled_us"] for name, it in oracle.items()},
    }
    peers["The best of them"] = {
        name: min(it[name] for it in peers.values() if name in it) for name in inductor
    }
    sources = {it: flags.corpus / "canonical" / it.partition("@")[0] / "repro.py" for it in ours}
    draws = {name for name, it in sources.items() if "inductor_rand" in it.read_text()}
    print(f"{len(points)} points: {len(ours)} timed, {len(judged)} right, {len(draws)} with random numbers")
    for title, names in [("Without random numbers", ours.keys() - draws), ("With", draws)]:
        print(f"\n| {title} | Points | Geometric mean | By total time | Over 10% behind |")
        print("|---|--:|--:|--:|--:|")
        for peer, times in peers.items():
            if pairs := [(ours[it]["compiled_us"], times[it]) for it in names & times.keys()]:
                mean = statistics.geometric_mean(own / theirs for own, theirs in pairs)
                total = sum(it[0] for it in pairs) / sum(it[1] for it in pairs)
                behind = sum(own > 1.1 * theirs for own, theirs in pairs)
                print(f"| {peer} | {len(pairs)} | {mean:.2f} | {total:.2f} | {behind} |")


def main() -> None:
    parser = parser_for(__doc__, "recanon", "corpus", "out")
    parser.add_argument("parts", nargs="*", default=["sample", "kinds"])
    parser.add_argument("--points", type=int, default=200)
    parser.add_argument("--seed", help="in hexadecimal, in place of the commit's hash")
    flags = parser.parse_args()
    flags.out.mkdir(parents=True, exist_ok=True)
    for part in flags.parts:
        {"sample": sample, "kinds": kinds}[part](flags)


if __name__ == "__main__":
    main()
