"""Answers the scheduler in lines of JSON: start, then the steps of every point."""

from __future__ import annotations

import contextlib
import ctypes
import gc
import platform
import signal
import traceback
from typing import Any

from . import startup
from .conversation import Conversation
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
    def __init__(self, settings: dict[str, Any], conversation: Conversation) -> None:
        self.settings, self.on_gpu = settings, settings["device"] == "cuda"
        # The judge would otherwise import Inductor's operators while other workers wait for the GPU.
        is_judge_on_gpu = self.on_gpu and settings["verify"]
        startup.load(settings["backend"] == "inductor" or is_judge_on_gpu, self.on_gpu)
        import torch

        from . import backends, judging, point, timing, tuning

        if self.on_gpu and not torch.cuda.is_available():
            raise RuntimeError(f"PyTorch {torch.__version__} cannot use the GPU")
        torch.set_grad_enabled(False)
        self.side, self.facts = None, {}
        if settings["side"]:
            from .._code.side import Side

            self.side = Side(settings["side"])
        self.options = backends.inductor_options(settings["inductor_config"])
        if self.side:
            self.facts = self.side.survey(self.options, self.on_gpu)
        self.timer = timing.Timer(Method(**settings["timing"]), self.on_gpu, settings["l2"] == "cold")
        self.trials = tuning.Trials(self.timer, conversation)
        if settings["backend"] == "inductor":
            backends.forget_earlier_tuning()
            self.trials.take_over()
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

    def answer(self, step: str, request: dict[str, Any]) -> Any:
        from . import backends, judging, outside, rivalry
        from .graph import WholeGraph
        from .point import Point

        if step == "facts":
            return self.facts
        if step == "warm_judge":
            return judging.warm_up(self.timer.device)
        if step == "code":
            assert self.side is not None
            with outside.as_in_program(request["whole"]) if "whole" in request else contextlib.nullcontext():
                job = backends.with_saved_strides(request, self.options) if "whole" in request else request
                return self.side.code(lambda: backends.compiled_by_inductor(job, self.options))
        if step == "compile":
            self.trials.times.clear()
            self.release()
            kind: type[Point] = WholeGraph if "whole" in request else Point
            if request.keys() & {"is_explained", "rung"}:
                from .anatomy import ExplainedPoint, Rung

                kind = Rung if "rung" in request else ExplainedPoint
            self.point = kind(request, self.settings["backend"], self.timer)
            return self.point.compile(self.options, self.settings.get("specialize", False))
        if step == "end":
            self.release()
            return self.end(request["copy_bytes"], is_last=True)
        point = self.point
        assert point is not None
        match step:
            case "borrow":
                return point.borrow(request)
            case "tune" | "run":
                self.trials.times |= request["trials"]
                reply = point.tune() if step == "tune" else point.run(request, request["is_judged"])
                return {**reply, "trials": self.trials.times}
            case "peak":
                return rivalry.peak_bytes(point)
            case "bits":
                return rivalry.bits(point, request["trial"], request["seed"])
            case "fault":
                return rivalry.fault(point, request["trial"], request["seed"])
            case "round":
                return point.round()
            case "judge":
                point.judge(request["trial"], request["seed"])
                reply = self.judgement()
            case _:
                reply = point.time()
        if request["is_last"]:
            self.release()
        return reply | self.end(request.get("copy_bytes"), request["is_last"])

    def end(self, copy_bytes: int | None, is_last: bool) -> dict[str, Any]:
        copy_rounds = self.timer.copy_rounds(copy_bytes)
        if is_last:
            self.timer.release()
        return {"copy_rounds": copy_rounds}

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
    conversation = Conversation()
    worker = None
    while message := conversation.hear():
        ((step, request),) = message.items()
        reply: dict[str, Any]
        try:
            if worker is None:
                worker = Worker(request, conversation)
                reply = {"done": worker.versions()}
            else:
                reply = {"done": worker.answer(step, request)}
        except Exception as error:
            reply = {"failed": failure(error), "judgement": worker and worker.judgement()}
            if getattr(error, "spoils_worker", False):
                worker = None
        if "failed" in reply:
            reply["is_usable"] = worker is not None and worker.recover()
        conversation.say(reply)
