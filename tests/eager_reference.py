"""What eager PyTorch computes for a graph, and how far from it a native result may be.

Dtypes, shapes, strides, integers, bools and the places of NaN and infinities must be eager's. A float must be

1. within `ULPS` of eager's, or else
2. that near the same graph's result in float64, plus `FACTOR` times the largest error that eager itself makes
   against that result, or else
3. the same, with the error that comes of shaking each inexact operator by its own precision, since eager can
   be exact by luck.

Errors count relative to an element's size plus the tensor's lower quartile, since sums cancel. The float64
run repeats eager's comparisons, so that eager's error is rounding alone. Where a comparison is of values that
two correct programs may round differently, one element in `ELEMENTS_PER_EDGE` of what depends on it may
differ, and is counted.
"""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import philox
import torch
from eager_prims import STAND_INS
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

FACTOR = 4
# By the bytes of an element. Halves are computed in float32, so only their last rounding can differ.
ULPS = {2: 1, 4: 4, 8: 4}
ELEMENTS_PER_EDGE = 5_000
# A prime, so that a sample does not keep to one column.
SAMPLE_SIZE = 1021

SUMS = {"sum", "mean"}
VARIANCES = {"var", "var_mean"}
# Operators whose results depend on the order of additions, or on a library's approximations.
INEXACT = SUMS | {
    "_adaptive_avg_pool2d", "_log_softmax", "_softmax", "_unsafe_index_put",
    "_unsafe_masked_index_put_accumulate", "acos", "acosh", "addcdiv", "addcmul", "asin", "asinh", "atan",
    "atan2", "atanh", "avg_pool2d", "avg_pool2d_backward", "cos", "cosh", "div", "elu", "erf", "erfc",
    "exp", "exp2", "expm1", "fma", "gelu", "glu", "index_put", "index_put_", "lerp", "lgamma", "log",
    "log10", "log1p", "log2", "pow", "prepare_softmax_online", "prod", "rsqrt", "scatter_add", "sigmoid",
    "silu", "sin", "sinh", "sqrt", "tan", "tanh", "var", "var_mean",
}  # fmt: skip
STEPS = {"ceil", "floor", "round", "sign", "trunc"}
UNINITIALISED = {"empty", "empty_strided", "new_empty_strided"}


def class_of(module: str) -> str:
    """`class Repro`, without the rest of a file."""
    found = re.search(r"^class Repro\b.*?(?=^\S|\Z)", module, re.DOTALL | re.MULTILINE)
    assert found, "the source has no class Repro"
    return found[0]


def _tensors(value: Any) -> list[Tensor]:
    return [it for it in tree_leaves(value) if isinstance(it, Tensor)]


class Copy:
    """Arguments in new storage, with the same offsets and aliases. Floats are float64 if `is_wide`."""

    def __init__(self, arguments: Sequence[Any], is_wide: bool = False) -> None:
        stored: dict[int, Tensor] = {}
        # Each storage as a vector, so that a write between a tensor's elements shows too.
        self.wholes: dict[tuple[int, torch.dtype], Tensor] = {}
        self.arguments = list(arguments)
        for position, it in enumerate(arguments):
            if not isinstance(it, Tensor):
                continue
            storage = it.untyped_storage()
            if (key := (storage._cdata, it.dtype)) not in self.wholes:
                if key[0] not in stored:
                    stored[key[0]] = torch.empty(0, dtype=torch.uint8, device=it.device).set_(storage).clone()
                whole = torch.empty(0, dtype=it.dtype, device=it.device).set_(
                    stored[key[0]].untyped_storage()
                )
                self.wholes[key] = whole.double() if is_wide and it.is_floating_point() else whole
            self.arguments[position] = self.wholes[key].as_strided(it.shape, it.stride(), it.storage_offset())

    def results(self, outputs: Any) -> list[Any]:
        return [*tree_leaves(outputs), *self.wholes.values()]

    def holds(self, tensor: Tensor) -> bool:
        return any(
            it.untyped_storage()._cdata == tensor.untyped_storage()._cdata for it in self.wholes.values()
        )


@dataclass
class Verdict:
    # One line each.
    wrong: list[str] = field(default_factory=list)
    other_strides: list[str] = field(default_factory=list)
    # How many elements differ where a comparison may have gone either way.
    edges: int = 0
    # The numbers of the results that show nothing: they hold only zeros and NaN, or no defined value.
    blank: list[int] = field(default_factory=list)
    uninitialised: list[int] = field(default_factory=list)
    has_evidence: bool = False
    needed_float64: bool = False


class Reference:
    """`source` defines `Repro`. `draw` has `random` and `randint` as `philox` does."""

    def __init__(self, source: str, arguments: Sequence[Any], seed: int, draw: Any = philox) -> None:
        self.pristine, self.seed, self.draw = arguments, seed, draw
        self.code = compile(
            re.sub(r"torch\.ops\.([\w.]+)\(", r'_call("\1", ', class_of(source)), "Repro", "exec"
        )
        # For each call in the eager run: its first result's dtype, and the results that are decisions.
        self.recorded: list[tuple[torch.dtype | None, dict[int, Tensor]]] = []
        self.written: set[int] = set()
        self.has_uninitialised = False
        self.copy = Copy(arguments)
        self.eager = self._run(self.copy, self._record)
        self.output_count = len(self.eager) - len(self.copy.wholes)

    def _run(self, copy: Copy, step: Callable[..., Any], filler: int = 0) -> list[Any]:
        calls = seed_calls = 0

        def seeds(count: int, device: torch.device) -> Tensor:
            nonlocal seed_calls
            seed_calls += 1
            return philox.integers(self.seed, (seed_calls - 1) << 32, count).to(device)

        own = STAND_INS | {
            "prims.inductor_seeds.default": seeds,
            "prims.inductor_random.default": self.draw.random,
            "prims.inductor_randint.default": self.draw.randint,
        }

        def call(name: str, /, *args: Any, **kwargs: Any) -> Any:
            nonlocal calls
            calls += 1
            operator = own.get(name) or functools.reduce(getattr, name.split("."), torch.ops)
            result = step(calls - 1, name.split(".")[1], operator, args, kwargs)
            return result.fill_(filler) if name.split(".")[1] in UNINITIALISED else result

        names = {"torch": torch, "device": torch.device, "inf": math.inf, "nan": math.nan, "math": math}
        namespace: dict[str, Any] = {**names, "_call": call}
        exec(self.code, namespace)
        return copy.results(namespace["Repro"]().forward(*copy.arguments))

    def _record(self, _: int, name: str, operator: Any, args: Any, kwargs: Any) -> Any:
        result = operator(*args, **kwargs)
        given, made = _tensors((args, kwargs)), _tensors(result)
        has_floats = any(it.is_floating_point() for it in given)
        is_step = name in STEPS or kwargs.get("rounding_mode")
        decisions = {
            at: it.clone()
            for at, it in enumerate(made)
            if has_floats and (is_step or not it.is_floating_point())
        }
        self.recorded.append((made[0].dtype if made else None, decisions))
        self.has_uninitialised |= name in UNINITIALISED
        if name.endswith("_") and not name.endswith("__"):
            self.written.add(given[0].untyped_storage()._cdata)

        # Marks go on storages, which views share.
        def any_is(mark: str) -> bool:
            return any(_is_marked(it, mark) for it in given)

        is_inexact = any_is("is_inexact") or (name == "inductor_random" and "randn" in args)
        is_edgy = any_is("is_edgy")
        for at, it in enumerate(made):
            marks = vars(it.untyped_storage())
            marks["is_edgy"] = is_edgy or (is_inexact and at in decisions)
            marks["is_inexact"] = it.is_floating_point() and (is_inexact or name in INEXACT)
        return result

    def _in_float64(self, is_shaken: bool) -> list[Any]:
        generator = functools.cache(lambda device: torch.Generator(device).manual_seed(0))

        def noise(size: Tensor, dtype: torch.dtype) -> Tensor:
            signs = torch.empty_like(size).bernoulli_(generator=generator(size.device)) * 2 - 1
            return (
                size.nan_to_num(0, 0, 0) * signs * torch.finfo(torch.promote_types(dtype, torch.float32)).eps
            )

        def step(number: int, name: str, operator: Any, args: Any, kwargs: Any) -> Any:
            dtype, decisions = self.recorded[number]
            args, kwargs = tree_map_only(
                torch.dtype, lambda it: torch.float64 if it.is_floating_point else it, (args, kwargs)
            )
            if dtype is not None and dtype.is_floating_point and name not in ("copy", "copy_"):
                # An integer divided, or times a float, would give float32.
                has_floats = any(it.is_floating_point() for it in _tensors((args, kwargs)))
                if not has_floats and args and isinstance(args[0], Tensor):
                    args = (args[0].double(), *args[1:])
            if is_shaken and name in VARIANCES and dtype is not None:
                # On the CPU, eager works in float64, and hides what a large mean costs any stable method.
                args = (args[0] + noise(args[0].abs(), dtype), *args[1:])
            result = operator(*args, **kwargs)
            made = _tensors(result)
            for at, it in enumerate(made):
                if at in decisions:
                    it.copy_(decisions[at])
                elif is_shaken and name in INEXACT and dtype is not None and it.is_floating_point():
                    size = it.abs()
                    if name in SUMS:
                        size = size + operator(args[0].double().square(), *args[1:], **kwargs).sqrt()
                    it.add_(noise(size, dtype))
            return tree_map_only(Tensor, lambda it: it.double() if it.is_floating_point() else it, result)

        return self._run(Copy(self.pristine, is_wide=True), step)

    @functools.cached_property
    def wide(self) -> list[Any]:
        return self._in_float64(is_shaken=False)

    @functools.cached_property
    def shaken(self) -> list[Any]:
        return self._in_float64(is_shaken=True)

    @functools.cached_property
    def refilled(self) -> list[Any]:
        """The results if uninitialised memory holds other values."""
        return self._run(Copy(self.pristine), lambda _, __, op, args, kwargs: op(*args, **kwargs), filler=3)

    def judge(self, copy: Copy, outputs: Any, mutated: Sequence[int]) -> Verdict:
        """`outputs` came from `copy`, with a program that says which inputs it changes."""
        verdict, results = Verdict(), copy.results(outputs)
        if len(results) != len(self.eager):
            return Verdict([f"there are {len(results) - len(copy.wholes)} outputs, not {self.output_count}"])
        announced = {self.copy.arguments[position].untyped_storage()._cdata for position in mutated}
        compared: dict[int, tuple[Tensor, Tensor]] = {}
        for number, (ours, theirs) in enumerate(zip(results, self.eager, strict=True)):
            if _kind(ours) != _kind(theirs):
                verdict.wrong.append(f"{self._name(number)} is {_kind(ours)}, not {_kind(theirs)}")
            elif isinstance(theirs, Tensor) and theirs.numel():
                if _strides(ours) != _strides(theirs):
                    verdict.other_strides.append(
                        f"{self._name(number)} has strides {ours.stride()}, not {theirs.stride()}"
                    )
                if copy.holds(ours) != self.copy.holds(theirs):
                    verdict.wrong.append(f"{self._name(number)} shares an input's memory in only one run")
                compared[number] = ours, theirs.to(ours.device)

        def is_result(number: int) -> bool:
            return number < self.output_count or self.eager[number].untyped_storage()._cdata in self.written

        facts = []
        for number, (ours, theirs) in compared.items():
            if is_result(number):
                facts += [
                    self._misses(number, ours, theirs).any(),
                    ((theirs != 0) & (theirs == theirs)).any(),
                ]
            else:
                facts += [(ours.view(torch.uint8) != theirs.view(torch.uint8)).any()] * 2
        # One wait for the device.
        pairs = torch.stack(facts).view(-1, 2).tolist() if facts else []
        for (number, (ours, theirs)), (differs, has_values) in zip(compared.items(), pairs, strict=True):
            if not is_result(number):
                verdict.wrong += [f"{self._name(number)} was changed"] * differs
                continue
            if number >= self.output_count and self.eager[number].untyped_storage()._cdata not in announced:
                verdict.wrong.append(f"{self._name(number)} is not listed as mutated")
            if self.has_uninitialised and self._undefined(number, theirs).all():
                verdict.uninitialised.append(number)
            elif has_values:
                verdict.has_evidence = True
            else:
                verdict.blank.append(number)
            if differs:
                self._look_closer(number, ours, theirs, verdict)
        return verdict

    def _name(self, number: int) -> str:
        return f"output {number}" if number < self.output_count else f"storage {number - self.output_count}"

    def _undefined(self, number: int, theirs: Tensor) -> Tensor:
        return ~_same(self.refilled[number].to(theirs.device), theirs)

    def _misses(self, number: int, ours: Tensor, theirs: Tensor) -> Tensor:
        """Where `ours` is not all but equal to eager's."""
        fits = _same(ours, theirs)
        if ours.is_floating_point():
            fits |= ((ours - theirs).abs() <= _ulps(theirs)) & theirs.isfinite()
        return ~(fits | self._undefined(number, theirs)) if self.has_uninitialised else ~fits

    def _look_closer(self, number: int, ours: Tensor, theirs: Tensor, verdict: Verdict) -> None:
        misses, detail = self._misses(number, ours, theirs), ""
        if ours.is_floating_point():
            verdict.needed_float64 = True
            exact = self.wide[number].to(ours.device)
            error, scale = (ours - exact).abs(), exact.abs() + _typical(theirs)
            is_finite = theirs.isfinite() & exact.isfinite()
            for get_peer in (lambda: theirs, lambda: self.shaken[number].to(ours.device)):
                peers_error = (get_peer() - exact).abs().where(is_finite, 0).nan_to_num(0, 0, 0)
                usual = (scale * (peers_error / scale).nan_to_num(0, 0, 0).max()).minimum(peers_error.max())
                misses &= ~((error <= FACTOR * usual + _ulps(theirs)) & is_finite)
                if not misses.any():
                    return
        count = int(misses.sum())
        is_edgy = _is_marked(self.eager[number], "is_edgy")
        if is_edgy and count <= ours.numel() // ELEMENTS_PER_EDGE:
            verdict.edges += count
            return
        first = int(misses.reshape(-1).to(torch.uint8).argmax())
        at = tuple(first // math.prod(ours.shape[dim + 1 :]) % size for dim, size in enumerate(ours.shape))
        if ours.is_floating_point():
            detail = f", float64 {self.wide[number][at].item()}"
        detail += " (after a comparison that rounding can change)" * is_edgy
        verdict.wrong.append(
            f"{self._name(number)} {_kind(ours)} differs in {count}: "
            f"at {list(at)} ours {ours[at].item()}, eager {theirs[at].item()}{detail}"
        )


def _is_marked(tensor: Tensor, mark: str) -> bool:
    return getattr(tensor.untyped_storage(), mark, False)


def _kind(result: Any) -> str:
    if isinstance(result, Tensor):
        return f"{str(result.dtype).removeprefix('torch.')}{list(result.shape)}"
    return repr(result)


def _strides(tensor: Tensor) -> list[int]:
    return [step for step, size in zip(tensor.stride(), tensor.shape, strict=True) if size > 1]


def _same(a: Tensor, b: Tensor) -> Tensor:
    return (a == b) | (a.isnan() & b.isnan()) if a.is_floating_point() else a == b


def _typical(tensor: Tensor) -> Tensor:
    """The lower quartile of the sizes that are not 0 and do not stand for infinity."""
    sample = tensor.reshape(-1)[:: max(tensor.numel() // SAMPLE_SIZE, 1) | 1].double().abs()
    counts = (sample > 0) & (sample < 1e30)
    ordered = sample.where(counts, math.inf).sort().values
    return ordered.gather(0, (counts.sum() // 4).view(1)).nan_to_num(0, 0, 0).view(())


def _ulps(tensor: Tensor) -> Tensor:
    info = torch.finfo(tensor.dtype)
    share = ULPS[tensor.itemsize] * info.eps
    return tensor.abs() * share + (_typical(tensor) + info.tiny) * share
