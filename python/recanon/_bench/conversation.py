"""The lines between a worker and the scheduler."""

from __future__ import annotations

import json
import os
import sys
from typing import Any


class Conversation:
    def __init__(self) -> None:
        # Whatever a compiler or a kernel prints or reads must stay out of it.
        self.requests = os.fdopen(os.dup(0), encoding="utf-8")
        self.replies = os.fdopen(os.dup(1), "w", buffering=1)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)

    def hear(self) -> Any:
        """None once the scheduler has gone."""
        return json.loads(self.requests.readline() or "null")

    def say(self, message: dict[str, Any]) -> None:
        sys.stdout.flush()
        sys.stderr.flush()
        print(json.dumps(message), file=self.replies)
