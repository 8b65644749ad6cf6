"""A whole graph outside its program: what it needs of that, and the calls that it must do without."""

from __future__ import annotations

import ast
import contextlib
import functools
import hashlib
import importlib
import linecache
import sys
from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import Any

import torch
from torch import fx
from torch.utils._pytree import tree_leaves

from .tracing import Tracing

# Each setting, with PyTorch's default.
SETTINGS = {
    "matmul_tf32": (torch.backends.cuda.matmul, "allow_tf32", False),
    "cudnn_tf32": (torch.backends.cudnn, "allow_tf32", True),
    "cudnn_benchmark": (torch.backends.cudnn, "benchmark", False),
}
COLLECTIVES = ("_c10d_functional", "c10d_functional", "c10d", "_dtensor", "symm_mem")
# The position of `kernel_options`.
FLEX = {"flex_attention": 6, "flex_attention_backward": 11}
# The position of the operator that each calls.
WRAPPERS = {"graphsafe_run_with_rng_state": 0, "run_with_rng_state": 1}


class Missing:
    """The value of a call that was left out."""

    def __getitem__(self, _: object) -> Missing:
        return self


@contextlib.contextmanager
def as_in_program(whole: dict[str, Any]) -> Iterator[None]:
    """A setting that the program left alone stays as the worker has it."""
    for name in whole["imports"] or []:
        # Its operators are then left out, and named.
        with contextlib.suppress(Exception):
            importlib.import_module(name)
    with contextlib.ExitStack() as stack:
        for key, (owner, name, default) in SETTINGS.items():
            if (value := (whole["settings"] or {}).get(key, default)) != default:
                stack.callback(setattr, owner, name, getattr(owner, name))
                setattr(owner, name, value)
        yield


class InlinedTracing(Tracing):
    def outputs(self, returned: Any) -> Any:
        """Inductor wants the gradients of a score function as a list."""
        return list(returned) if isinstance(returned, tuple) else returned


class WholeTracing(Tracing):
    """What a call that is left out would take becomes an output, and what it would give comes as an input."""

    def __init__(self, whole: dict[str, Any]) -> None:
        super().__init__()
        self.whole = whole
        self.left_out: list[int] = []
        self.kept: list[fx.Proxy] = []

    def module(self, source: str, arguments: Sequence[Any]) -> fx.GraphModule:
        self.arguments = list(arguments)
        for at, (inner_source, count) in self.whole["inlined"].items():
            inner = InlinedTracing()
            inputs = [inner.input(f"arg{it}") for it in range(count)]
            self.attributes[f"subgraph_{at}"] = inner.module(inner_source, inputs)
            self.arguments[int(at)] = fx.Proxy(self.graph.get_attr(f"subgraph_{at}"), self.tracer)
        return super().module(source, self.arguments)

    def node(self, position: int, expression: ast.expr) -> Any:
        used = [self.scope.get(it.id) for it in ast.walk(expression) if isinstance(it, ast.Name)]
        value: Any = Missing()
        if not any(isinstance(it, Missing) for it in used):
            value = self.attempt(position, expression)
        if isinstance(value, Missing):
            self.left_out.append(position)
            self.kept += [it for it in used if isinstance(it, fx.Proxy) and it.node.op == "call_function"]
            if (stand_in := self.whole["stand_ins"].get(str(position))) is not None:
                return self.arguments[stand_in]
        return value

    def attempt(self, position: int, expression: ast.expr) -> Any:
        name = ast.unparse(expression.func) if isinstance(expression, ast.Call) else ""
        if not name.startswith("torch.ops."):
            return super().node(position, expression)
        assert isinstance(expression, ast.Call)
        space, short_name = name.split(".")[2:4]
        # Generated values need not pass an assertion.
        if short_name.lstrip("_").startswith(("assert_", "functional_assert", "sym_constrain")):
            return None
        args, kwargs = self.operands(expression)
        if space == "higher_order":
            return self.higher_order(short_name, args, kwargs)
        return self.operator(name.removeprefix("torch.ops."), args, kwargs)

    def operator(self, name: str, args: list[Any], kwargs: dict[str, Any]) -> Any:
        target = resolved(name)
        return Missing() if target is None else self.call(target, args, kwargs)

    def higher_order(self, name: str, args: list[Any], kwargs: dict[str, Any]) -> Any:
        """The scheduler writes an operator as its name, a tuple as a list and a dict as a list of pairs."""
        if name in WRAPPERS:
            kwargs.pop("rng_state", None)
            return self.operator(args[WRAPPERS[name]], args[WRAPPERS[name] + 1 :], kwargs)
        if name in FLEX and isinstance(args[3 if name == "flex_attention" else 8], fx.Proxy):
            importlib.import_module("torch.nn.attention.flex_attention")
            args = [tuple(it) if isinstance(it, list) else it for it in args]
            args[FLEX[name]] = dict(args[FLEX[name]])
        elif name.startswith("auto_functionalized") and (inner := resolved(args[0])):
            importlib.import_module("torch._higher_order_ops.auto_functionalize")
            args[0] = inner
        elif name == "triton_kernel_wrapper_functional" and (known := self.triton_kernel(kwargs)):
            kwargs |= known | {key: dict(kwargs[key]) for key in ("kwargs", "tma_descriptor_metadata")}
            kwargs["grid"] = [*map(tuple, kwargs["grid"])]
        else:
            return Missing()
        return self.call(getattr(torch.ops.higher_order, name), args, kwargs)

    def triton_kernel(self, kwargs: dict[str, Any]) -> dict[str, int] | None:
        from torch._higher_order_ops.triton_kernel_wrap import kernel_side_table

        key = f"{kwargs['kernel_idx']} {kwargs['constant_args_idx']}"
        described = (self.whole["triton_kernels"] or {}).get(key)
        if not described or not torch.cuda.is_available():
            return None
        kernel = triton_function(described["source"], described["name"], repr(described["configs"]))
        return {
            "kernel_idx": kernel_side_table.add_kernel(kernel),
            "constant_args_idx": kernel_side_table.add_constant_args(described["constants"]),
        }

    def outputs(self, returned: Any) -> Any:
        """Positions stay as they were, since they say which outputs the program sees."""
        given = [None if isinstance(it, Missing) else it for it in tree_leaves(returned)]
        return (*given, *{it.node: it for it in self.kept}.values())


def resolved(name: str) -> Any:
    """None if this process cannot call it."""
    with contextlib.suppress(AttributeError):
        return (
            None
            if name.partition(".")[0] in COLLECTIVES
            else functools.reduce(getattr, name.split("."), torch.ops)
        )
    return None


@functools.cache
def triton_function(source: str, name: str, configs: str) -> Any:
    import triton

    text = f"import triton\nimport triton.language as tl\n\n@triton.jit\n{source}"
    module = ModuleType(f"recanon_kernel_{hashlib.sha256(text.encode()).hexdigest()[:16]}")
    # Triton reads a function's source by the name of its file.
    module.__file__ = f"<{module.__name__}>"
    sys.modules[module.__name__] = module
    linecache.cache[module.__file__] = (len(text), None, text.splitlines(keepends=True), module.__file__)
    exec(compile(text, module.__file__, "exec"), vars(module))
    tuned = [
        triton.Config(it, num_warps=warps, num_stages=stages)
        for it, warps, stages in ast.literal_eval(configs)
    ]
    return triton.autotune(tuned, key=[])(vars(module)[name]) if tuned else vars(module)[name]
