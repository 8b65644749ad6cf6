"""Which nodes of a graph each of Inductor's kernels computes, and which buffers it touches."""

from __future__ import annotations

import collections
import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple
from unittest import mock

from .tracing import POSITION


class Launch(NamedTuple):
    # `generated`, `triton` for the program's own kernel, or `operator` for one from a template.
    origin: str
    nodes: list[int]
    # For each loop in it: what it reads, and then what it writes.
    accesses: Sequence[dict[str, Any]] = ()


@contextlib.contextmanager
def recorded() -> Iterator[dict[str, list[Launch]]]:
    """Each kernel's launches in order, by its name, for what is compiled meanwhile."""
    from torch._inductor.codegen.wrapper import PythonWrapperCodegen
    from torch._inductor.scheduler import Scheduler
    from torch._inductor.virtualized import V

    launches: dict[str, list[Launch]] = collections.defaultdict(list)
    enter, write_call = Scheduler.enter_context, PythonWrapperCodegen.generate_kernel_call
    # On the CPU one kernel takes in several nodes, and is written once the next has been entered.
    waiting: list[Launch] = []
    latest = Launch("generated", [])
    unsifted: list[tuple[Any, list[dict[str, Any]]]] = []

    def enter_context(scheduler: Any, node: Any) -> None:
        if node.is_template():
            waiting.append(Launch("operator", []))
        elif type(node.node).__name__ == "UserDefinedTritonKernel":
            waiting.append(Launch("triton", []))
        elif not node.is_extern() and not type(node).__name__.startswith("Nop"):
            origins = (it for part in node.get_nodes() if part.node for it in part.node.get_origins())
            nodes = [at for it in origins for at in positions_of(it)]
            waiting.append(Launch("generated", nodes, _accesses(scheduler, node)))
        enter(scheduler, node)

    def generate_kernel_call(wrapper: Any, name: str, *args: Any, **kwargs: Any) -> Any:
        nonlocal latest
        # A node's second kernel finds nothing waiting.
        if waiting:
            count = next((at for at, it in enumerate(waiting) if it.origin != "generated"), len(waiting)) or 1
            nodes = sorted({at for it in waiting[:count] for at in it.nodes})
            accesses = [access for it in waiting[:count] for access in it.accesses]
            unsifted.append((V.graph, accesses))
            latest = Launch(waiting[0].origin, nodes, accesses)
            del waiting[:count]
        launches[name].append(latest)
        latest = latest._replace(accesses=())
        return write_call(wrapper, name, *args, **kwargs)

    with (
        mock.patch.object(Scheduler, "enter_context", enter_context),
        mock.patch.object(PythonWrapperCodegen, "generate_kernel_call", generate_kernel_call),
    ):
        yield launches
    # Only now is it known which buffers stay in registers.
    for graph, accesses in unsifted:
        gone = graph.removed_buffers | graph.inplaced_to_remove
        accesses[:] = [it for it in accesses if it["name"] not in gone]


def _accesses(scheduler: Any, node: Any) -> list[dict[str, Any]]:
    from torch._inductor.dependencies import MemoryDep, StarDep
    from torch._inductor.virtualized import V

    graph, found = V.graph, []
    outputs = {*graph.get_output_names(), *graph.mutated_inputs}
    for is_write, deps in enumerate([node.read_writes.reads, node.read_writes.writes]):
        touched: collections.Counter[str] = collections.Counter()
        for dep in (it for it in deps if isinstance(it, (MemoryDep, StarDep))):
            # A read of a whole buffer that only orders two writes is no access.
            if is_write or (isinstance(dep, MemoryDep) and dep.name not in node.get_buffer_names()):
                touched[scheduler.mutation_real_name.get(dep.name, dep.name)] += _bytes_of(graph, dep)
        for name, moved in touched.items():
            owner = _owner(graph, name)
            is_input = owner in graph.graph_inputs and not is_write
            found.append(
                {
                    "name": name,
                    "buffer": owner,
                    "role": "input" if is_input else "output" if {name, owner} & outputs else "temporary",
                    "is_write": bool(is_write),
                    "bytes": min(moved, StarDep(name).numbytes_hint()),
                    "size": StarDep(owner).numbytes_hint(),
                }
            )
    return found


def _bytes_of(graph: Any, dep: Any) -> int:
    """Inductor counts all of what is gathered from or scattered to."""
    is_indexed = dep.is_indirect() and all(it.is_number for it in dep.size)
    return int(
        math.prod(dep.size) * graph.get_dtype(dep.name).itemsize if is_indexed else dep.numbytes_hint()
    )


def _owner(graph: Any, name: str) -> str:
    """A piece of a `cat` lies in its result."""
    from torch._inductor.ir import NonOwningLayout

    layout = getattr(graph.name_to_buffer.get(name), "layout", None)
    return _owner(graph, layout.view.get_name()) if isinstance(layout, NonOwningLayout) else name


def positions_of(node: Any, depth: int = 3) -> list[int]:
    """A node that a pass has made belongs where its users do."""
    if (position := node.meta.get("custom", {}).get(POSITION)) is not None:
        return [position]
    users = node.users if depth and node.op == "call_function" else []
    return [at for user in users for at in positions_of(user, depth - 1)]
