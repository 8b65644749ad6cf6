"""An oracle's Triton kernels are compiled before its turn on the GPU, for which a stand-in driver will do."""

from types import SimpleNamespace

import pytest
import torch
import triton
from recanon._bench import oracles
from triton.backends.compiler import GPUTarget

ORACLE = """
import torch, triton, triton.language as tl
from torch._inductor.runtime.triton_heuristics import CachingAutotuner

@triton.jit
def plain(x, y):
    tl.store(y, tl.load(x))

@triton.jit
def captured(x, y):
    tl.store(y, -tl.load(x))

@triton.autotune([triton.Config({"N": 1}), triton.Config({"N": 2})], key=[])
@triton.jit
def tuned(x, y, N: tl.constexpr):
    tl.store(y, N * tl.load(x))

calls = []

def oracle_forward(inputs):
    calls.append(1)
    x, y = inputs[0], torch.empty_like(inputs[0])
    if not x.is_cuda:
        return len(calls)
    # Any attempt to launch it would end the rehearsal.
    object.__new__(CachingAutotuner).run(x, y, stream=0)
    tuned[(1,)](x, y)
    if torch.cuda.is_current_stream_capturing():
        captured[(1,)](x, y=y)
    else:
        plain[(1,)](x, y)
        # A kernel that is not Triton's would get its address in this way.
        plain[(1,)](y, x.data_ptr())
"""


@pytest.fixture
def loaded(monkeypatch, tmp_path):
    """The name of each kernel that is loaded, and the positions of its aligned arguments."""
    kernels = []

    def launcher(source, _):
        kernels.append((source.name, [at for (at,), marks in source.attrs.items() if marks]))
        return lambda *_: pytest.fail("a kernel was launched")

    driver = SimpleNamespace(
        get_current_device=int,
        get_current_stream=int,
        get_current_target=lambda: GPUTarget("cuda", 90, 32),
        get_benchmarker=lambda: None,
        launcher_cls=launcher,
        utils=SimpleNamespace(
            get_device_properties=lambda _: {"max_shared_mem": 1 << 16},
            load_binary=lambda *_: (None, 1, 1, 0, 1024),
        ),
    )
    config = triton.runtime.driver
    monkeypatch.setattr(config, "_active" if hasattr(config, "_active") else "active", driver)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "H200")
    monkeypatch.setattr(oracles, "joined_streams", lambda: lambda function: function)
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    return kernels


def test_every_kernel_is_compiled_and_none_is_launched(loaded, tmp_path):
    (tmp_path / "oracle.py").write_text(ORACLE)
    x = {"dtype": "float32", "shape": [8], "strides": [1], "offset": 1, "storage": 0, "storage_bytes": 36}
    job = {"oracle": str(tmp_path / "oracle.py"), "point": "p", "arguments": [{**x, "device": "cuda"}]}
    function = oracles.oracle(job, "cuda")
    names = ["tuned", "tuned", "plain", "tuned", "tuned", "captured"]
    assert loaded == [(name, [1]) for name in names]
    assert function([torch.zeros(1)]) == 1, "the rehearsal has left its state in the oracle that is timed"
