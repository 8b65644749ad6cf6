"""Seeded random graphs. A step is kept if eager PyTorch takes it."""

import random
import re

import torch
from native_cases import laid_out, values
from native_graph import Graph

MOST_ELEMENTS = 60_000
INEXACT = re.compile("avg|tanh|sigmoid|sqrt|exp|sum|mean|var|softmax|div|scatter_add|index_put")
# A comparison of values that were rounded otherwise may go the other way.
DECIDES = re.compile(r"\.(gt|le|argmax|any)\.")


class Builder(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        torch.manual_seed(seed)
        self.lines, self.inputs, self.inexact = [], {}, set()
        # The values so far, as eager computes them.
        self.known = {}
        self.dtype = self.choice([torch.float32, torch.float32, torch.bfloat16, torch.float16, torch.int32])

    def shape(self):
        odd, even = [1, 3, 5, 7, 33], [2, 8, 16, 24, 64]
        if self.random() < 0.3:
            return self.sample([self.choice([3, 8, 24]), self.choice([1031, 2048, 2400])], 2)
        sizes = self.choice([odd, even, odd + even])
        while True:
            shape = torch.Size(self.choices(sizes, k=self.randint(1, 4)))
            if 8 < shape.numel() < MOST_ELEMENTS / 3:
                return list(shape)

    def given(self, tensor):
        name = f"x{len(self.inputs)}"
        self.inputs[name] = tensor
        self.known[name] = tensor.new_empty(0).set_(
            tensor.untyped_storage().clone(), tensor.storage_offset(), tensor.shape, tensor.stride()
        )
        return name

    def fresh(self, shape, dtype=None):
        layouts = ["contiguous"] * 4 + ["offset"] + ["gapped"] * (len(shape) > 0)
        layouts += ["transposed"] * (len(shape) > 1) + ["channels_last"] * 2 * (len(shape) == 4)
        return self.given(laid_out(values(list(shape), dtype or self.dtype), self.choice(layouts)))

    def like(self, shape, dtype=None):
        """A value that broadcasts to `shape`, by preference an earlier one."""

        def fits(it):
            sizes = zip(it.shape[::-1], shape[::-1], strict=False)
            return it.dim() <= len(shape) and all(a in (1, b) for a, b in sizes) and dtype in (None, it.dtype)

        earlier = [name for name, it in self.known.items() if fits(it) and it.dtype != torch.int64]
        if earlier and self.random() < 0.7:
            return self.choice(earlier)
        return self.fresh([self.choice([n, n, 1]) for n in shape], dtype)

    def view(self, a, x, dim):
        start, stop = sorted(self.choices(range(x.shape[dim] + 1), k=2))
        factor = self.choice([n for n in (1, 2, 3, 4, 8) if x.shape[dim] % n == 0][-2:])
        before, after = list(x.shape[:dim]), list(x.shape[dim + 1 :])
        return self.choice([
            f"aten.permute.default({a}, {self.sample(range(x.dim()), x.dim())})",
            f"aten.reshape.default({a}, {[*before, -1, *after[1:]]})",
            f"aten.reshape.default({a}, {[*before, *self.sample([-1, factor], 2), *after]})",
            f"aten.reshape.default({a}, {list(x.shape[::-1])})",
            f"aten.slice.Tensor({a}, {dim}, {start}, {stop + 1}, {self.choice([1, 1, 2])})",
            f"aten.select.int({a}, {dim}, {start - 1})",
            f"aten.expand.default(aten.unsqueeze.default({a}, {dim}), {[*before, 3, x.shape[dim], *after]})",
        ])  # fmt: skip

    def pointwise(self, a, x, dim):
        kind = self.random()
        if kind < 0.5:
            op = self.choice(["add.Tensor", "sub.Tensor", "mul.Tensor", "maximum.default"])
            return f"aten.{op}({a}, {self.like(x.shape)})"
        if kind < 0.6:
            return f"aten.where.self(aten.gt.Scalar({self.like(x.shape)}, 0), {a}, {self.like(x.shape)})"
        return self.choice([
            f"aten.{self.choice(['neg', 'relu', 'tanh', 'sigmoid'])}.default({a})",
            f"aten.rsqrt.default(aten.add.Tensor(aten.abs.default({a}), 1))",
            f"aten.mul.Tensor({a}, {self.choice([0.5, 3])})",
            f"aten.clone.default({a}, memory_format = torch.contiguous_format)",
            f"aten._to_copy.default({a}, dtype = {self.choice([torch.float32, torch.bfloat16])})",
        ])  # fmt: skip

    def reduction(self, a, x, dim):
        dims, keep = sorted({dim, self.choice([dim, self.randrange(x.dim())])}), self.random() < 0.6
        op = self.choice(["sum.dim_IntList", "mean.dim", "amax.default"])
        return self.choice([
            f"aten.{op}({a}, {dims}, {keep})",
            f"aten.{op}({a}, {dims}, {keep})",
            f"aten.sub.Tensor({a}, aten.{op}({a}, {dims}, True))",
            f"aten.var_mean.correction({a}, {dims}, correction = 0, keepdim = {keep})[{self.randint(0, 1)}]",
            f"aten._softmax.default({a}, {dim}, False)",
            f"aten.argmax.default({a}, {dim}, {keep})",
        ])  # fmt: skip

    def assembly(self, a, x, dim):
        other = [self.choice([1, 3, 8, n]) if d == dim else n for d, n in enumerate(x.shape)]
        pad = [self.choice([0, 1, 2, 8, -1]) for _ in range(2 * (x.dim() - dim))]
        return self.choice([
            lambda: f"aten.cat.default([{', '.join(self.sample([a, self.fresh(other), a], 3))}], {dim})",
            lambda: f"aten.constant_pad_nd.default({a}, {pad}, {self.choice([0, 2])})",
            lambda: f"aten.flip.default({a}, [{dim}])",
            lambda: f"aten.slice_scatter.default({a}, {self.fresh(other, x.dtype)}, {dim}, {-other[dim]})",
        ])()  # fmt: skip

    def indexing(self, a, x, dim):
        size, skipped = x.shape[dim], "None, " * dim
        within = self.given(torch.randint(size, x.shape))
        some = self.given(torch.randint(-size, size, [self.choice([1, 5, 8])]))
        picked = f"aten.index.Tensor({a}, [{skipped}{some}])"
        return self.choice([
            picked,
            f"aten.gather.default({a}, {dim}, {within})",
            f"aten.scatter_add.default({a}, {dim}, {within}, {a})",
            f"aten.index_put.default({a}, [{skipped}{some}], {picked}, True)",
        ])  # fmt: skip

    def mutation(self, a, x, dim):
        same = [
            name
            for name in self.inputs
            if (self.known[name].shape, self.known[name].dtype) == (x.shape, x.dtype)
        ]
        target = self.choice(same) if same else self.fresh(x.shape, x.dtype)
        if self.random() < 0.4:
            target, a = (f"aten.slice.Tensor({it}, {dim}, 1)" for it in (target, a))
        return f"aten.copy_.default({target}, aten.neg.default({a}))"

    def pooling(self, a, x, dim):
        window = f"{self.choices([1, 2, 3], k=2)}, {self.choices([1, 2], k=2)}, {self.choices([0, 1], k=2)}"
        return self.choice([
            f"aten.avg_pool2d.default({a}, {window}, {self.random() < 0.5}, {self.random() < 0.5})",
            f"aten.max_pool2d_with_indices.default({a}, {window})[0]",
            f"aten.repeat.default({a}, {self.choices([1, 1, 2], k=x.dim())})",
        ])  # fmt: skip

    def step(self):
        usable = [name for name, it in self.known.items() if it.dim() and it.dtype != torch.int64]
        a = self.choice(usable[-2:] if self.random() < 0.7 else usable)
        kinds = [self.view, self.pointwise, self.reduction, self.assembly, self.indexing, self.mutation]
        kinds.append(self.pooling)
        (kind,) = self.choices(kinds, [5, 7, 4, 2, 1.5, 1, 1])
        call = kind(a, self.known[a], self.randrange(self.known[a].dim()))
        is_inexact = not self.inexact.isdisjoint(re.findall(r"\w+", call))
        if is_inexact and DECIDES.search(call):
            return
        try:
            result = eval(call, {"aten": torch.ops.aten, "torch": torch}, self.known)
        except (RuntimeError, IndexError):
            return
        if not 0 < result.numel() <= MOST_ELEMENTS:
            return
        name = f"v{len(self.lines)}"
        self.lines.append(f"{name} = {call}")
        self.known[name] = result
        if result.is_floating_point() and (is_inexact or INEXACT.search(call)):
            self.inexact.update(self.known if kind == self.mutation else [name])


def random_graph(seed):
    builder = Builder(seed)
    builder.fresh(builder.shape())
    length = builder.randint(4, 14)
    while len(builder.lines) < length:
        builder.step()
    words = re.findall(r"\bv\d+", " ".join(builder.lines))
    outputs = [name for name in dict.fromkeys(words) if words.count(name) == 1 or builder.random() < 0.15]
    options = {"processors": builder.choice([1, 4, 132]), "specialize": builder.random() < 0.2}
    return Graph(builder.lines + outputs, builder.inputs, options)
