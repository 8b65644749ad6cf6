"""Programs for test_capture.py, each a function that `python capture_programs.py NAME` runs."""

import contextlib
import os
import sys
import warnings
from unittest import mock

import recanon
import torch
from torch._inductor import config, custom_graph_pass
from torch._inductor.graph import GraphLowering

X = torch.ones(8, 8)


@contextlib.contextmanager
def block(model):
    torch._dynamo.reset()
    with recanon.capture(model=model), torch.no_grad():
        yield


@contextlib.contextmanager
def without_kernels():
    """Ends a compilation after the passes, which saves the time of the C++ compiler."""
    with mock.patch.object(GraphLowering, "run", side_effect=NotImplementedError("enough")):
        try:
            yield
        except Exception as error:
            if "enough" not in str(error):
                raise


def graphs():
    from torch._higher_order_ops.associative_scan import associative_scan_op
    from torch._higher_order_ops.scan import scan
    from torch._inductor.compile_fx import compile_fx
    from torch.fx.experimental.proxy_tensor import make_fx
    from torch.nn.attention.flex_attention import flex_attention

    @torch.compiler.nested_compile_region
    def layer(x):
        return (x @ x).sin()

    def nested(x):
        for _ in range(6):
            x = layer(x)
        return x

    def flex(q):
        return flex_attention(q.cos(), q + 1, q + 2, score_mod=lambda score, *_: score.tanh())

    def loop(x):
        start = torch.zeros((), dtype=torch.int64)
        return torch.while_loop(lambda i, x: i < 3, lambda i, x: (i + 1, x.erf()), (start, x))

    def running_product(x):
        return associative_scan_op(lambda a, b: [a * b], [x.exp()], ())

    for model, function, argument in [
        ("nested", nested, X),
        ("flex", flex, torch.ones(1, 2, 128, 16)),
        ("cond", lambda x: torch.cond(x.sum() > 0, lambda x: x.sin(), lambda x: x.cos(), (x,)), X),
        ("while_loop", loop, X),
        ("jagged", lambda x: x.sin(), torch.nested.nested_tensor([X[:3], X[:4]], layout=torch.jagged)),
        ("effect", lambda x: (torch.ops.aten._print("text"), x.sin())[1], X),
        ("scan", lambda x: scan(lambda sum, row: (sum + row, row.erf()), torch.zeros(8), x), X),
    ]:
        with block(model), without_kernels(), torch._dynamo.config.patch(capture_scalar_outputs=True):
            torch.compile(function, fullgraph=True)(argument)
    with block("associative_scan"), without_kernels():
        compile_fx(make_fx(running_product, tracing_mode="fake")(X), [X])

    if hasattr(config, "use_post_grad_passes"):
        with block("lite"), without_kernels():
            torch.compile(lambda x: x.sin(), mode="lite")(X)

    with block("ahead_of_time"), without_kernels():
        model = torch.nn.Sequential(torch.nn.Embedding(50, 8), torch.nn.LayerNorm(8))
        torch._inductor.aoti_compile_and_package(torch.export.export(model, (torch.tensor([3, 17]),)))

    if hasattr(custom_graph_pass, "get_custom_graph_passes"):

        class ToCos(custom_graph_pass.CustomInferenceAwareGraphPass):
            def __call__(self, graph, is_inference):
                assert is_inference
                for node in graph.find_nodes(op="call_function", target=torch.ops.aten.sin.default):
                    node.target = torch.ops.aten.cos.default

            def uuid(self):
                return "to cos"

        seen = []
        with (
            block("passes"),
            without_kernels(),
            config.patch(post_grad_custom_pre_pass=[ToCos(), seen.append]),
        ):
            torch.compile(lambda x: x.sin())(X)
        assert len(seen) == 1


def product(x):
    """Inductor writes no kernel for it."""
    return (x @ x,)


def caches():
    from torch._dynamo.utils import counters
    from torch._inductor import CompiledArtifact, compile_fx, standalone_compile
    from torch._inductor.runtime.cache_dir_utils import temporary_cache_dir

    with block("artifacts"):
        torch.compile(product)(X)
        blob, _ = torch.compiler.save_cache_artifacts()
    # What was saved serves a run without capture.
    with torch.no_grad(), temporary_cache_dir(os.path.abspath("empty")):
        torch._dynamo.reset()
        torch.compiler.load_cache_artifacts(blob)
        counters.clear()
        torch.compile(product)(X)
        assert counters["inductor"]["fxgraph_cache_hit"] == 1
    with block("warm"):
        torch.compile(product)(X)

    def loaded():
        assert CompiledArtifact.load(path="artifact")(X)[0].equal(X @ X)

    with block("standalone"):
        graph = torch.fx.symbolic_trace(product)
        standalone_compile(graph, [X], dynamic_shapes="from_example_inputs").save(path="artifact")
        loaded()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        with block("loaded"):
            loaded()
    assert any("loaded it already compiled" in str(warning.message) for warning in caught)

    if hasattr(torch.compiler, "load_compiled_function"):
        with block("aot_compile"), torch._dynamo.config.patch(enable_aot_compile=True):
            compiled = torch.compile(product, fullgraph=True).aot_compile(((X,), {}))
            compiled.save_compiled_function("function")
            with open("function", "rb") as file:
                assert torch.compiler.load_compiled_function(file)(X)[0].equal(X @ X)

    if hasattr(torch._dynamo.config, "caching_precompile"):
        with torch._dynamo.config.patch(caching_precompile=True):
            with torch.no_grad():
                torch._dynamo.reset()
                torch.compile(product)(X)
            with block("precompiled"):
                torch.compile(product)(X)

    with (
        block("subprocess"),
        mock.patch.object(compile_fx, "fx_compile_mode", compile_fx.FxCompileMode.SUBPROCESS),
    ):
        torch.compile(product)(torch.tensor([[2, 3], [5, 7]]))


if __name__ == "__main__":
    # A status of 1 comes as a warning.
    warnings.filterwarnings("error", message="(error|warning): ")
    globals()[sys.argv[1]]()
