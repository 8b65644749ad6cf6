"""Runs a graph eagerly, and beside it in float64 with a bound on what rounding can do to each element."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from . import arithmetic, decisions, moves, sums  # noqa: F401
from .ball import Ball, Bound, distance, is_real, unit, widened
from .call import RULES, Call, by_name, name_of, nowhere, tensors_in, with_each
from .composites import decomposition
from .estimate import estimated
from .shadows import DRAWN, FLIP, INPUT, OVERFLOW, RANDOM, UNDEFINED, Shadows

UNINITIALISED = ("empty", "new_empty")
# In roundings: how far two forms of the Box-Muller transform lie apart.
NORMAL_STEPS = 64


class Mode(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.calls = 0

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Otherwise the first call imports Dynamo, which takes seconds."""
        return False


@functools.cache
def is_random(operator: Any) -> bool:
    return torch.Tag.nondeterministic_seeded in operator.tags or name_of(operator).startswith("inductor_rand")


def written_by(operator: Any, args: Any, kwargs: Any) -> list[Tensor]:
    if not operator._schema.is_mutable or torch.Tag.inplace_view in operator.tags:
        return []
    given = by_name(operator, args, kwargs)
    slots = operator._schema.arguments
    return tensors_in([given[it.name] for it in slots if it.alias_info and it.alias_info.is_write])


class Reference(Mode):
    """`guesses` has the candidate's decisions, by the number of their call. `stand_ins` replace operators.

    If `knows_draws` is false, a random value may be any that its operator can give.
    """

    def __init__(
        self,
        arguments: Sequence[Any],
        guesses: Mapping[int, Tensor],
        stand_ins: Mapping[str, Callable[..., Any]],
        knows_draws: bool,
    ) -> None:
        super().__init__()
        self.guesses, self.stand_ins, self.knows_draws = guesses, stand_ins, knows_draws
        self.shadows, self.depth = Shadows(), 0
        self.estimated: set[str] = set()
        # The calls whose guess hangs on unknown draws, so that only its distribution can be wrong.
        self.random_guesses: list[int] = []
        for tensor in tensors_in(arguments):
            self.shadows.of(tensor).traits.add(INPUT)

    def __torch_dispatch__(self, operator: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.calls += self.depth == 0
        guess = self.guesses.get(self.calls) if self.depth == 0 else None
        self.depth += 1
        try:
            return self._call(operator, args, kwargs or {}, guess)
        finally:
            self.depth -= 1

    def _call(self, operator: Any, args: Any, kwargs: Any, guess: Tensor | None) -> Any:
        name, given = name_of(operator), tensors_in((args, kwargs))
        traits = set[str]().union(*(self.shadows.of(it).traits for it in given))
        if (written := written_by(operator, args, kwargs)) and not is_random(operator):
            return self._update(operator, args, kwargs, written, traits)
        result = self.stand_ins.get(name, operator)(*args, **kwargs)
        storages = {it.untyped_storage() for it in given}
        made = written or [it for it in tensors_in(result) if it.untyped_storage() not in storages]
        if not any(it.numel() for it in made):
            return result
        if name.startswith(UNINITIALISED):
            traits = {UNDEFINED}
            self._leave_open(made[0].fill_(math.nan if is_real(made[0].dtype) else 0))
        else:
            arguments = with_each(Tensor, self.shadows.read, by_name(operator, args, kwargs))
            call = Call(operator, arguments, made, guess, traits)
            if is_random(operator):
                self._draw(call)
            else:
                self._bound(call, args, kwargs)
        for tensor in made:
            self.shadows.of(tensor).traits |= traits
        if guess is not None:
            self._adopt(made[-1], guess)
        return result

    def _leave_open(self, tensor: Tensor) -> None:
        value = widened(tensor).nan_to_num(0)
        self.shadows.write(tensor, Bound(value, torch.full((), math.inf, device=tensor.device)))

    def _adopt(self, tensor: Tensor, guess: Tensor) -> None:
        ball, traits = self.shadows.read(tensor), self.shadows.of(tensor).traits
        if ball.error is not None:
            is_beyond = distance(guess, ball.value) > ball.error
            self.shadows.write(tensor, Bound(ball.value.where(is_beyond, guess), None))
            self.shadows.of(tensor).radius = None
        if RANDOM in traits:
            self.random_guesses.append(self.calls)
        traits -= {RANDOM, FLIP}

    def _draw(self, call: Call) -> None:
        call.traits.add(DRAWN)
        for tensor in call.results:
            if not self.knows_draws:
                call.traits.add(RANDOM)
                self._leave_open(tensor)
            elif call.arguments.get("mode") == "randn":
                error = torch.full((), NORMAL_STEPS * unit(tensor.dtype), device=tensor.device)
                self.shadows.write(tensor, Bound(tensor, error))
            elif self.shadows.of(tensor).centre is not None:
                self.shadows.write(tensor, Bound(tensor, None))
                self.shadows.of(tensor).traits.discard(UNDEFINED)
                call.traits.discard(UNDEFINED)
        if len(call.results) == 2 and call.results[1].dtype == torch.bool:
            # A dropout: its values follow from its mask.
            (output, mask), x, keep = call.results, call.first.eager, 1 - call.arguments["p"]
            self.shadows.of(mask).traits |= call.traits
            if call.guess is not None:
                self._adopt(mask, call.guess)
                call.traits.discard(RANDOM)
            with self:
                scaled = x * mask * (1 if call.arguments["train"] is False else keep and 1 / keep)
            self._take(output, scaled)

    def _take(self, tensor: Tensor, source: Tensor) -> None:
        ball, shadow = self.shadows.read(source), self.shadows.of(tensor)
        shadow.traits |= self.shadows.of(source).traits
        if ball.centre is not None or shadow.centre is not None or not torch.equal(tensor, source):
            self.shadows.write(tensor, Bound(ball.value, ball.error))

    def _update(self, operator: Any, args: Any, kwargs: Any, written: list[Tensor], traits: set[str]) -> Any:
        """As the operator that makes a new tensor, and then a copy."""
        namespace, name = operator._schema.name.split("::")
        functional = getattr(getattr(torch.ops, namespace), name[:-1], None) if name.endswith("_") else None
        sources = []
        if functional is not None:
            with self:
                sources = tensors_in(functional(*args, **kwargs))
        result = operator(*args, **kwargs)
        for at, tensor in enumerate(written):
            if sources:
                self._take(tensor, sources[at])
            else:
                self.shadows.of(tensor).traits |= traits
                self._leave_open(tensor)
        return result

    def _bound(self, call: Call, args: Any, kwargs: Any) -> None:
        try:
            if call.name in RULES:
                return self._apply(call, *RULES[call.name])
        except NotImplementedError:
            pass
        else:
            if (parts := decomposition(call.operator, args, kwargs)) and self.depth < 16:
                with self:
                    sources = parts()
                if sources is not NotImplemented:
                    for tensor, source in zip(call.results, tensors_in(sources), strict=True):
                        self._take(tensor, source)
                    return None
        self.estimated.add(call.name)
        return self._apply(call, estimated, nowhere)

    def _apply(self, call: Call, rule: Any, splits: Any) -> None:
        had_overflow = OVERFLOW in call.traits
        for part in call.parts(splits(call)):
            bounds = rule(part) or []
            bounds = [bounds] if isinstance(bounds, Bound) else bounds
            for tensor, bound in zip(part.results, bounds, strict=False):
                if bound is None:
                    continue
                value, error = bound
                if (
                    is_real(tensor.dtype)
                    and error is not None
                    and tensor.numel()
                    and is_near_overflow(tensor)
                ):
                    error = with_overflow(call, tensor, value, error)
                if had_overflow:
                    # A program may overflow where eager does, and come back to what eager has.
                    apart = distance(tensor, value).nan_to_num(0, 0, 0) * (1 + 2**-20)
                    error = apart if error is None else apart.maximum(error)
                is_new = len(bounds) == 1 and not any(it.shares_memory(value) for it in call.balls())
                self.shadows.write(tensor, Bound(value, error), may_keep=is_new)

    def read(self, tensor: Tensor) -> tuple[Ball, set[str]]:
        return self.shadows.read(tensor), self.shadows.of(tensor).traits


def is_near_overflow(tensor: Tensor) -> bool:
    largest = torch.linalg.vector_norm(tensor if tensor.itemsize > 1 else tensor.float(), math.inf)
    return not largest.item() < torch.finfo(tensor.dtype).max / 16


def with_overflow(call: Call, tensor: Tensor, value: Tensor, error: Tensor) -> Tensor:
    eager, error = widened(tensor), error.where(value.isfinite(), 0)
    # Eager has only just stayed finite, so another program need not. A mask's value is exact.
    is_close = eager.isfinite() & (eager != value) & (value.abs() + error > torch.finfo(tensor.dtype).max)
    is_close &= error.isfinite()
    if (is_close | (value.isfinite() & ~eager.isfinite())).any():
        call.traits.add(OVERFLOW)
    return error.masked_fill(is_close, math.inf)
