"""Times recanon's matcher beside tinygrad's compiled one, on the same graphs and patterns.

    python benches/matcher_vs_tinygrad.py CORPUS

Needs cargo and tinygrad 0.14. tinygrad cannot look through views, so both match exactly, and it compiles
only patterns with few commutative operators, so these are the cores of the named queries. Both sides get
graphs that are built beforehand, and must find the same number of nodes.
"""

import ast
import itertools
import json
import os
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

from tinygrad.dtype import dtypes
from tinygrad.uop.ops import Ops, PatternMatcher, UOp, UPat
from tinygrad.uop.upat import upat_compile

QUERIES = [
    "div($e, sum($e))",
    "sum(exp(sub($x, amax($x))))",
    "mul(sub($x, getitem(var_mean($x))), rsqrt(add(getitem(var_mean($x)), _)))",
    "mul($x, rsqrt(add(mean(pow($x, 2)), _)))",
    "mul(reciprocal(sqrt(add(_, _))), 1)",
    "mul(mul($x, 0.5), add(erf(_), 1))",
    "mul(mul($x, 0.5), add(tanh(_), 1))",
    "mul($x, sigmoid($x))",
    "div($x, add(exp(neg($x)), 1))",
    "add(mul(_, _), mul(cat(_), _))",
    "mul(gt(convert_element_type(inductor_random(_)), _), $x)",
    "neg(squeeze(gather(_)))",
]
COMMUTATIVE = ("add", "mul")

# Each operator of the queries gets one of tinygrad's to itself; all others share one.
_unused = (op for op in Ops if op not in (Ops.CONST, Ops.NOOP, Ops.PARAM, Ops.BUFFER))
OPS: dict[str, Ops] = defaultdict(lambda: next(_unused))
_tags = itertools.count()


def short_name(call: ast.Call) -> str:
    parts = ast.unparse(call.func).split(".")
    return parts[-2] if len(parts) > 1 else parts[0]


def upat(term: ast.expr) -> UPat:
    if isinstance(term, ast.Call):
        name, args = short_name(term), [upat(arg) for arg in term.args]
        return UPat(OPS[name], src=args if name in COMMUTATIVE else tuple(args), allow_any_len=True)
    if isinstance(term, ast.Name):
        return UPat(name=None if term.id == "_" else term.id)
    return UPat(Ops.CONST, arg=ast.literal_eval(term))


def uop(term: ast.expr, values: dict[str, UOp]) -> UOp:
    """The tags keep tinygrad from merging equal nodes."""
    if isinstance(term, ast.Name) and term.id in values:
        return values[term.id]
    if isinstance(term, ast.Call | ast.Subscript):
        name, args = (
            (short_name(term), term.args) if isinstance(term, ast.Call) else ("getitem", [term.value])
        )
        sources = tuple(uop(arg, values) for arg in args)
        return UOp(OPS.get(name, Ops.NOOP), dtypes.float, sources, tag=next(_tags))
    return UOp(
        Ops.CONST, dtypes.float, (), term.value if isinstance(term, ast.Constant) else ast.unparse(term)
    )


def nodes_of(repro: Path) -> list[UOp]:
    functions = (node for node in ast.walk(ast.parse(repro.read_text())) if isinstance(node, ast.FunctionDef))
    forward = next(function for function in functions if function.name == "forward")
    values = {param.arg: UOp(Ops.PARAM, dtypes.float, tag=next(_tags)) for param in forward.args.args}
    nodes = []
    for line in forward.body:
        if isinstance(line, ast.Assign | ast.AnnAssign) and isinstance(line.value, ast.Call | ast.Subscript):
            nodes.append(uop(line.value, values))
            values[ast.unparse(line.targets[0] if isinstance(line, ast.Assign) else line.target)] = nodes[-1]
    return nodes


def found(x: UOp | None = None, e: UOp | None = None) -> bool:
    return True


def time_tinygrad(corpus: Path) -> tuple[int, float]:
    """The number of nodes that match, and the seconds that one pass takes."""
    patterns = [upat(ast.parse(query.replace("$", ""), mode="eval").body) for query in QUERIES]
    if not all(upat_compile(pattern, found) for pattern in patterns):
        sys.exit("tinygrad would interpret one of the patterns")
    rewrite = PatternMatcher([(pattern, found) for pattern in patterns], compiled=True).rewrite
    nodes = [node for repro in sorted(corpus.glob("canonical/*/repro.py")) for node in nodes_of(repro)]
    times = []
    for _ in range(21):
        start = time.perf_counter()
        matches = [node for node in nodes if rewrite(node)]
        times.append(time.perf_counter() - start)
    return len(matches), statistics.median(times[1:])


def main() -> None:
    corpus, workspace = Path(sys.argv[1]).resolve(), Path(__file__).resolve().parents[1]
    results = workspace / "target/criterion"
    settings = {
        "RECANON_CORPUS": str(corpus),
        "RECANON_QUERIES": "\n".join(QUERIES),
        "CRITERION_HOME": str(results),
    }
    command = ["cargo", "bench", "--package=recanon-benches", "--bench=matcher"]
    output = subprocess.check_output(command, cwd=workspace, env={**os.environ, **settings}, text=True)
    matches, theirs = time_tinygrad(corpus)
    if f"{matches} nodes match" not in output.splitlines():
        sys.exit(f"tinygrad finds {matches} nodes, but recanon says:\n{output}")
    print(f"{matches} nodes match\ntinygrad: {theirs * 1e3:.2f} ms")
    for name in ("compiled", "unprepared", "reference"):
        estimates = json.loads((results / "matcher" / name / "new/estimates.json").read_text())
        ours = estimates["median"]["point_estimate"] * 1e-9
        print(f"{name}: {ours * 1e3:.2f} ms, {theirs / ours:.1f} times as fast")


if __name__ == "__main__":
    main()
