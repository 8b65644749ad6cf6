"""How many mutants of a corpus's graphs the judge finds wrong.

    python benches/judge_power.py RECANON CORPUS

Each of `--points` seeded patterns is made small, and gets up to one mutant of each kind. A mutant counts if
its outputs are laid out as the graph's, so that only values can give it away, and if in a plain float64 run
of both some element differs by more than 8 roundings of its dtype. One that gives eager's very bits, as by
rounding what is rounded already, is the same program. The status is 1 if under 99% of the others are wrong.
"""

from __future__ import annotations

import argparse
import ast
import collections
import functools
import multiprocessing
import random
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(ROOT / "python"), str(ROOT / "tests")]

import torch  # noqa: E402
from corpus_points import exported, input_maker, largest_tensor  # noqa: E402
from native_check import class_of, forward_of  # noqa: E402
from recanon._judge.survey import Survey, copied, listed  # noqa: E402
from recanon._judge.trials import Judge, Unjudged, Wrong  # noqa: E402
from recanon._judge.variations import VARIATIONS  # noqa: E402

ELEMENTS, MOST_ELEMENTS = 10_000, 200_000
ROUNDINGS = 8
TRIES = 6
ALIKE = [
    "add.Tensor sub.Tensor mul.Tensor div.Tensor",
    "gt.Scalar ge.Scalar lt.Scalar le.Scalar eq.Scalar ne.Scalar",
    "exp.default expm1.default tanh.default erf.default sigmoid.default sin.default cos.default",
    "rsqrt.default sqrt.default reciprocal.default log.default log1p.default",
    "relu.default abs.default neg.default",
    "sum.dim_IntList mean.dim amax.default amin.default",
    "maximum.default minimum.default",
    "clamp_min.default clamp_max.default",
]
COARSER = {"f64": ["float32"], "f32": ["float16", "bfloat16"], "f16": ["bfloat16"], "bf16": ["float8_e4m3fn"]}
# Stands for a dtype that the float64 run keeps.
KEPT = "getattr(torch, '{}')"


class Line(NamedTuple):
    node: ast.AnnAssign | ast.Assign
    call: ast.Call
    operator: str
    dtype: str


def is_number(node: ast.expr) -> bool:
    node = node.operand if isinstance(node, ast.UnaryOp) else node
    return isinstance(node, ast.Constant) and type(node.value) in (int, float)


def another_constant(line: Line, chance: random.Random) -> bool:
    takes_numbers = r"(add|sub|mul|div|pow|clamp_m..|[gl][te]|eq|ne|full|scalar_tensor|constant_pad_nd)\."
    places = [at for at, it in enumerate(line.call.args) if is_number(it)]
    if not places or not re.match(takes_numbers, line.operator):
        return False
    old = ast.literal_eval(line.call.args[at := chance.choice(places)])
    new = (
        old + chance.choice([-1, 1])
        if isinstance(old, int) or not old
        else old * chance.choice([0.1, 0.9, 1.05, 2])
    )
    line.call.args[at] = ast.Constant(new)
    return True


def another_operator(line: Line, chance: random.Random) -> bool:
    others = [
        it for group in map(str.split, ALIKE) if line.operator in group for it in group if it != line.operator
    ]
    if others:
        line.call.func = ast.parse(f"torch.ops.aten.{chance.choice(others)}", mode="eval").body
    return bool(others)


def another_dimension(line: Line, chance: random.Random) -> bool:
    takes_dims = r"(sum\.dim|mean\.dim|amax|var|any\.dim|permute|cat|gather|unsqueeze|argmax|select\.)"
    if not re.match(takes_dims, line.operator) or len(line.call.args) < 2:
        return False
    dims = ast.literal_eval(line.call.args[1])
    if line.operator.startswith("permute"):
        chance.shuffle(dims)
    elif isinstance(dims, list) and dims:
        dims[chance.randrange(len(dims))] += chance.choice([-1, 1])
    elif isinstance(dims, int):
        dims += chance.choice([-1, 1])
    line.call.args[1] = ast.parse(repr(dims), mode="eval").body
    return True


def another_slice_bound(line: Line, chance: random.Random) -> bool:
    first = {"slice.Tensor": 2, "slice_scatter.default": 3, "select.int": 2, "select_scatter.default": 3}
    bounds = line.call.args[(at := first.get(line.operator, 99)) : at + 2]
    if not bounds or not all(map(is_number, bounds)):
        return False
    step = chance.choice([-1, 1])
    line.call.args[at : at + len(bounds)] = [ast.Constant(ast.literal_eval(it) + step) for it in bounds]
    return True


def another_precision(line: Line, chance: random.Random) -> bool:
    if line.dtype not in COARSER or re.match(
        "view|permute|(un)?squeeze|expand|slice|select|as_strided", line.operator
    ):
        return False
    coarse = KEPT.format(chance.choice(COARSER[line.dtype]))
    line.node.value = ast.parse(
        f"(it := {ast.unparse(line.call)}).to({coarse}).to(it.dtype)", mode="eval"
    ).body
    return True


KINDS = {
    "constant": another_constant,
    "operator": another_operator,
    "dimension": another_dimension,
    "slice bound": another_slice_bound,
    "precision": another_precision,
}


def mutants(
    source: str, mutate: Callable[[Line, random.Random], bool], chance: random.Random
) -> Iterator[tuple[str, str]]:
    """Each with the line that differs."""
    for _ in range(TRIES):
        tree, lines = ast.parse(source), []
        for node in ast.walk(tree):
            if isinstance(node, (ast.Assign, ast.AnnAssign)) and isinstance(node.value, ast.Call):
                dtype = (
                    ast.unparse(node.annotation)[1:].partition("[")[0]
                    if isinstance(node, ast.AnnAssign)
                    else ""
                )
                lines.append(
                    Line(node, node.value, ".".join(ast.unparse(node.value.func).split(".")[3:]), dtype)
                )
        chance.shuffle(lines)
        if changed := next((it for it in lines if mutate(it, chance)), None):
            yield ast.unparse(tree), ast.unparse(changed.node)


def in_float64(source: str, inputs: list[Any], written: set[int]) -> list[Any]:
    wide = [it.double() if torch.is_tensor(it) and it.is_floating_point() else it for it in copied(inputs)]
    return results_of(re.sub(r"torch\.(bfloat16|float16|float32)\b", "torch.float64", source), wide, written)


def results_of(source: str, inputs: list[Any], written: set[int]) -> list[Any]:
    torch.manual_seed(0)
    return [*listed(forward_of(source)(inputs)), *(inputs[at] for at in sorted(written))]


def differs(source: str, mutant: str, inputs: list[Any]) -> bool:
    """Raises if the mutant does not run, or is laid out otherwise."""
    survey, own = Survey(forward_of(source), inputs, {}), copied(inputs)
    narrow = results_of(mutant, own, survey.written)
    if misfit := survey.misfit(own, narrow[: len(narrow) - len(survey.written)]):
        raise ValueError(misfit)
    pairs = zip(narrow, results_of(source, copied(inputs), survey.written), strict=True)
    if all(torch.equal(a, b) for a, b in pairs if torch.is_tensor(a)):
        return False
    for kind, a, b in zip(
        narrow, *(in_float64(it, inputs, survey.written) for it in (source, mutant)), strict=True
    ):
        if torch.is_tensor(a):
            info = torch.finfo(kind.dtype) if kind.is_floating_point() or kind.is_complex() else None
            share, least = (ROUNDINGS * info.eps / 2, info.tiny) if info else (0, 0)
            if not torch.isclose(b, a, rtol=share, atol=share * least, equal_nan=True).all():
                return True
    return False


def verdict(source: str, candidate: str, make_inputs: Callable[..., list[Any]], scalable: list[int]) -> str:
    judge = Judge(forward_of(source), ["eager"])
    try:
        for seed, variation in enumerate(VARIATIONS):
            # Not the inputs on which the difference was seen.
            inputs = make_inputs(seed=seed + 1)
            judge.trial(inputs, seed, scalable, variation).check(
                functools.partial(forward_of(candidate), inputs)
            )
        judge.conclude()
    except Unjudged:
        return "unjudged"
    except (Wrong, IndexError):
        return "wrong"
    return "right"


def outcomes(flags: argparse.Namespace, name: str) -> list[tuple[str, str, str]] | None:
    """Kind, verdict and description, of the graph and of each mutant. None if it cannot be made small."""
    torch.set_num_threads(1)
    module = exported(flags.recanon, flags.corpus, name, ELEMENTS)
    if largest_tensor(module) > MOST_ELEMENTS:
        return None
    scalable = ast.literal_eval(re.findall(r"judge\.trial\(inputs, seed, (\[.*\]), variation", module)[0])
    source, chance = class_of(module), random.Random(f"{flags.seed} {name}")
    judged = functools.partial(verdict, source, make_inputs=input_maker(module), scalable=scalable)
    found = [("unchanged", judged(source), name)]
    for kind, mutate in KINDS.items():
        for mutant, line in mutants(source, mutate, chance):
            try:
                counts = differs(source, mutant, input_maker(module)())
            except (RuntimeError, ValueError, IndexError, TypeError, AssertionError):
                continue
            if counts:
                found.append((kind, judged(mutant), f"{name}: {line}"))
                break
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("recanon")
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--points", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int)
    flags = parser.parse_args()
    names = sorted(it.name for it in (flags.corpus / "canonical").iterdir())
    random.Random(flags.seed).shuffle(names)
    counts: dict[str, collections.Counter[str]] = {it: collections.Counter() for it in ("unchanged", *KINDS)}
    with multiprocessing.get_context("fork").Pool(flags.workers) as pool:
        for found in filter(None, pool.imap(functools.partial(outcomes, flags), names)):
            for kind, said, description in found:
                counts[kind][said] += 1
                if said != ("right" if kind == "unchanged" else "wrong"):
                    print(f"{said}: {kind}: {description[:200]}", flush=True)
            if counts["unchanged"].total() == flags.points:
                break
    counts["all mutants"] = total = sum((counts[it] for it in KINDS), collections.Counter())
    for kind, count in counts.items():
        print(f"{kind:12} {count.total():5}: {dict(count)}")
    print(f"{total['wrong'] / total.total():.2%} of the mutants are wrong")
    return int(total["wrong"] < 0.99 * total.total())


if __name__ == "__main__":
    sys.exit(main())
