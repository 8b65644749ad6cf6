"""Runs the scripts of `recanon trace reproduce` on the CPU, and compiles their kernels for a GPU."""

import ast
import gzip
import hashlib
import io
import json
import math
import os
import subprocess
import sys
import types
from pathlib import Path

import pytest
import torch
from conftest import load, recanon

triton = pytest.importorskip("triton")

HEAD = """\
import triton
import triton.language as tl

ONE = tl.constexpr(1)


@triton.jit
def bump(value):
    return value + ONE


"""
KERNEL = """\
@triton.heuristics({"BLOCK": lambda args: 1})
@triton.jit
def sum(x, BLOCK: tl.constexpr, out, grid, FINISH: tl.constexpr, bias=None):
    i = tl.arange(0, BLOCK)
    tl.store(out + i, FINISH(tl.load(x + i * grid)))
"""


def tensor(dtype, shape, statistics=(), **more):
    named = dict(zip(("min", "max", "mean", "std"), statistics, strict=False))
    return {"type": "tensor", "dtype": f"torch.{dtype}", "shape": shape, **named, **more}


def scalar(value):
    return {"type": type(value).__name__, "value": value}


def script(folder, code, arguments, *flags, ttir="", constants=None, status=0):
    metadata = {"name": "k", "hash": "aa", "num_warps": 2, "num_stages": 1, "src_constants": constants}
    source = {"file_path": str(folder / "mine.py"), "code": code}
    payload = {"metadata": metadata, "python_source": source, "file_content": {"k.ttir": ttir}}
    events = [
        {"event_type": "compilation", "payload": payload},
        {"event_type": "launch", "name": "k", "grid": [1], "extracted_args": arguments},
    ]
    (folder / "t.ndjson").write_text("".join(json.dumps(event) + "\n" for event in events))
    report = recanon("trace", "reproduce", folder, "--json", "--out-dir", folder, *flags, status=status)
    return Path(json.loads(report)["script"])


def on_cpu(path):
    module = load(path)
    module.DEVICE = "cpu"
    return module


def rebuilt(folder, **arguments):
    code = f"@triton.jit\ndef k({', '.join(arguments)}):\n    pass\n"
    return on_cpu(script(folder, code, arguments)).make_args()[1]


def sum_script(folder, *flags, **more):
    (folder / "mine.py").write_text(HEAD + KERNEL)
    arguments = {
        "x": tensor("float32", [8], (-2, 2, 0, 1), stride=[3], storage_offset=5),
        "BLOCK": scalar(8),
        "out": tensor("float32", [8], (0, 0, 0, 0)),
        "grid": scalar(3),
        "FINISH": {"type": "JITFunction", "repr": "JITFunction(mine:bump)"},
        "bias": {"type": "NoneType", "repr": "None"},
    }
    return script(folder, KERNEL, arguments, *flags, **more)


def test_the_kernel_comes_from_its_file_or_else_from_the_script(tmp_path):
    check = """
import pathlib, sys, torch
for factor in (2, 1):
    module = {"__name__": "m", "__file__": sys.argv[1]}
    exec(compile(pathlib.Path(sys.argv[1]).read_text(), sys.argv[1], "exec"), module)
    module["DEVICE"] = "cpu"
    args = module["launch_kernel"]()
    assert args["x"].std() > 0
    torch.testing.assert_close(args["out"], args["x"] * factor + 1)
    pathlib.Path("mine.py").unlink(missing_ok=True)
"""
    path = sum_script(tmp_path, "--kernel-import", "file")
    (tmp_path / "mine.py").write_text(HEAD + KERNEL.replace("tl.load(", "2 * tl.load("))
    environment = {**os.environ, "TRITON_INTERPRET": "1"}
    subprocess.run([sys.executable, "-c", check, path], env=environment, cwd=tmp_path, check=True)
    run = subprocess.run([sys.executable, path, "cpu"], env=environment, capture_output=True, text=True)
    assert (run.returncode, run.stdout) == (0, "k ran on cpu\n"), run.stderr


def test_by_default_nothing_of_the_traced_file_runs(tmp_path):
    path = sum_script(tmp_path)
    (tmp_path / "mine.py").write_text(f"{HEAD}{KERNEL}log = open({str(tmp_path / 'ran')!r}, 'w')\n")
    assert on_cpu(path).imported_kernel_function.fn.__code__.co_filename == str(path)
    assert not (tmp_path / "ran").exists()


def test_source_and_ttir_compile_to_the_same_kernel(tmp_path, monkeypatch):
    target = triton.backends.compiler.GPUTarget("cuda", 90, 32)
    driver = types.SimpleNamespace(
        get_current_device=lambda: 0, get_current_stream=lambda _: 0, get_current_target=lambda: target
    )
    compiled = []

    def compile_only(kernel, grid):
        return lambda *args, **more: compiled.append(kernel.run(*args, grid=grid, warmup=True, **more))

    monkeypatch.setattr(triton.runtime.driver, "_active", driver)
    monkeypatch.setattr(triton.JITFunction, "__getitem__", compile_only)
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("TRITON_ALWAYS_COMPILE", "0")
    on_cpu(sum_script(tmp_path, "--kernel-import", "copy")).launch_kernel()
    recorded = {"ttir": compiled[0].asm["ttir"], "constants": {"(1,)": 8, "(4,)": "bump", "(5,)": None}}
    on_cpu(sum_script(tmp_path, "--kernel-import", "override-ttir", **recorded)).launch_kernel()
    source, overridden = compiled
    assert source.metadata.num_warps == 2 and "add.f32" in source.asm["ptx"]
    assert overridden.asm["ptx"].split(".file")[0] == source.asm["ptx"].split(".file")[0]
    assert overridden.src.signature == source.src.signature


def test_plain_values(tmp_path):
    text = '"""\'\\\n\r\0{{KERNEL_NAME_PLACEHOLDER}} é😀'
    values = {"a": 2**64 - 1, "b": -(2**70), "c": 1e-300, "d": -math.inf, "e": True, "f": text, "g": 2.0}
    objects = {
        "h": ("tuple", (1, ("x", -2.5), None)),
        "i": ("dtype", torch.int8),
        "j": ("Size", torch.Size([2, 3])),
    }
    arguments = {name: scalar(value) for name, value in values.items()}
    arguments |= {name: {"type": kind, "repr": repr(value)} for name, (kind, value) in objects.items()}
    names = ["fp16", "bf16", "fp8e4nv", "fp8e5b16", "int1", "uint64"]
    arguments |= {name: {"type": "dtype", "repr": name} for name in names}
    expected = values | {name: value for name, (_, value) in objects.items()}
    expected |= {name: triton.language.dtype(name) for name in names}
    assert repr(rebuilt(tmp_path, **arguments)) == repr(expected)


def test_statistics(tmp_path):
    args = rebuilt(
        tmp_path,
        normal=tensor("float32", [100, 100], (-1, 50, 20, 2)),
        masked=tensor("bfloat16", [99], ("-inf", -5, "-inf", "nan")),
        unwritten=tensor("float8_e4m3fn", [99], ("nan",) * 4),
        blocked=tensor("float16", [], ("-inf", "-inf", "-inf", "nan")),
        index=tensor("int64", [999], (3, 9, 6, 40)),
        huge=tensor("int64", [999], (-(2.0**63), 2.0**63, 2.0**63, "inf")),
        largest=tensor("int32", [2], (2.0**31, 2.0**31, 2.0**31, 0)),
        unknown=tensor("uint32", [9]),
        mask=tensor("bool", [9999], (0, 1, 0.1, 0.3)),
        empty=tensor("float32", [0, 3], stride=[3, 1]),
    )
    assert (args["normal"].mean(), args["normal"].std()) == pytest.approx((20, 2), abs=0.1)
    assert args["masked"][0].isfinite() and args["masked"][-1] == -math.inf and args["masked"].max() <= -5
    assert args["unwritten"].float().isfinite().all()
    assert args["blocked"].shape == () and args["blocked"] == -math.inf
    assert args["index"].unique().tolist() == list(range(3, 10))
    assert (args["huge"] > 0).sum() > 900
    assert args["largest"].tolist() == [2**31 - 1] * 2
    assert args["unknown"].tolist() == [0] * 9
    assert args["mask"].float().mean() == pytest.approx(0.1, abs=0.02)
    assert args["empty"].shape == (0, 3)


def test_views_keep_their_layout_values_and_memory(tmp_path):
    base = torch.arange(64.0).view(8, 8)
    views = {
        "turned": base.t()[1:, 2:],
        "wide": base[3].expand(5, 8),
        "windows": base[7].unfold(0, 3, 1),
        "bits": base.view(torch.int16)[0, 1:],
        "apart": base.clone()[2:],
    }
    arguments = {}
    for name, view in views.items():
        torch.save(view.contiguous(), saved := io.BytesIO())
        digest = hashlib.blake2b(saved.getvalue()).hexdigest()
        path = tmp_path / "saved_tensors" / digest[:2] / f"{digest}.bin.gz"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(saved.getvalue()))
        place = {
            "stride": view.stride(),
            "storage_offset": view.storage_offset(),
            "data_ptr": hex(view.data_ptr()),
        }
        arguments[name] = tensor(str(view.dtype)[6:], view.shape, tensor_hash=digest, **place)
    args = rebuilt(tmp_path, **arguments)
    for name, view in views.items():
        assert torch.equal(args[name], view), name
        assert (args[name].stride(), args[name].storage_offset()) == (view.stride(), view.storage_offset())
    storages = [arg.untyped_storage().data_ptr() for arg in args.values()]
    assert [storage == storages[0] for storage in storages] == [True, True, True, True, False]

    next((tmp_path / "k").rglob("*.gz")).write_bytes(gzip.compress(b"other"))
    with pytest.raises(SystemExit, match="recorded hash"):
        on_cpu(next((tmp_path / "k").glob("*.py"))).make_args()


def test_wrapped_tensors(tmp_path, monkeypatch):
    stand_in = types.SimpleNamespace(
        Tensor=lambda storage, **more: (storage, more),
        Storage=lambda data, layout: (data, layout),
        layout=types.SimpleNamespace(StridedLayout=tuple),
    )
    stand_in.tensor = stand_in
    for name in ["", ".tensor", ".tensor_details"]:
        monkeypatch.setitem(sys.modules, f"triton_kernels{name}", stand_in)
    base = tensor("float16", [32, 16], data_ptr="0x1000")
    layout = {"type": "StridedLayout", "initial_shape": [32, 16]}
    storage = {"type": "triton_kernels.tensor.Storage", "data": base, "layout": layout}
    sizes = {"shape": [32, 16], "strides": [16, 1], "block_shape": [8, 16]}
    args = rebuilt(
        tmp_path,
        tiles={"type": "TensorDescriptor", "base": base, "padding": "nan", **sizes},
        wrapped={
            "type": "triton_kernels.tensor.Tensor",
            "dtype": "torch.float16",
            "storage": storage,
            **sizes,
        },
    )
    (data, layout), more = args["wrapped"]
    assert (args["tiles"].block_shape, args["tiles"].padding) == ([8, 16], "nan")
    assert data.data_ptr() == args["tiles"].base.data_ptr()
    assert (layout, more) == ((32, 16), {"dtype": torch.float16, "shape": [32, 16]})


def test_templates(tmp_path):
    arguments = {"x": scalar('"""\\')}
    code = "@triton.jit\ndef k(x):\n    pass\n"
    (tmp_path / "own.py").write_text(
        "# {{CONTEXT_JSON_PLACEHOLDER}}\n# {{KERNEL_SYSPATH_PLACEHOLDER}}\n# {{KERNEL_IMPORT_PLACEHOLDER}}\n"
        "# {{UTILITY_FUNCTIONS_PLACEHOLDER}}\n"
        'grid, args_dict = create_args_from_json_file(Path("{{JSON_FILE_NAME_PLACEHOLDER}}"))\n'
        "# {{VERBOSE_ARGS_PRINT_PLACEHOLDER}}\n"
    )
    module = load(script(tmp_path, code, arguments, "--template", tmp_path / "own.py", "--embed-context"))
    assert module.args_dict == {"x": '"""\\'}
    assert json.loads(module.CONTEXT_JSON)["extracted_args"] == arguments
    bench = ast.parse(script(tmp_path, code, arguments, "--template", "tritonbench").read_text())
    assert [node.name for node in bench.body if isinstance(node, ast.ClassDef)] == ["Operator"]
