"""An operator that goes wrong in the way that its argument names, for captures to import."""

import ctypes
import os
import signal
import time
from types import SimpleNamespace

import torch

HANG_SECONDS = 60


# Unlike `custom_op`, this does not import Dynamo, which takes seconds.
torch.library.define("planted::fault", "(Tensor x, str kind) -> Tensor")
library = torch.library.Library("planted", "IMPL")


def fault(x, kind):
    if kind == "illegal_address" and x.is_cuda:
        beyond = {"shape": (1 << 40,), "typestr": "<f4", "data": (x.data_ptr(), False), "version": 2}
        wild = torch.as_tensor(SimpleNamespace(__cuda_array_interface__=beyond), device="cuda")
        wild[-1024:].zero_()
    elif kind == "illegal_address":
        ctypes.string_at(8)
    elif kind == "timeout" and x.is_cuda:
        torch.cuda._sleep(HANG_SECONDS * 10**9)
    elif kind == "timeout":
        time.sleep(HANG_SECONDS)
    elif kind == "out_of_memory":
        x.new_empty(1 << 46)
    elif kind == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    elif kind == "synchronize":
        torch.cuda.synchronize()
    elif kind == "error":
        print("what a kernel prints is no reply")
        raise ValueError("planted")
    elif kind == "once" and not os.path.exists(marker := os.environ["PLANTED_MARKER"]):
        open(marker, "w").close()
        os.kill(os.getppid(), getattr(signal, os.environ["PLANTED_SIGNAL"]))
        time.sleep(HANG_SECONDS)
    return x + 1


library.impl("fault", fault, "CompositeExplicitAutograd")
library.impl("fault", lambda x, kind: torch.empty_like(x), "Meta")
