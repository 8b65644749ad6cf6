"""Answers the scheduler in lines of JSON: start, then compile, run and time for every point."""

from __future__ import annotations

import ctypes
import gc
import json
import os
import platform
import signal
import sys
import traceback
from typing import Any

from . import startup
from .method import Method

PR_SET_PDEATHSIG = 1
LONGEST_ERROR = 4000
CAUSES = {
    "out_of_memory": ["out of memory", "can't allocate memory", "bad_alloc", "memoryerror"],
    "illegal_address": [
        "illegal memory access",
        "illegal address",
        "misaligned address",
        "device-side assert",
    ],
}


class Worker:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings, self.on_gpu = settings, settings["device"] == "cuda"
        # The judge would otherwise import Inductor's operators while other workers wait for the GPU.
        is_judge_on_gpu = self.on_gpu and settings["verify"]
        startup.load(settings["backend"] == "inductor" or is_judge_on_gpu, self.on_gpu)
        import torch

        from . import backends, judging, point, timing

        if self.on_gpu and not torch.cuda.is_available():
            raise RuntimeError(f"PyTorch {torch.__version__} cannot use the GPU")
        torch.set_grad_enabled(False)
        if settings["backend"] == "inductor":
            backends.forget_earlier_tuning()
        self.options = backends.inductor_options(settings["inductor_config"])
        self.timer = timing.Timer(Method(**settings["timing"]), self.on_gpu, settings["l2"] == "cold")
        if self.on_gpu and settings["backend"] == "inductor":
            self.timer.time_inductors_trials()
        if is_judge_on_gpu:
            judging.warm_up(self.timer.device)
        self.point: point.Point | None = None

    def versions(self) -> dict[str, Any]:
        import torch

        try:
            import triton
        except ImportError:
            triton = None
        return {
            "python": platform.python_version(),
            "torch": str(torch.__version__),
            "pytorch_commit": torch.version.git_version,
            "triton": triton and triton.__version__,
            "cuda": torch.version.cuda if self.on_gpu else None,
            "threads": None if self.on_gpu else torch.get_num_threads(),
        }

    def answer(self, step: str, request: dict[str, Any]) -> dict[str, Any]:
        from .point import Point

        if step == "compile":
            self.point = Point(request, self.settings["backend"], self.timer)
            return self.point.compile(self.options, self.settings.get("specialize", False))
        assert self.point is not None
        if step == "run":
            return self.point.run(request, self.settings["verify"])
        if step == "judge":
            self.point.judge(request["trial"], request["seed"])
            reply = self.judgement()
        else:
            reply = self.point.time()
        if request["is_last"]:
            self.release()
        if step == "time":
            reply["copy_rounds"] = self.timer.copy_rounds(request["copy_bytes"])
        if request["is_last"]:
            self.timer.release()
        return reply

    def judgement(self) -> dict[str, Any]:
        """What the trials of the point have shown so far."""
        return self.point.judging.judgement() if self.point and self.point.judging else {}

    def release(self) -> None:
        point, self.point = self.point, None
        if point is not None:
            point.close()

    def recover(self) -> bool:
        """Whether this process can take another point."""
        try:
            self.release()
            gc.collect()
            self.timer.release()
        except Exception:
            return False
        return True


def failure(error: Exception) -> dict[str, Any]:
    message = str(error).strip()
    summary = f"{type(error).__name__}: {message}"
    found = (name for name, signs in CAUSES.items() if any(sign in summary.lower() for sign in signs))
    category = getattr(error, "category", None)
    return {
        "category": category or next(found, "error"),
        "reason": (message if category else summary).partition("\n")[0][:300],
        "error": traceback.format_exc()[-LONGEST_ERROR:],
    }


def main() -> None:
    # A worker that hangs would otherwise outlive a scheduler that is killed.
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    # Whatever a compiler or a kernel prints or reads must stay out of the conversation.
    requests, replies = os.fdopen(os.dup(0), encoding="utf-8"), os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    worker = None
    for line in requests:
        ((step, request),) = json.loads(line).items()
        reply: dict[str, Any]
        try:
            if worker is None:
                worker = Worker(request)
                reply = {"done": worker.versions()}
            else:
                reply = {"done": worker.answer(step, request)}
        except Exception as error:
            reply = {"failed": failure(error), "judgement": worker and worker.judgement()}
            if getattr(error, "spoils_worker", False):
                worker = None
        if "failed" in reply:
            reply["is_usable"] = worker is not None and worker.recover()
        sys.stdout.flush()
        print(json.dumps(reply), file=replies)
