"""Every operator of the native compiler, against eager PyTorch."""

import re

import pytest
import torch
from native_cases import CASES
from native_check import home_of, programs_for, run_guarded, target_called
from native_graph import Graph, moved
from recanon._native.runtime import Refused, graph_of
from test_inference import RULES

# The operators of the public corpus, from the most used.
IN_THE_CORPUS = """
    prims.convert_element_type.default mul.Tensor add.Tensor view.default sub.Tensor sum.dim_IntList
    div.Tensor unsqueeze.default permute.default gt.Scalar prims.inductor_lookup_seed.default
    prims.inductor_random.default rsqrt.default var_mean.correction where.self exp.default slice.Tensor
    expand.default full.default clone.default amax.default relu.default le.Scalar mean.dim squeeze.dims
    cat.default ne.Scalar prims.iota.default neg.default pow.Tensor_Scalar sqrt.default squeeze.dim
    constant_pad_nd.default eq.Tensor logical_not.default reciprocal.default copy_.default index.Tensor
    embedding.default erf.default bitwise_and.Tensor abs.default log.default div.Scalar gather.default
    lt.Scalar eq.Scalar clamp_min.default sigmoid.default sum.default clamp_max.default le.Tensor
    as_strided.default any.dims select.int tanh.default ge.Scalar any.dim slice_scatter.default mul.Scalar
    prims.inductor_seeds.default copy.default scalar_tensor.default prims.fma.default var.correction
    _unsafe_masked_index_put_accumulate.default select_scatter.default
    prims._low_memory_max_pool_with_offsets.default split.Tensor avg_pool2d_backward.default
    avg_pool2d.default scatter_add.default prims._low_memory_max_pool_offsets_to_indices.default
    _unsafe_index.Tensor index_put.default as_strided_scatter.default cos.default minimum.default
    sin.default new_empty_strided.default unbind.int _unsafe_view.default fmod.Scalar maximum.default
    repeat.default _adaptive_avg_pool2d.default argmax.default lift_fresh_copy.default bitwise_or.Tensor
    empty.memory_format gt.Tensor max.dim addcmul.default expm1.default pow.Scalar sort.default
    prims.rev.default any.default div.Tensor_mode ge.Tensor glu.default lt.Tensor topk.default
    prims.inductor_randint.default
"""
REFUSED = {
    "aten.mm.default": "aten.mm.default(x, x)",
    "aten.prod.default": "aten.prod.default(aten.complex.default(x, x))",
    "aten._foreach_norm.Scalar": "aten._foreach_norm.Scalar([x])[0]",
}
WITHOUT_A_CASE = (
    "addmm.default bmm.default convolution.default convolution_backward.default mm.default round.decimals"
)


@pytest.mark.parametrize("name", CASES)
def test_operators_match_eager(name, device):
    CASES[name]().assert_matches_eager(device)


@pytest.mark.parametrize("name", ["float_arithmetic-bfloat16", "long_reductions-columns-1024-24-132"])
def test_specialized_kernels_match_eager(name, device):
    graph = CASES[name]()
    graph.options |= {"specialize": True, "candidates": False}
    graph.assert_matches_eager(device)


def test_every_operator_has_a_case():
    text = "".join(make().source() for make in CASES.values())
    covered = set(re.findall(r"torch\.ops\.([\w.]+)\(", text))
    corpus = {name if name.startswith("prims.") else f"aten.{name}" for name in IN_THE_CORPUS.split()}
    assert corpus <= covered
    assert set(RULES) - covered == {f"aten.{name}" for name in WITHOUT_A_CASE.split()}


@pytest.mark.parametrize("name", REFUSED)
def test_other_operators_are_refused_by_name(name):
    graph = Graph([REFUSED[name]], {"x": torch.randn(4, 4)})
    with pytest.raises(Refused, match=name):
        programs_for(graph.source(), [*graph.used.values()], "cpu")


@pytest.mark.parametrize(
    "call, wrong",
    [
        ("aten.index.Tensor(x, [index])", [4, -5, 2**32]),
        ("aten.embedding.default(x, index)", [4, -1]),
        ("aten.index_put.default(x, [index], aten.select.int(x, 0, 0), True)", [4, -5, 2**40]),
    ],
)
def test_an_index_out_of_range_is_reported_and_touches_nothing(call, wrong, device):
    for value in wrong:
        graph = Graph([call], {"x": torch.randn(4, 8), "index": torch.tensor([0, value, 1])})
        arguments = moved(graph.used.values(), home_of(device))
        (program,) = programs_for(graph.source(), arguments, device)
        with pytest.raises(IndexError):
            run_guarded(program)


def test_nvrtc_takes_the_cuda_sources():
    """One variant of each case: the rest differ in types alone."""
    for make in {name.split("-")[0]: make for name, make in CASES.items()}.values():
        graph = make()
        source, target = graph.source("cuda"), target_called("emulated")
        call = graph_of(source, target, processors=graph.options.get("processors")).bind(
            [*graph.used.values()]
        )
        call.compile()
        # Now the cache has them.
        assert call.launches and call.compile()


def test_an_added_number_is_rounded_as_on_that_device(device):
    if device == "emulated":
        pytest.skip("eager's CUDA kernel cannot run here")
    graph = Graph(["aten.sub.Tensor(x, 0.001)"], {"x": torch.full([40], 0.001, dtype=torch.bfloat16)})
    (x,) = moved(graph.used.values(), device)
    (program,) = programs_for(graph.source(), [x], device)
    assert torch.equal(run_guarded(program)[0], x - 0.001)
