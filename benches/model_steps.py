"""Compiled steps of small models from transformers and timm, and their time by PyTorch's profiler.

    python benches/model_steps.py NAME [--config K=V] [--turns DIR COUNT]

It prints JSON. With `--turns`, COUNT such processes compile at once and then profile one at a time.
"""

from __future__ import annotations

import argparse
import ast
import contextlib
import fcntl
import json
import os
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import torch
import torch._inductor.config
from torch._C._autograd import DeviceType

ON_GPU = torch.cuda.is_available()
DEVICE = "cuda" if ON_GPU else "cpu"
# The CPU only tries the script out.
BATCH, LENGTH, WIDTH, LAYERS, SIDE = (16, 512, 768, 3, 224) if ON_GPU else (2, 16, 64, 2, 32)
STEPS = 7
Step = Callable[[], object]


def language_model(family: str, head: str, **settings: Any) -> Any:
    import transformers

    sizes = {"hidden_size": WIDTH, "num_hidden_layers": LAYERS, "num_attention_heads": WIDTH // 32}
    config = transformers.AutoConfig.for_model(
        family, vocab_size=16 * WIDTH, use_cache=False, **sizes, **settings
    )
    return getattr(transformers, f"AutoModelFor{head}").from_config(config).to(DEVICE)


def llama() -> Any:
    return language_model("llama", "CausalLM", intermediate_size=3 * WIDTH).bfloat16()


def vision_model(name: str, **settings: Any) -> Any:
    import timm

    return timm.create_model(name, **settings).to(DEVICE)


def tokens(length: int = LENGTH) -> torch.Tensor:
    return torch.randint(WIDTH, [BATCH, length], device=DEVICE)


def images() -> torch.Tensor:
    return torch.randn(4 * BATCH, 3, SIDE, SIDE, device=DEVICE)


class Training:
    """In mixed precision. All kernels are in its two graphs, but for the gradient of the loss."""

    def __init__(self, model: Any, loss: Callable[[], torch.Tensor]) -> None:
        self.model, self.loss = model, torch.compile(torch.autocast(DEVICE, torch.bfloat16)(loss))

    def __call__(self) -> torch.Tensor:
        self.model.zero_grad()
        loss: torch.Tensor = self.loss()
        loss.backward()
        return loss


def inference(model: Any, *inputs: torch.Tensor, **options: Any) -> Step:
    compiled = torch.no_grad()(torch.compile(model.eval(), **options))
    return lambda: [compiled(it) for it in inputs]


def bert_training() -> Step:
    model, ids = language_model("bert", "MaskedLM", intermediate_size=4 * WIDTH), tokens()
    return Training(model, lambda: model(ids, labels=ids).loss)


def llama_training() -> Step:
    model, ids = llama().float(), tokens()
    return Training(model, lambda: model(ids, labels=ids).loss)


def resnet_training() -> Step:
    model, x = vision_model("resnet10t"), images()
    return Training(model, lambda: model(x).float().logsumexp(1).mean())


def mobilenet_inference() -> Step:
    return inference(vision_model("mobilenetv2_050").bfloat16(), images().bfloat16())


def vit_inference() -> Step:
    model = vision_model("vit_small_patch16_224", depth=LAYERS, img_size=SIDE)
    return inference(model.bfloat16(), images().bfloat16())


def llama_changing_sizes() -> Step:
    inputs = [tokens(LENGTH * it // 4) for it in (1, 2, 2, 5)]
    for it in inputs:
        torch._dynamo.mark_dynamic(it, 1)
    return inference(llama(), *inputs)


def vit_block_by_block() -> Step:
    blocks = vision_model("vit_base_patch16_224", depth=4 * LAYERS).blocks.bfloat16().eval()
    x = torch.randn(4 * BATCH, (SIDE // 16) ** 2 + 1, 768, device=DEVICE, dtype=torch.bfloat16)
    for block in blocks:
        block.compile()
    return torch.no_grad()(lambda: blocks(x))


def adamw_step() -> Step:
    parameters = list(llama().float().parameters())
    for it in parameters:
        it.grad = torch.randn_like(it)
    optimizer = torch.optim.AdamW(parameters, capturable=ON_GPU)
    optimizer.step()
    return torch.compile(optimizer.step)


MODELS = {
    it.__name__: it
    for it in (
        bert_training,
        llama_training,
        resnet_training,
        mobilenet_inference,
        vit_inference,
        llama_changing_sizes,
        vit_block_by_block,
        adamw_step,
    )
}


@contextlib.contextmanager
def turn(folder: str, count: str) -> Iterator[None]:
    """After all have come, and before any leaves, since to end is work too."""

    def meet(name: str) -> None:
        Path(folder, f"{name}-{os.getpid()}").touch()
        while len([*Path(folder).glob(f"{name}-*"), *Path(folder).glob("failed-*")]) < int(count):
            time.sleep(0.1)

    meet("ready")
    with open(Path(folder, "lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
    meet("done")


@contextlib.contextmanager
def among_others(folder: str) -> Iterator[None]:
    """Trials on a busy machine would choose other kernels than a lone process does. So a kernel is tuned at
    its first call after this, and the compiler's own trials take turns."""
    from torch._inductor.runtime.benchmarking import benchmarker
    from torch._inductor.runtime.triton_heuristics import CachingAutotuner

    untuned = []

    def take_first(kernel: Any, *_: Any, **__: Any) -> None:
        untuned.append((kernel, kernel.launchers))
        kernel.launchers = kernel.launchers[:1]

    def alone(*args: Any, real: Any = benchmarker.benchmark_gpu, **kwargs: Any) -> Any:
        with open(Path(folder, "lock"), "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            return real(*args, **kwargs)

    with (
        mock.patch.object(CachingAutotuner, "autotune_to_one_config", take_first),
        mock.patch.object(benchmarker, "benchmark_gpu", alone),
    ):
        yield
    for kernel, launchers in untuned:
        kernel.launchers = launchers


def raise_peak_memory() -> None:
    """At its peak, Inductor times an in-place kernel with an upload of its input, and so tunes by chance."""
    if ON_GPU:
        torch.empty(2 << 30, dtype=torch.uint8, device=DEVICE)
        torch.cuda.empty_cache()


def profiled(step: Step) -> dict[str, float]:
    """The sums of the kernels' times in one step. One that starts early counts from the last one's end."""
    with torch.profiler.profile() as profile:
        step()
        torch.get_device_module(DEVICE).synchronize()
    kind = DeviceType.CUDA if ON_GPU else DeviceType.CPU
    events = [it for it in profile.events() if it.device_type == kind and not it.is_user_annotation]
    times, busy_until = [], 0.0
    for it in sorted(events, key=lambda it: it.time_range.start):
        start, busy_until = max(it.time_range.start, busy_until), max(it.time_range.end, busy_until)
        times.append((it.name, busy_until - start if ON_GPU else it.self_cpu_time_total))
    generated = sum(us for name, us in times if name.startswith("triton_"))
    return {"time_us": sum(us for _, us in times), "generated_us": generated}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("name", choices=MODELS)
    parser.add_argument("--config", metavar="K=V")
    parser.add_argument("--turns", nargs=2, metavar=("DIR", "COUNT"))
    flags = parser.parse_args()
    raise_peak_memory()
    name, _, value = (flags.config or "").partition("=")
    with torch._inductor.config.patch({name: ast.literal_eval(value)} if name else {}):
        step = MODELS[flags.name]()
        with among_others(flags.turns[0]) if flags.turns else contextlib.nullcontext():
            step()
        with turn(*flags.turns) if flags.turns else contextlib.nullcontext():
            step()
            samples = [profiled(step) for _ in range(STEPS)]
    print(json.dumps({key: statistics.median(it[key] for it in samples) for key in samples[0]}), flush=True)


if __name__ == "__main__":
    main()
