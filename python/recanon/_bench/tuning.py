"""The trials in which Inductor times kernels to choose among them."""

from __future__ import annotations

import contextlib
import hashlib
from collections.abc import Callable, Iterator
from typing import Any

from .conversation import Conversation
from .timing import Run, Timer


class Trials:
    def __init__(self, timer: Timer, conversation: Conversation) -> None:
        self.timer, self.conversation, self.is_held = timer, conversation, False
        # By kernel and configuration. Given the other side's, a kernel that both have is launched alike.
        self.times: dict[str, float] = {}

    @contextlib.contextmanager
    def device(self) -> Iterator[None]:
        """No other worker times anything for as long as this lasts."""
        if self.is_held:
            yield
            return
        self.timer.wait()
        self.conversation.say({"hold": True})
        self.is_held = True
        try:
            if self.conversation.hear()["was_idle"]:
                self.timer.wake()
            yield
            self.timer.wait()
        finally:
            self.is_held = False
            self.conversation.say({"hold": False})

    def take_over(self) -> None:
        from torch._inductor.runtime.benchmarking import benchmarker
        from torch._inductor.runtime.triton_heuristics import CachingAutotuner

        on_gpu = benchmarker.benchmark_gpu
        bench: Callable[..., float] = CachingAutotuner.bench

        def milliseconds(run: Run, **options: Any) -> Any:
            # A first call may compile.
            run()
            with self.device():
                # Inductor's timer can pick a launch shape that is 50% slower, and another in the next sweep.
                is_ours = "return_mode" not in options and "quantiles" not in options
                return self.timer.trial_ms(run) if is_ours else on_gpu(run, **options)

        def bench_once(kernel: Any, launcher: Any, *arguments: Any, **options: Any) -> float:
            key = _key(kernel, launcher.config, arguments)
            if key not in self.times:
                if (time := bench(kernel, launcher, *arguments, **options)) == float("inf"):
                    return time
                self.times[key] = time
            return self.times[key]

        vars(benchmarker).update(
            benchmark_gpu=milliseconds, benchmark_cpu=self.device()(benchmarker.benchmark_cpu)
        )
        setattr(CachingAutotuner, "bench", bench_once)  # noqa: B010
        # A trial's time includes cloning what the kernel changes, or else uploading it from the host if a
        # clone would raise the peak of memory. One kernel's trials could differ in that, so all clone.
        setattr(CachingAutotuner, "copy_args_to_cpu_if_needed", lambda *_, **__: {})  # noqa: B010


def _key(kernel: Any, config: Any, arguments: tuple[Any, ...]) -> str:
    source = kernel.fn.src.partition("(")[2]
    sizes = [it for it in arguments if isinstance(it, int)]
    return hashlib.sha256(f"{source}{kernel.triton_meta}{config}{sizes}".encode()).hexdigest()[:16]
