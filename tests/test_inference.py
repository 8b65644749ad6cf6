"""`recanon check` infers the shapes, dtypes and strides that PyTorch gives."""

import functools
import json
import random
import tempfile
from pathlib import Path

import torch
import torch._inductor.inductor_prims
from conftest import ROOT, recanon

FLOATS = [torch.float32, torch.bfloat16, torch.float16, torch.float64]
INTEGERS = [torch.int64, torch.int32, torch.int8, torch.uint8]


def with_a_shape_rule():
    """`check` finds fault with the arguments of a call only if it has a rule for the operator."""
    names = [row.split("\t")[0] for row in (ROOT / "crates/ir/src/op/schemas.tsv").read_text().splitlines()]
    calls = "".join(f"  v{at} = torch.ops.{name}(nonsense=x)\n" for at, name in enumerate(names))
    with tempfile.TemporaryDirectory() as corpus:
        folder = Path(corpus, "canonical/all")
        folder.mkdir(parents=True)
        (folder / "repro.py").write_text(f"class Repro:\n def forward(self, x):\n{calls}  return x")
        (folder / "shapes.json").write_text(json.dumps({"points": [{"inputs": [[[1], "f32"]]}]}))
        report = recanon("check", "--corpus", corpus, "--json", status=1)
    return [name for name in names if f"({name}): the arguments do not fit its schema" in report]


RULES = with_a_shape_rule()


class Draw(random.Random):
    def shape(self, least=0, most=4):
        return [self.choice([1, 2, 3, 4, 6]) for _ in range(self.randint(least, most))]

    def tensor(self, shape=None, dtype=None):
        """Dense in any order of dimensions, and at times with gaps or repeats."""
        shape = self.shape() if shape is None else list(shape)
        order = list(range(len(shape)))[::-1]
        if self.random() < 0.3 and len(shape) == 4:
            order = [1, 3, 2, 0]
        elif self.random() < 0.4:
            self.shuffle(order)
        strides, step = [0] * len(shape), 1
        for dim in order:
            step *= self.choice([1] * 7 + [2])
            strides[dim], step = step * (self.random() > 0.04), step * shape[dim]
        dtype = dtype or self.choice(FLOATS * 2 + INTEGERS + [torch.bool])
        return torch.empty_strided(shape, strides, dtype=dtype, device="meta")

    def dim(self, rank):
        return self.randrange(-rank, rank) if rank else 0

    def dims(self, rank):
        return [d - rank * self.randint(0, 1) for d in self.sample(range(rank), self.randint(0, rank))]

    def narrower(self, shape):
        return [self.choice([n, n, 1]) for n in shape[self.choice([0, 0, self.randint(0, len(shape))]) :]]


def arguments(name, op, draw):
    """Arguments that are usually valid, by slot name."""
    short = name.split(".")[1]
    sides = 3 if "pool3d" in short else 2
    x = (
        draw.tensor(draw.shape(2 + sides, 2 + sides), draw.choice(FLOATS))
        if "_pool" in short
        else draw.tensor()
    )
    shape, rank = list(x.shape), x.dim()
    dim, longs = draw.dim(rank), functools.partial(draw.tensor, dtype=torch.int64)
    kin = functools.partial(draw.tensor, dtype=x.dtype)
    window = dict(kernel_size=[2, draw.randint(1, 3)], stride=[draw.randint(1, 2)] * 2, dilation=[1, 1])
    window.update(padding=[draw.randint(0, 1), 0], ceil_mode=draw.random() < 0.5)
    window |= {key: [it[0], *it] for key, it in window.items() if sides == 3 and key != "ceil_mode"}
    bounds = dict(
        dim=dim, start=draw.randint(-3, 2), end=draw.choice([-1, 3, 2**63 - 1]), step=draw.randint(1, 2)
    )
    strided = dict(size=draw.shape(2, 2), stride=[draw.randint(0, 2), 1])
    aten = torch.ops.aten

    def indexing():
        indices = [draw.choice([None, longs(draw.narrower([2, 3]))]) for _ in range(draw.randint(1, rank))]
        picked = aten.index.Tensor(x, indices)
        return dict(
            indices=indices, values=kin(draw.narrower(picked.shape)), mask=draw.tensor([], torch.bool)
        )

    def regrouped():
        sizes = [*shape, 1]
        at = draw.randrange(len(sizes))
        return [*sizes[:at], draw.choice([-1, -1, sizes[at]]), *sizes[at + draw.randint(1, 2) :]]

    def pooled():
        keys = ["kernel_size", "stride", "padding", "ceil_mode"]
        y = getattr(aten, f"avg_pool{sides}d").default(x, *(window[key] for key in keys))
        return dict(window, grad_output=kin(y.shape), self=x, indices=longs(y.shape), divisor_override=None)

    def convolving():
        image, weight = draw.tensor([2, 4, 5, 6], torch.float32), draw.tensor([6, 2, 3, 2], torch.float32)
        given = dict(window, input=image, weight=weight, bias=None, transposed=False, output_padding=[0, 0])
        size = torch.conv2d(image, weight, None, window["stride"], window["padding"], 1, 2).shape
        gradient = draw.tensor(size, torch.float32)
        return dict(given, groups=2, grad_output=gradient, bias_sizes=[6], output_mask=[True] * 3)

    def inside(part):
        return dict(src=kin(part.shape))

    makers = {
        "view _unsafe_view": lambda: dict(size=regrouped()),
        "reshape": lambda: dict(shape=regrouped()),
        "expand": lambda: dict(
            size=draw.shape(0, 1) + [draw.choice([-1, 5 if n == 1 else n]) for n in shape]
        ),
        "permute": lambda: dict(dims=draw.sample(range(rank), rank)),
        "unsqueeze": lambda: dict(dim=draw.dim(rank + 1)),
        "view_as_complex": lambda: dict(self=torch.empty(*shape, 2, device="meta")),
        "view_as_real": lambda: dict(self=draw.tensor(dtype=torch.complex64)),
        "as_strided": lambda: dict(strided, self=kin([6, 6, 2]).contiguous()),
        "as_strided_scatter": lambda: dict(strided, self=kin([6, 6]).contiguous(), src=kin(strided["size"])),
        "slice": lambda: bounds,
        "slice_scatter": lambda: dict(bounds, **inside(aten.slice.Tensor(x, **bounds))),
        "select": lambda: dict(index=draw.randint(-2, 2)),
        "select_scatter": lambda: dict(index=-1, **inside(x.select(dim, -1))),
        "split_with_sizes": lambda: dict(split_sizes=[1, shape[dim] - 1]),
        "unfold": lambda: dict(dimension=draw.randrange(rank), size=2, step=2),
        "empty_strided new_empty_strided": lambda: strided,
        "arange": lambda: dict(start=1, end=draw.choice([8, 7.5]), step=draw.randint(1, 3)),
        "iota": lambda: dict(dtype=draw.choice(INTEGERS)),
        "prepare_softmax_online": lambda: dict(a=draw.tensor(shape, torch.float32)),
        "inductor_lookup_seed": lambda: dict(seeds=longs([3]), index=1),
        "embedding": lambda: dict(weight=draw.tensor([5, 3]), indices=longs()),
        "gather": lambda: dict(index=longs([draw.randint(1, n) for n in shape])),
        "scatter scatter_add scatter_reduce": lambda: dict(
            index=longs([draw.randint(1, n) for n in shape]), src=kin(shape), reduce="sum"
        ),
        "index_select": lambda: dict(index=longs([5])),
        "index _unsafe_index _unsafe_masked_index": indexing,
        "index_put index_put_ _unsafe_index_put _unsafe_masked_index_put_accumulate": indexing,
        "cat": lambda: dict(tensors=[x, draw.tensor([n + (d == dim % rank) for d, n in enumerate(shape)])]),
        "_foreach_mul": lambda: dict(self=[x, draw.tensor()]),
        "constant_pad_nd": lambda: dict(pad=[draw.randint(-1, 2) for _ in range(2 * draw.randint(0, rank))]),
        "reflection_pad2d": lambda: dict(self=draw.tensor([2, 3, 4, 4], torch.float32), padding=[1, 0, 2, 1]),
        "repeat": lambda: dict(repeats=draw.shape(rank, rank + 1)),
        "flip rev": lambda: dict(dims=draw.sample(range(rank), min(rank, 2))),
        "_low_memory_max_pool_offsets_to_indices": lambda: dict(
            window, self=draw.tensor(shape, torch.int8), input_size=[9, 9]
        ),
        "_adaptive_avg_pool2d _adaptive_avg_pool3d": lambda: dict(output_size=draw.shape(sides, sides)),
        "_adaptive_avg_pool2d_backward _adaptive_avg_pool3d_backward": lambda: dict(
            grad_output=kin([*shape[:2], *[2] * sides]), self=x
        ),
        "avg_pool2d_backward max_pool2d_with_indices_backward": pooled,
        "avg_pool3d_backward max_pool3d_with_indices_backward": pooled,
        "complex polar": lambda: {
            slot.name: draw.tensor(shape, torch.float32) for slot in op._schema.arguments
        },
        "mm bmm": lambda: dict(self=kin([2, 3, 4][short == "mm" :]), mat2=kin([2, 4, 5][short == "mm" :])),
        "addmm": lambda: dict(self=kin(draw.narrower([3, 5])), mat1=kin([3, 4]), mat2=kin([4, 5])),
        "convolution": convolving,
        "convolution_backward": convolving,
    }
    maker = next((maker for names, maker in makers.items() if short in names.split()), None)
    special = maker() if maker else window if "_pool" in short else {}

    def usual(slot, is_first):
        kind = (
            str(slot.real_type)
            .replace("Optional[", "")
            .removesuffix("]" if "Opt" in str(slot.real_type) else "")
        )
        if slot.name in ("condition", "mask"):
            return draw.tensor(draw.narrower(shape), torch.bool)
        if slot.name == "rounding_mode":
            return draw.choice([None, "floor"])
        if slot.name.startswith("dim"):
            return draw.dims(rank) if "List" in kind else dim if slot.name == "dim" else draw.dim(rank)
        if kind == "Tensor":
            return x if is_first else draw.tensor(draw.narrower(shape), draw.choice([x.dtype, None]))
        choices = {
            "number": [1] if slot.name in ("alpha", "beta") else [2, 0.5],
            "bool": [False] if slot.name != "keepdim" else [False, True],
            "ScalarType": FLOATS + [None] * 4 * slot.has_default_value(),
            "MemoryFormat": [None, torch.contiguous_format, torch.channels_last if rank == 4 else None],
            "Device": [torch.device("meta")],
            "str": [slot.default_value or "rand"],
            "Layout": [None],
        }
        return draw.shape() if "List" in kind else draw.choice(choices.get(kind, [1, 2]))

    slots = op._schema.arguments
    return {s.name: special[s.name] if s.name in special else usual(s, s is slots[0]) for s in slots}


def compact(value):
    """What `--outputs` lists, without the strides that cannot be observed."""
    if isinstance(value, (list, tuple)):
        return [compact(item) for item in value]
    if not isinstance(value, torch.Tensor):
        return None
    strides = [s for s, n in zip(value.stride(), value.shape, strict=True) if n > 1 and value.numel()]
    return f"{value.dtype}{list(value.shape)}{strides}"


def decoded(harness, entry):
    if isinstance(entry, dict):
        return [decoded(harness, item) for item in entry["tuple"]]
    if entry is None:
        return None
    spec = harness._spec(entry)
    tensor = torch.empty(spec["shape"], dtype=getattr(torch, spec["dtype"]), device="meta")
    return compact(tensor.as_strided(spec["shape"], spec["stride"] or tensor.stride()))


def write_pattern(folder, name, given):
    inputs = []

    def code(value):
        if isinstance(value, list):
            return f"[{', '.join(map(code, value))}]"
        if isinstance(value, torch.Tensor):
            inputs.append([value.shape, str(value.dtype), {"st": value.stride()}])
            return f"x{len(inputs) - 1}"
        return repr(value)

    call = f"torch.ops.{name}({', '.join(f'{key}={code(value)}' for key, value in given.items())})"
    params = "".join(f", x{index}" for index in range(len(inputs)))
    folder.mkdir(parents=True)
    (folder / "repro.py").write_text(f"class Repro:\n def forward(self{params}):\n  return {call}")
    (folder / "shapes.json").write_text(json.dumps({"points": [{"inputs": inputs}]}))
    return f"{call} of {json.dumps(inputs)}"


def on_cpu(op, given):
    def real(value):
        if isinstance(value, list):
            return [real(item) for item in value]
        if isinstance(value, torch.Tensor):
            storage = torch.zeros(value.untyped_storage().nbytes() // value.itemsize, dtype=value.dtype)
            storage += op.overloadpacket.__name__ in ("div", "fmod", "remainder")
            return storage.as_strided(value.shape, value.stride())
        return torch.device("cpu") if isinstance(value, torch.device) else value

    return op(**{key: real(value) for key, value in given.items()})


def test_every_rule_agrees_with_pytorch(tmp_path, harness):
    assert len(RULES) > 200
    draw, cases = Draw(1), {}
    for name in RULES:
        op, accepted = functools.reduce(getattr, name.split("."), torch.ops), 0
        for _ in range(400):
            try:
                given = arguments(name, op, draw)
                # Meta kernels accept dtypes that no real one does, and a few choose other strides.
                expected = [compact(op(**given)), compact(on_cpu(op, given))]
            except Exception:
                continue
            folder = tmp_path / "canonical" / f"{name}_{accepted}"
            cases[folder.name] = expected, write_pattern(folder, name, given)
            accepted += 1
            if accepted == 20:
                break
        assert accepted >= 5, f"too few valid calls of {name}"

    report = json.loads(recanon("check", "--corpus", tmp_path, "--json", "--outputs", status=1))
    found = {point["dir"]: decoded(harness, point["outputs"][0]) for point in report["outputs"]}
    wrong = [
        f"{call}: {found[case]}, not {right}"
        for case, (right, call) in cases.items()
        if found[case] not in right
    ]
    assert not wrong, "\n".join(wrong)
