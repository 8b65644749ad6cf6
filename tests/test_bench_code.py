"""What `ab` takes for a point's code and for a side's facts. No kernel is compiled here."""

import os
import subprocess
import sys
import textwrap

import pytest
import torch
import torch._inductor.compile_fx
from conftest import ROOT
from recanon._code import facts
from recanon._code.origin import without_places
from recanon._code.setup import NAME, Setup, SetupError
from recanon._code.text import normalized
from recanon._code.written import written
from torch._inductor import config, metrics
from torch._inductor.runtime import triton_helpers, triton_heuristics
from torch._inductor.runtime.triton_heuristics import CachingAutotuner
from torch.fx.experimental.proxy_tensor import make_fx

WRAPPER = """
# Source nodes: [{name}]
{name} = async_compile.cpp_pybinding(['float*'], r'''
#pragma omp {pragma}
auto tmp{a} = f("// {text}"); // {name}
auto tmp{b} = tmp{operand};
''')
def call(args):
    {name}(buf{a}, '# {text}')  # {name}

def benchmark_compiled_module():
    {name}
"""


def test_names_and_comments_are_no_change_but_all_else_is():
    usual = {"name": "cpp_fused_add_0", "a": 0, "b": 1, "operand": 0, "pragma": "simd", "text": "a"}

    def text(**changes):
        return normalized(WRAPPER.format(**usual | changes))

    assert text() == text(name="cpp_fused_mul_7", a=5, b=3, operand=5)
    assert len({text(), text(operand=1), text(pragma="parallel"), text(text="b")}) == 4
    in_python = "k = async_compile.pallas('k', r'''\ny = x // {}\n''')"
    assert normalized(in_python.format(8)) != normalized(in_python.format(16))


def test_the_place_of_pytorch_is_no_change():
    place = os.path.dirname(torch.__file__)
    assert without_places(f"{place} -I{place}/include") == "<torch> -I<torch>/include"
    assert "<torch>" not in without_places(f"{place}vision")


@pytest.fixture
def triton_code(monkeypatch):
    """Inductor's Triton backend for the CPU writes the kernels that a GPU gets."""
    monkeypatch.setattr(triton_helpers, "set_driver_to_cpu", lambda: None)
    monkeypatch.setattr(torch.utils._triton, "triton_hash_with_backend", lambda: "backend")
    monkeypatch.setattr(torch._inductor.scheduler, "has_triton", lambda: True)
    fixed = {"cpu_backend": "triton", "compile_threads": 1, "force_disable_caches": True, "cpp.simdlen": 1}

    def code(function, **options):
        def compiled():
            inputs = [torch.randn(512, 64)]
            metrics.reset()
            return torch._inductor.compile(make_fx(function)(*inputs), inputs, fixed | options)

        return written(compiled)

    return code


def largest(x):
    return (x.amax(1),)


def doubled(x):
    return (x * 2,)


def test_a_heuristic_or_a_helper_changes_only_the_kernels_that_have_it(triton_code, monkeypatch):
    def both():
        return [triton_code(it)["text"] for it in (largest, doubled)]

    usual = both()
    assert triton_code(largest, **{"triton.descriptive_names": "torch"}) == {
        "text": usual[0],
        "uses": ["any", "triton"],
        "kernels": 1,
    }
    with monkeypatch.context() as patch:
        propose = triton_heuristics.triton_config
        patch.setattr(
            triton_heuristics, "triton_config", lambda *a, **k: propose(*a, **k | {"num_stages": 3})
        )
        assert [a == b for a, b in zip(both(), usual, strict=True)] == [True, False]
    # Only another helper calls it.
    monkeypatch.setattr(triton_helpers, "maximum", triton_helpers.minimum)
    assert [a == b for a, b in zip(both(), usual, strict=True)] == [False, True]


def test_a_function_of_libdevice_and_the_body_of_an_operator_are_code(triton_code, monkeypatch):
    def with_body(body):
        operator = torch.library.custom_op("ab_test::f", body, mutates_args=(), schema="(Tensor x) -> Tensor")
        operator.register_fake(torch.empty_like)
        return triton_code(lambda x: (operator(x.tanh()),))["text"]

    usual = with_body(lambda x: x + 1)
    assert usual == with_body(lambda x: x + 1) != with_body(lambda x: x + 2)
    monkeypatch.setattr(triton_helpers.libdevice, "tanh", triton_helpers.libdevice.exp)
    assert usual != with_body(lambda x: x + 1)


def test_a_folder_that_is_listed_counts_as_read(tmp_path):
    program = f"""if True:
        import glob
        from recanon._code.files import Files
        files = Files([])
        glob.glob({str(tmp_path / "*.py")!r})
        assert {str(tmp_path)!r} in files.news()
    """
    subprocess.run([sys.executable, "-c", program], check=True, cwd=ROOT / "python")


def test_a_wrapper_around_the_compiled_function_is_a_change(triton_code, monkeypatch):
    usual, real = triton_code(doubled)["text"], torch._inductor.compile

    def wrapped(repeats):
        def compile_slowly(*arguments):
            compiled = real(*arguments)
            return lambda *inputs: [compiled(*inputs) for _ in range(repeats)][0]

        monkeypatch.setattr(torch._inductor, "compile", compile_slowly)
        return triton_code(doubled)["text"]

    assert wrapped(1) == wrapped(1) and len({usual, wrapped(1), wrapped(2)}) == 3


@pytest.fixture
def differences(monkeypatch):
    """The kinds of point that a setup's text, or options, make `changed`."""
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(os, "environ", dict(os.environ))
    facts.load()
    usual = facts.survey(Setup(None), [], False)

    def of(text="", **options):
        with pytest.MonkeyPatch.context() as patch, config.patch(options):
            monkeypatch.setattr(torch, "test_patch", patch, raising=False)
            source = f"import os, torch, triton\npatch = torch.test_patch\n{textwrap.dedent(text)}"
            setup = Setup({"path": "/nowhere/setup.py", "bytes": source.encode()} if text else None)
            found = facts.survey(setup, [], False)
        return sorted(kind for kind in usual if usual[kind] != found[kind])

    yield of
    sys.modules.pop(NAME, None)


def test_what_only_writes_code_is_no_fact(differences):
    text = """
        from torch._inductor import lowering
        from torch._inductor.runtime import triton_heuristics
        patch.setattr(lowering, "rsqrt", None)
        patch.setattr(triton_heuristics, "pointwise", lambda: None)
        patch.setenv("CUSTOM_PASS", "1")
        patch.setitem(torch._dynamo.utils.counters["inductor"], "my_pass", 1)
        patch.setenv("TORCHINDUCTOR_SPLIT_REDUCTIONS", "0")
    """
    assert differences(text, combo_kernels=True, post_grad_custom_post_pass=print) == []


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        ("patch.setattr(triton, 'compile', lambda *a, **k: None)", ["triton"]),
        ("patch.setenv('TRITON_DEFAULT_FP_FUSION', '0')", ["any"]),
        ("patch.setitem(torch._inductor.runtime.hints.TRITON_MAX_BLOCK, 'X', 1)", ["triton"]),
        ("patch.setattr(torch._inductor.cpp_builder.CppBuilder, 'build', print)", ["cpp"]),
        ("patch.setattr(torch, 'empty_strided', torch.empty)", ["any"]),
        ("patch.setattr(torch.backends.cudnn, 'benchmark', True)", ["any"]),
        ("patch.setenv('UN' + 'KNOWN', '1')", ["any"]),
    ],
)
def test_what_acts_after_the_code_is_written_is_a_fact(differences, text, kinds):
    assert differences(text) == kinds


def test_the_autotuner_and_its_options_are_facts_but_not_its_comments(differences, monkeypatch):
    assert "triton" in differences(use_static_cuda_launcher=not config.use_static_cuda_launcher)

    def with_method(text):
        namespace = {"__name__": triton_heuristics.__name__}
        exec(text, namespace)
        monkeypatch.setattr(CachingAutotuner, "autotune_to_one_config", namespace["f"])
        return facts.survey(Setup(None), [], False)["triton"]

    plain = with_method("def f(self):\n 'Says a.'\n best = 1\n return best")
    assert plain == with_method("\n# More.\ndef f(self):\n 'Says b.'\n least = 1\n return least")
    assert plain != with_method("def f(self):\n 'Says a.'\n best = 2\n return best")


@pytest.mark.parametrize("source", [b"\xef\xbb\xbfa = 1\r\nb\r\n", b"# coding: latin-1\nb + '\xe9'"])
def test_a_setup_is_read_as_python_reads_it_and_its_error_has_a_line(source, differences):
    with pytest.raises(SetupError, match=r"^setup\.py:2: NameError: name 'b'"):
        Setup({"path": "/nowhere/setup.py", "bytes": source})
