"""What `recanon capture` has every Python run at its start, as `sitecustomize`, with the hook beside it."""

import importlib
import importlib.machinery
import importlib.util
import os
import sys


def _run_hidden_sitecustomize() -> None:
    here = os.path.dirname(__file__)
    spec = importlib.machinery.PathFinder.find_spec(
        "sitecustomize", [path for path in sys.path if path != here]
    )
    if spec and spec.loader:
        sys.modules["sitecustomize"] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


# PyTorch needs 3.10, and the program may start older Pythons for other jobs.
if sys.version_info >= (3, 10):  # noqa: UP036
    importlib.import_module("_recanon_hook").install()
_run_hidden_sitecustomize()
