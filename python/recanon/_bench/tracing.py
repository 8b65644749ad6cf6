"""A job's source as an FX graph. Nothing is run for it, since the compiler traces the graph again."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import Any

from torch import fx
from torch.utils._pytree import tree_any_only

# In a node's `custom` metadata, which outlives the compiler's passes: its position in the source.
POSITION = "recanon_position"


class Tracing:
    def __init__(self) -> None:
        self.graph = fx.Graph()
        self.tracer = fx.proxy.GraphAppendingTracer(self.graph)
        self.attributes: dict[str, Any] = {}

    def input(self, name: str) -> fx.Proxy:
        return fx.Proxy(self.graph.placeholder(name), self.tracer)

    def module(self, source: str, arguments: Sequence[Any]) -> fx.GraphModule:
        """`arguments` has a proxy or a constant for each parameter."""
        *imports, holder = ast.parse(source).body
        assert isinstance(holder, ast.ClassDef) and isinstance(forward := holder.body[0], ast.FunctionDef)
        self.scope: dict[str, Any] = {}
        exec(compile(ast.Module(imports, []), "<imports>", "exec"), self.scope)
        self.scope.update(zip((it.arg for it in forward.args.args[1:]), arguments, strict=True))
        for line in forward.body:
            match line:
                case ast.Return(value=ast.expr() as returned):
                    self.graph.output(self.tracer.create_arg(self.outputs(self.evaluate(returned))))
                # The others free values.
                case ast.Assign(targets=[ast.Name(id=name)]) if not isinstance(line.value, ast.Constant):
                    position = int(name.removeprefix("value"))
                    self.scope[name] = value = self.node(position, line.value)
                    if isinstance(value, fx.Proxy) and value.node.op != "placeholder":
                        value.node.meta.setdefault("custom", {POSITION: position})
        return fx.GraphModule(self.attributes, self.graph)

    def evaluate(self, expression: ast.expr) -> Any:
        return eval(compile(ast.Expression(expression), "<graph>", "eval"), self.scope)

    def operands(self, call: ast.Call) -> tuple[list[Any], dict[str, Any]]:
        keywords = {str(it.arg): self.evaluate(it.value) for it in call.keywords}
        return [*map(self.evaluate, call.args)], keywords

    def node(self, position: int, expression: ast.expr) -> Any:
        if not isinstance(expression, ast.Call):
            return self.evaluate(expression)
        target, (args, kwargs) = self.evaluate(expression.func), self.operands(expression)
        is_operator = ast.unparse(expression.func).startswith("torch.ops.")
        if is_operator or tree_any_only(fx.Proxy, lambda _: True, args):
            return self.call(target, args, kwargs)
        return target(*args, **kwargs)

    def call(self, target: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        return self.tracer.create_proxy("call_function", target, tuple(args), kwargs)

    def outputs(self, returned: Any) -> Any:
        return returned
