"""Puts a candidate to trials, and says what they amount to."""

import contextlib
import math
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from .ball import Ball, distance, is_real
from .call import tensors_in
from .distribution import other_distribution
from .draws import Draws
from .elements import Finding, compared, has_same_values, is_plainly_right
from .poison import poisoned
from .reference import Reference
from .shadows import DRAWN, INPUT, LOST_PHASE, MOST_OPEN, OVERFLOW, RANDOM, UNDEFINED, whole_storage
from .survey import Place, Survey, bytes_of, copied, listed
from .variations import PLAIN, Variation

# Draws are the candidate's if its error with them is less than this share of its error with others, in a
# result of so many elements.
NEARER, FEWEST_DRAWN = 0.25, 64
SOURCES, UNKNOWN = ("inductor", "eager", "native"), "unknown"


class Wrong(AssertionError):
    category = "verification"


class Unjudged(Exception):
    category = "unverifiable"


@contextlib.contextmanager
def our_own_work() -> Iterator[None]:
    """What fails here is no fault of the candidate's."""
    try:
        yield
    except Exception as error:
        cause = f"{type(error).__name__}: {error}".partition("\n")[0]
        raise Unjudged(f"the reference could not be computed: {cause}") from error


def wait_for_devices() -> None:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()


def has_same_bytes(a: Tensor, b: Tensor) -> bool:
    words = len(a) // 8 * 8 if a.data_ptr() % 8 == b.data_ptr() % 8 == 0 else 0
    ends = torch.equal(a[words:], b[words:])
    return ends and (not words or torch.equal(a[:words].view(torch.int64), b[:words].view(torch.int64)))


def seed_draws(seed: int) -> None:
    """`torch.manual_seed` takes a millisecond, for the kinds of device that are not there."""
    torch.default_generator.manual_seed(seed)
    if torch.cuda.is_initialized():
        torch.cuda.manual_seed_all(seed)


@dataclass
class Expected:
    """For each result by name, its reference and what has reached it."""

    results: dict[str, tuple[Ball, set[str]]]
    # The outputs that are decisions on unknown draws.
    masks: list[str]


class Judge:
    """`forward` is the graph. `sources` are the draws to try."""

    def __init__(
        self,
        forward: Callable[[list[Any]], Any],
        sources: Sequence[str] = SOURCES,
        stand_ins: Mapping[str, Callable[..., Any]] | None = None,
    ) -> None:
        self.forward, self.sources, self.stand_ins = forward, sources, dict(stand_ins or {})
        # Of the trial that failed, or else of the first.
        self.findings: list[Finding] = []
        self.draws: set[str] = set()
        self.estimated: set[str] = set()
        self.survey: Survey | None = None
        self.is_telling = False
        # For each result that no trial has judged yet, why not.
        self.doubts: dict[str, str] | None = None

    def trial(
        self, arguments: list[Any], seed: int, scalable: Sequence[int] = (), variation: Variation = PLAIN
    ) -> "Trial":
        """Varies the storages at `scalable`, and those of labels, in place. All trials have one layout."""
        known_labels = self.survey.labels.found() if self.survey else []
        floats, labels = ([arguments[at] for at in it] for it in (scalable, known_labels))
        variation.apply(floats, labels, random.Random(seed))
        trial = Trial(self, arguments, seed, variation)
        self.survey = trial.survey
        return trial

    def conclude(self) -> None:
        """Raises `Unjudged` unless the trials that passed have shown enough."""
        for name, why in (self.doubts or {}).items():
            raise Unjudged(f"{name} {why}")
        if not self.is_telling:
            raise Unjudged("every result holds only zeros and NaN, in the reference too, or within rounding")

    def record(self, findings: list[Finding], expected: Expected) -> None:
        self.findings = self.findings or findings
        doubts = {}
        for finding in findings:
            count, (_, traits) = math.prod(finding.shape), expected.results[finding.name]
            is_constant = not traits & {INPUT, UNDEFINED} and finding.nan < count
            self.is_telling |= finding.telling > 0 or RANDOM in traits or is_constant
            if finding.nan >= count > 0:
                doubts[finding.name] = "is all NaN, in the reference too"
            elif LOST_PHASE in traits:
                doubts[finding.name] = f"hangs on {LOST_PHASE}"
            elif finding.open > MOST_OPEN * count and not traits & {RANDOM, UNDEFINED}:
                doubts[finding.name] = (
                    f"has {finding.open} of {count} elements that rounding can make anything"
                )
        self.doubts = (
            doubts if self.doubts is None else {it: why for it, why in self.doubts.items() if it in doubts}
        )


class Trial:
    """One set of inputs. They stay at their addresses, and every check starts from the same values."""

    def __init__(self, judge: Judge, arguments: list[Any], seed: int, variation: Variation) -> None:
        self.judge, self.arguments, self.seed, self.variation = judge, arguments, seed, variation
        self.random = random.Random(seed)
        # Those whose distribution has been tested.
        self.sampled: list[Callable[[], Any]] = []
        # The last results that passed, and their reference unless that hangs on them.
        self.accepted: list[Tensor] = []
        self.expected: Expected | None = None
        with our_own_work():
            self.pristine, self.storages = copied(arguments), bytes_of(arguments)
            known = judge.survey if judge.survey and judge.survey.holds_for_any_values else None
            self.survey: Survey = known or Survey(judge.forward, self.pristine, judge.stand_ins)

    def restore(self) -> None:
        for at, storage in bytes_of(self.pristine).items():
            self.storages[at].copy_(storage)
        seed_draws(self.seed)

    def check(self, run: Callable[[], Any], allocates: bool = True) -> Any:
        """Raises `Wrong` unless `run` computes the graph on the arguments, and gives what it returned."""
        self.restore()
        places = [it for it in self.survey.outputs if isinstance(it, Place)]
        with poisoned(places) if allocates else contextlib.nullcontext():
            outputs = run()
            wait_for_devices()
        self.look_at(outputs, run)
        return outputs

    def look_at(self, outputs: Any, run: Callable[[], Any]) -> None:
        """`outputs` came from `run`, right after `restore`."""
        try:
            self.examine(listed(outputs), run)
        except Wrong as fault:
            raise Wrong(f"{fault} (seed {self.seed}, {self.variation})") from None

    def results(self, arguments: Sequence[Any], outputs: list[Any]) -> dict[str, Tensor]:
        found = {f"output {at}": it for at, it in enumerate(outputs) if isinstance(it, Tensor)}
        for at in sorted(self.survey.written):
            # A write between its elements must show too.
            whole = whole_storage(arguments[at], arguments[at].dtype)
            found[f"input {at}"] = arguments[at] if arguments[at].numel() == len(whole) else whole
        return found

    def examine(self, outputs: list[Any], run: Callable[[], Any]) -> None:
        if misfit := self.survey.misfit(self.arguments, outputs):
            raise Wrong(misfit)
        for at, storage in bytes_of(self.pristine).items():
            if at not in self.survey.written and not has_same_bytes(self.storages[at], storage):
                raise Wrong(f"input {at} was changed, and the graph does not change it")
        results = self.results(self.arguments, outputs)
        with our_own_work():
            is_repeated = self.accepted and all(map(has_same_values, results.values(), self.accepted))
            if is_repeated and (self.expected is not None or run in self.sampled):
                return
            self.accepted = [it.clone() for it in results.values()]
            if self.expected is not None and not any(it.wrong for it in self.compare(results, self.expected)):
                return
            self.expected = None
            source, expected, findings = self.nearest(results, self.survey.guesses(outputs))
        if wrong := [it for it in findings if it.wrong]:
            self.judge.findings, self.accepted = findings, []
            raise Wrong(wrong[0].reason())
        names = [name for name, (_, traits) in expected.results.items() if RANDOM in traits] + expected.masks
        if names and run not in self.sampled:
            self.test_distribution(names, run)
            self.sampled.append(run)
        self.expected = None if names else expected
        self.judge.record(findings, expected)
        if self.survey.random_operators:
            self.judge.draws.add("masks" if source == UNKNOWN and names == expected.masks else source)

    def compare(self, results: dict[str, Tensor], expected: Expected) -> list[Finding]:
        """Gives no finding if they are right and earlier trials have left nothing to learn."""
        is_varied, known = self.variation != PLAIN, expected.results
        is_settled = is_varied and self.judge.is_telling and self.judge.doubts == {}
        if is_settled and all(is_plainly_right(it, known[name][0]) for name, it in results.items()):
            return []
        return [
            compared(name, it, known[name][0], is_varied, OVERFLOW in known[name][1])
            for name, it in results.items()
        ]

    def nearest(
        self, results: dict[str, Tensor], guesses: dict[int, Tensor]
    ) -> tuple[str, Expected, list[Finding]]:
        """The reference with the draws that the candidate has used, as far as its results tell."""
        is_keyed = any(it.startswith("inductor_") for it in self.survey.random_operators)
        for source in (
            sorted(self.judge.sources, key=lambda it: it not in self.judge.draws) if is_keyed else ["eager"]
        ):
            expected = self.expect(source, guesses)
            findings = self.compare(results, expected)
            if not any(it.wrong for it in findings) or self.has_draws_of(expected, findings, results):
                return source, expected, findings
            del expected
        expected = self.expect(UNKNOWN, guesses)
        return UNKNOWN, expected, self.compare(results, expected)

    def has_draws_of(self, expected: Expected, findings: list[Finding], results: dict[str, Tensor]) -> bool:
        """Whether wrong results are wrong for another reason than their draws."""
        drawn = [it for it in findings if DRAWN in expected.results[it.name][1]]
        if any(it.wrong and it not in drawn for it in findings):
            return True
        seed_draws(self.random.getrandbits(62))
        others = self.eager_results()
        return any(
            it.total_error
            < NEARER * float(distance(results[it.name], others[it.name]).nan_to_num(0, 0, 0).sum())
            for it in drawn
            if math.prod(it.shape) >= FEWEST_DRAWN
        )

    def eager_results(self) -> dict[str, Tensor]:
        own = copied(self.pristine, self.survey.written)
        return self.results(own, listed(self.judge.forward(own)))

    def expect(self, source: str, guesses: dict[int, Tensor], **stand_ins: Any) -> Expected:
        if source in ("inductor", "native") and self.survey.random_operators:
            stand_ins = Draws(source).operators()
        seed_draws(self.seed)
        own = copied(self.pristine, self.survey.written)
        with Reference(own, guesses, self.judge.stand_ins | stand_ins, source != UNKNOWN) as reference:
            outputs = listed(self.judge.forward(own))
        self.judge.estimated |= reference.estimated
        results = {name: reference.read(it) for name, it in self.results(own, outputs).items()}
        return Expected(results, [f"output {self.survey.shown[it][0]}" for it in reference.random_guesses])

    def test_distribution(self, names: list[str], run: Callable[[], Any]) -> None:
        def ours() -> list[Tensor]:
            for at in self.survey.written:
                self.storages[at].copy_(whole_storage(self.pristine[at], torch.uint8))
            seed_draws(self.random.getrandbits(62))
            for at in self.survey.seeds:
                whole_storage(self.arguments[at], torch.int64).random_()
            outputs = listed(run())
            wait_for_devices()
            return [*map(self.results(self.arguments, outputs).__getitem__, names)]

        def eagers() -> list[Tensor]:
            return [*map(self.eager_results().__getitem__, names)]

        with our_own_work():
            # An element that is dropped has no error, so the draws at both ends are tried too.
            errors = [
                [self.rounding(name, it) for name in names]
                for it in map(self.expect_drawing, (None, 0.001, 0.999))
            ]
            roundings = [torch.stack(it).amax(0) for it in zip(*errors, strict=True)]
        if difference := other_distribution(names, ours, eagers, roundings):
            raise Wrong(difference)

    def expect_drawing(self, value: float | None) -> Expected:
        def stand_in(operator: Any) -> Callable[..., Any]:
            def draw(*args: Any, **kwargs: Any) -> Any:
                result = operator(*args, **kwargs)
                last = tensors_in(result)[-1]
                if value is not None and (is_real(last.dtype) or last.dtype == torch.bool):
                    last.fill_(value)
                return result

            return draw

        return self.expect(
            "eager", {}, **{name: stand_in(it) for name, it in self.survey.random_operators.items()}
        )

    @staticmethod
    def rounding(name: str, expected: Expected) -> Tensor:
        ball, _ = expected.results[name]
        if not is_real(ball.eager.dtype):
            return torch.zeros_like(ball.spread)
        return 2 * ball.spread.nan_to_num(0, 0, 0)
