"""Sizes and the scripts of bug reports, as this PyTorch itself prints and evaluates them."""

import json
import math

import sympy
import torch
import torch.distributed as dist
from conftest import recanon
from torch._dynamo.repro.after_aot import save_graph_repro
from torch._inductor.compile_fx import compile_fx
from torch.distributed import _functional_collectives as collectives
from torch.testing._internal.distributed.fake_pg import FakeStore
from torch.utils._sympy import functions as fn


def sizes_of(a, b):
    x, y = fn.ToFloat(a), fn.ToFloat(b)
    small = fn.FloatTrueDiv(y, fn.ToFloat(a + b))
    unary = [getattr(fn, name) for name in dir(fn) if name.startswith("OpaqueUnaryFn_")]
    return [
        *(getattr(fn, name)(a, b) for name in dir(fn) if name.startswith("BitwiseFn_")),
        *(fn.FloorToInt(1000.0 * function(small)) + 9000 for function in unary),
        *(whole(k * x) for whole in (fn.RoundToInt, fn.CeilToInt, fn.TruncToInt) for k in (0.1, 0.5, 0.7)),
        *(whole(a, b) for whole in (fn.FloorDiv, fn.CeilDiv, fn.Mod, fn.Max, fn.Min, fn.LShift, fn.RShift)),
        fn.PythonMod(-a, b),
        fn.PowByNatural(a, fn.Min(b, 3)),
        fn.ModularIndexing(a * a, b, sympy.Integer(7)),
        fn.TruncToInt(fn.FloatPow(x, sympy.Float(1.5))),
        fn.RoundToInt(fn.IntTrueDiv(a, b)),
        fn.RoundToInt(1000.0 * fn.RoundDecimal(fn.IntTrueDiv(a, b), sympy.Integer(2))),
        fn.CeilToInt(fn.TruncToFloat(0.3 * x)),
        fn.Where(a > 4 * b, a, b),
        fn.IsNonOverlappingAndDenseIndicator(a, b, 5, 1),
        sympy.Piecewise((a, sympy.Eq(b, 5)), (b, True)),
    ]


def test_every_size_function_gives_what_pytorch_gives(tmp_path):
    symbols = sympy.symbols("s0 s1", integer=True, positive=True)
    entries = [["I", 0, str(size)] for size in sizes_of(*symbols)]
    values = [(30, 5), (5, 2), (25, 8), (7, 3)]
    points = [
        {"shape_hash": str(at), "inputs": entries, "bindings": {"s0": a, "s1": b}}
        for at, (a, b) in enumerate(values)
    ]
    folder = tmp_path / "canonical/pointwise_0"
    folder.mkdir(parents=True)
    params = ", ".join(f"n{at}" for at in range(len(entries)))
    (folder / "repro.py").write_text(f"class Repro:\n def forward(self, {params}):\n  return ()\n")
    (folder / "shapes.json").write_text(json.dumps({"symbols": {"s0": {}, "s1": {}}, "points": points}))
    shown = json.loads(recanon("show", folder, "--json"))["points"]
    for point, pair in zip(shown, values, strict=True):
        expected = sizes_of(*map(sympy.Integer, pair))
        for entry, (_, found), size in zip(entries, point["inputs"], expected, strict=True):
            assert found == int(size), (entry, pair)


def assert_script_is_cut_like_its_graph(folder, function, *inputs, regions, dynamic=False):
    """The annotated graph has PyTorch's own types, and the script has none."""

    def save(module, inputs, **_):
        for name in ("script", "graph"):
            (folder / name).mkdir()
        with open(folder / "script/fx_graph_runnable.py", "w") as file:
            save_graph_repro(file, module, inputs, "inductor")
        text = module.print_readable(False, include_stride=True, include_device=True)
        (folder / "graph/full_graph_000.py").write_text(text)
        sizes = [it.node for it in inputs if isinstance(it, torch.SymInt)]
        sidecar = {"inputs": [], "symbols": {str(size.expr): {"hint": size.hint} for size in sizes}}
        (folder / "graph/full_graph_000.meta.json").write_text(json.dumps(sidecar))
        return torch._functorch.aot_autograd.make_boxed_func(module.forward)

    torch.compiler.reset()
    with torch._inductor.config.patch(force_disable_caches=True):
        backend = lambda module, inputs: compile_fx(module, inputs, inner_compile=save)  # noqa: E731
        torch.compile(function, backend=backend, dynamic=dynamic, fullgraph=True)(*inputs)
    recanon("partition", folder, "-o", folder / "out")
    script, graph = (json.loads((folder / f"out/{it}/index.json").read_text()) for it in ("script", "graph"))
    assert len(graph["captured"]) == regions
    assert [(it["hash"], it["inputs"]) for it in script["captured"]] == [
        (it["hash"], it["inputs"]) for it in graph["captured"]
    ]


def test_sizes_that_a_script_computes(tmp_path):
    def function(x):
        n = x.shape[1]
        ends = [round(n * 0.7), int(n**0.5), n & 7, n >> 1, math.ceil(math.log2(n))]
        return [(x[:, :end].t() @ x).exp() for end in ends]

    assert_script_is_cut_like_its_graph(tmp_path, function, torch.ones(6, 14), regions=5, dynamic=True)


def test_what_follows_collectives(tmp_path):
    def function(x):
        group, parts = dist.group.WORLD, [x, x[:2]]
        results = [
            collectives.all_reduce(x, "sum", group),
            collectives.broadcast(x.t(), 0, group),
            collectives.all_gather_tensor(x, 0, group),
            collectives.reduce_scatter_tensor(x, "sum", 0, group),
            collectives.all_to_all_single(x, [1, 4], [3, 3], group),
            *collectives.all_reduce_coalesced(parts, "sum", group),
            *collectives.all_gather_into_tensor_coalesced(parts, group),
        ]
        return [result * (number + 2) for number, result in enumerate(results)]

    dist.init_process_group("fake", rank=0, world_size=2, store=FakeStore())
    try:
        assert_script_is_cut_like_its_graph(tmp_path, function, torch.ones(6, 14), regions=9)
    finally:
        dist.destroy_process_group()
