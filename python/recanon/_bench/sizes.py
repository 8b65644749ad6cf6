"""Fake inputs whose sizes are symbols, as a dynamic graph had them."""

from __future__ import annotations

from typing import Any

import sympy
import torch
from torch._dynamo.source import ConstantSource
from torch.fx.experimental.symbolic_shapes import DimDynamic
from torch.utils._sympy import functions
from torch.utils._sympy.interp import sympy_interp
from torch.utils._sympy.reference import PythonReferenceAnalysis


class Sizes:
    """Made under a fake mode. `key` names the values that the compiler plans for: `hint` or `value`."""

    def __init__(self, symbolic: dict[str, Any] | None, shape_env: Any, key: str) -> None:
        self.described, self.shape_env = (symbolic or {}).get("symbols", {}), shape_env
        self.inputs = {int(at): it for at, it in (symbolic or {}).get("inputs", {}).items()}
        self.symbols = {name: self._symbol(name, it[key], it["range"]) for name, it in self.described.items()}

    def _symbol(self, name: str, hint: int, bounds: list[int | None] | None) -> Any:
        symbol = self.shape_env.create_symbol(hint, ConstantSource(name), DimDynamic.DYNAMIC)
        size, (least, most) = self.shape_env.create_symintnode(symbol, hint=hint), bounds or (None, None)
        torch._check(least is None or size >= least)
        torch._check(most is None or size <= most)
        return size

    def evaluate(self, text: str, values: dict[str, Any]) -> Any:
        """The scheduler has read `text` as arithmetic. `values` may be proxies."""
        names = {name: sympy.Symbol(name, integer=True, positive=True) for name in values}
        known = {name: it for name, it in vars(functions).items() if name[0].isupper()}
        expression = sympy.sympify(text, locals=known | names)
        return sympy_interp(PythonReferenceAnalysis, {names[it]: values[it] for it in names}, expression)

    def fake(self, position: int, fixed: torch.Tensor) -> torch.Tensor:
        if position not in self.inputs:
            return fixed
        shape, strides = ([self.evaluate(it, self.symbols) for it in part] for part in self.inputs[position])
        return torch.empty_strided(shape, strides, dtype=fixed.dtype, device=fixed.device)

    def suit_the_run(self) -> bool:
        """Whether what the compiler has assumed holds for the sizes that are run."""
        pairs = ((self.symbols[name], it["value"]) for name, it in self.described.items())
        values = {}
        for size, value in pairs:
            if isinstance(size, int) and size != value:
                return False
            if isinstance(size, torch.SymInt):
                values[size.node._expr] = sympy.Integer(value)
        return all(guard.expr.xreplace(values) is not sympy.false for guard in self.shape_env.guards)
