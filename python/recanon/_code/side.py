"""One side of `ab`, in a worker that has just started."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from torch._inductor import config, cpu_vec_isa
from torch._inductor.runtime.cache_dir_utils import cache_dir, default_cache_dir

from . import facts
from .files import Files
from .setup import Setup
from .written import written


class Side:
    def __init__(self, request: dict[str, Any]) -> None:
        self.request = request
        self.files = Files([cache_dir(), default_cache_dir(), request["cache"]])
        facts.load()
        self.setup = Setup(request["setup"])

    def survey(self, options: dict[str, Any], on_gpu: bool) -> dict[str, Any]:
        with config.patch(options):
            found = facts.survey(self.setup, self.request["variables"], self.request["compares_builds"])
            if not on_gpu:
                # Takes many seconds without the usual cache.
                cpu_vec_isa.pick_vec_isa()
        # The keys of these caches do not cover a change to a compiler, and both sides are to compile cold.
        cache = self.request["cache"]
        os.environ.update(TORCHINDUCTOR_CACHE_DIR=cache, TRITON_CACHE_DIR=os.path.join(cache, "triton"))
        return found

    def code(self, compile_point: Callable[[], Any]) -> dict[str, Any]:
        return {**written(compile_point), "files": self.files.news()}
