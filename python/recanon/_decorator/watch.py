"""Watches a function's calls of PyTorch while it is traced."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch._subclasses.fake_tensor import FakeTensor
from torch.overrides import TorchFunctionMode
from torch.utils import _pytree as pytree

from .state import Unsteady

# A traced tensor has its own answers to these, which are not those of the tensor that it stands for.
_NOT_TRACED = {
    *("grad", "grad_fn", "requires_grad", "is_leaf", "backward", "register_hook", "retain_grad"),
    *("_base", "_version", "data_ptr", "untyped_storage", "storage_offset", "is_set_to", "is_pinned"),
    *("__repr__", "__format__", "numpy", "tolist", "__array__"),
}


class Watch(TorchFunctionMode):
    """A tensor that is no argument gets a traced alias. Otherwise PyTorch would read and write its values."""

    def __init__(self) -> None:
        super().__init__()
        self.had_gradients = torch.is_grad_enabled()
        self.pairs: dict[int, tuple[Tensor, Tensor]] = {}

    def _traced(self, tensor: Tensor) -> Tensor:
        if isinstance(tensor, FakeTensor):
            return tensor
        if id(tensor) not in self.pairs:
            self.pairs[id(tensor)] = tensor, torch.ops.aten.alias.default(tensor).detach()
        return self.pairs[id(tensor)][1]

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(func, "__name__", "")
        attribute = func.__self__.__name__ if name in ("__get__", "__set__") else name
        if name == "__set__" or attribute in _NOT_TRACED:
            raise Unsteady(f"it uses a tensor's `{attribute}`")
        traced_args, traced_kwargs = pytree.tree_map_only(Tensor, self._traced, (args, kwargs or {}))
        result = func(*traced_args, **traced_kwargs)
        if isinstance(result, Tensor):
            if result.requires_grad or torch.is_grad_enabled() > self.had_gradients:
                raise Unsteady("it turns gradients on")
            # An update in place gives the tensor itself.
            if args and isinstance(args[0], Tensor) and result is traced_args[0]:
                return args[0]
        return result
