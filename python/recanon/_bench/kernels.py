"""Which nodes of a graph each of Inductor's kernels computes."""

from __future__ import annotations

import collections
import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple
from unittest import mock

from .tracing import POSITION


class Launch(NamedTuple):
    # `generated`, `triton` for the program's own kernel, or `operator` for one from a template.
    origin: str
    nodes: list[int]


@contextlib.contextmanager
def recorded() -> Iterator[dict[str, list[Launch]]]:
    """Each kernel's launches in order, by its name, for what is compiled meanwhile."""
    from torch._inductor.codegen.wrapper import PythonWrapperCodegen
    from torch._inductor.scheduler import Scheduler

    launches: dict[str, list[Launch]] = collections.defaultdict(list)
    enter, write_call = Scheduler.enter_context, PythonWrapperCodegen.generate_kernel_call
    # On the CPU one kernel takes in several nodes, and is written once the next has been entered.
    waiting: list[Launch] = []
    latest = Launch("generated", [])

    def enter_context(scheduler: Any, node: Any) -> None:
        if node.is_template():
            waiting.append(Launch("operator", []))
        elif type(node.node).__name__ == "UserDefinedTritonKernel":
            waiting.append(Launch("triton", []))
        elif not node.is_extern() and not type(node).__name__.startswith("Nop"):
            origins = (it for part in node.get_nodes() if part.node for it in part.node.get_origins())
            waiting.append(Launch("generated", [at for it in origins for at in positions_of(it)]))
        enter(scheduler, node)

    def generate_kernel_call(wrapper: Any, name: str, *args: Any, **kwargs: Any) -> Any:
        nonlocal latest
        # A node's second kernel finds nothing waiting.
        if waiting:
            count = next((at for at, it in enumerate(waiting) if it.origin != "generated"), len(waiting)) or 1
            latest = Launch(waiting[0].origin, sorted({at for it in waiting[:count] for at in it.nodes}))
            del waiting[:count]
        launches[name].append(latest)
        return write_call(wrapper, name, *args, **kwargs)

    with (
        mock.patch.object(Scheduler, "enter_context", enter_context),
        mock.patch.object(PythonWrapperCodegen, "generate_kernel_call", generate_kernel_call),
    ):
        yield launches


def positions_of(node: Any, depth: int = 3) -> list[int]:
    """A node that a pass has made belongs where its users do."""
    if (position := node.meta.get("custom", {}).get(POSITION)) is not None:
        return [position]
    users = node.users if depth and node.op == "call_function" else []
    return [at for user in users for at in positions_of(user, depth - 1)]
