"""Asks one long-lived `recanon native-plan` for programs."""

from __future__ import annotations

import atexit
import contextlib
import functools
import json
import os
import subprocess
import sys
import tempfile
import threading
from typing import Any

from .._binary import RecanonError, binary


class Refused(RecanonError):
    """The native compiler does not take this graph. The message names the operator or the cause."""


class _Child:
    def __init__(self) -> None:
        # A pipe that nobody reads would fill up.
        self.errors = tempfile.TemporaryFile()  # noqa: SIM115
        pipe = subprocess.PIPE
        # NVRTC comes with this interpreter's PyTorch.
        environment = {"RECANON_PYTHON": sys.executable, **os.environ}
        self.process = subprocess.Popen(
            [binary(), "native-plan"],
            stdin=pipe,
            stdout=pipe,
            stderr=self.errors,
            encoding="utf-8",
            env=environment,
        )

    def ask(self, line: str) -> str:
        assert self.process.stdin and self.process.stdout
        with contextlib.suppress(BrokenPipeError):
            print(line, file=self.process.stdin, flush=True)
        reply: str = self.process.stdout.readline()
        if not reply.endswith("\n"):
            status = self.process.wait()
            self.errors.seek(0)
            said = self.errors.read().decode(errors="replace").strip()
            raise RecanonError(f"the native compiler ended with status {status}: {said[-2000:]}")
        return reply

    def close(self) -> None:
        for file in (self.process.stdin, self.process.stdout, self.errors):
            assert file
            with contextlib.suppress(BrokenPipeError):
                file.close()


_lock = threading.Lock()
_child: _Child | None = None


def plan(request: dict[str, Any]) -> list[dict[str, Any]]:
    """The programs that answer `request`."""
    reply = _ask(request)
    if "refused" in reply:
        raise Refused(reply["refused"])
    if "error" in reply:
        raise RecanonError(reply["error"])
    return list(reply["programs"])


def prepare(requests: list[dict[str, Any]]) -> None:
    """Puts their kernels into the cache, on all cores. One that fails does so again when it is planned."""
    if len(requests) > 1:
        _ask(requests)


@functools.cache
def operators() -> frozenset[str]:
    """Those that are worth fusing. The compiler can still refuse a call of one."""
    return frozenset(_ask("operators"))


def _ask(request: Any) -> Any:
    global _child
    line = json.dumps(request)
    with _lock:
        if _child is None or _child.process.poll() is not None:
            _stop()
            _child = _Child()
        try:
            return json.loads(_child.ask(line))
        except BaseException:
            # A late reply would be taken for the next request's.
            _stop()
            raise


@atexit.register
def _stop() -> None:
    global _child
    child, _child = _child, None
    if child is not None:
        child.process.kill()
        child.process.wait()
        child.close()


def _leave_to_the_parent() -> None:
    global _child
    child, _child = _child, None
    if child is not None:
        # This finds that it is no child of ours, so that dropping it does not warn.
        child.process.poll()
        child.close()
    _lock.release()


os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_leave_to_the_parent)
