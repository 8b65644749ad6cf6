"""Inductor's output without what does not matter: comments, the script at its end, and names."""

from __future__ import annotations

import itertools
import re
from collections import defaultdict

QUOTED = r"""'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*\""""
TRIPLE = r"(?s:'''.*?'''" + r'|""".*?""")'
PYTHON_COMMENT = re.compile(rf"({TRIPLE}|{QUOTED})|[ \t]*#.*")
CPP_COMMENT = re.compile(rf"({QUOTED})|[ \t]*(?://.*|(?s:/\*.*?\*/))")
KERNEL = re.compile(r"^(\w+) = async_compile\.(\w+)\((.*?)'''((?s:.*?))'''", re.MULTILINE)
# Since PyTorch 2.16 a Triton kernel is a function of the wrapper.
INLINE_KERNEL = re.compile(r"^@triton_heuristics\.(?:.*\n)+?def (\w+)\(.*\n(?:[ \t].*\n|\n)*", re.MULTILINE)
CACHED_FILE = re.compile(r"filename=os\.path\.join\(cache_dir\(\), '\w+', '\w+\.py'\)")
SCRIPT = re.compile(r"^def (get_args|benchmark_compiled_module)\(.*\n(?:[ \t].*\n|\n)*", re.MULTILINE)
MAIN = re.compile(r"""^if __name__ == ["']__main__["']:\n(?:[ \t].*\n|\n)*""", re.MULTILINE)
METADATA = re.compile(r"^ +(?:triton|inductor)_meta=\{.*", re.MULTILINE)
NUMBERED = r"(?<![A-Za-z0-9]){}(\d+)"


def python_without_comments(text: str) -> str:
    return _without_blank_lines(PYTHON_COMMENT.sub(r"\1", text))


def _without_blank_lines(text: str) -> str:
    return "".join(f"{line.rstrip()}\n" for line in text.split("\n") if line.strip())


def kernel_names(wrapper: str) -> dict[str, str]:
    """For each kernel's name, the one that it has in `normalized`."""
    kernels = sorted([*KERNEL.finditer(wrapper), *INLINE_KERNEL.finditer(wrapper)], key=re.Match.start)
    names = dict.fromkeys(found[1] for found in kernels)
    return {name: f"kernel{number}" for number, name in enumerate(names)}


def normalized(wrapper: str) -> str:
    temporaries = itertools.count()

    def kernel(found: re.Match[str]) -> str:
        name, language, arguments, source = found.groups()
        if language == "triton":
            source = METADATA.sub(_one_key_a_line, PYTHON_COMMENT.sub(r"\1", source))
        elif language in ("cpp", "cpp_pybinding", "cuda", "rocm"):
            source = CPP_COMMENT.sub(r"\1", source)
        # No two kernels share a number, so that a diff can match them up.
        source = _renumbered(source, "tmp", temporaries)
        return f"{name} = async_compile.{language}({arguments}'''{source}'''"

    def inline_kernel(found: re.Match[str]) -> str:
        source = CACHED_FILE.sub("filename=__file__", found[0])
        return _renumbered(METADATA.sub(_one_key_a_line, source), "tmp", temporaries)

    text = python_without_comments(KERNEL.sub(kernel, MAIN.sub("", SCRIPT.sub("", wrapper + "\n"))))
    if "async_compile.triton(" not in text:
        text = INLINE_KERNEL.sub(inline_kernel, text)
    if names := kernel_names(wrapper):
        text = re.sub(rf"\b({'|'.join(names)})\b", lambda found: names[found[1]], text)
    return _renumbered(text, "buf", itertools.count())


def _one_key_a_line(found: re.Match[str]) -> str:
    return re.sub(r", (?='[a-z_]+': [^'])(?!'(?:in|out|in_out)_ptr)", ",\n        ", found[0])


def _renumbered(text: str, stem: str, numbers: itertools.count[int]) -> str:
    new: defaultdict[str, int] = defaultdict(numbers.__next__)
    return re.sub(NUMBERED.format(stem), lambda found: f"{stem}{new[found[1]]}", text)
