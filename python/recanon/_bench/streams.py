"""Work that a function puts on other streams becomes part of its own."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator

import torch


@contextlib.contextmanager
def joined_streams() -> Iterator[None]:
    """Each stream that is switched to waits for the current one, which in the end waits for it."""
    home, switch, others = torch.cuda.current_stream(), torch.cuda.set_stream, []

    def set_stream(stream: torch.cuda.Stream) -> None:
        if stream is not None and stream != home and stream not in others:
            others.append(stream)
            stream.wait_stream(home)
        switch(stream)

    torch.cuda.set_stream = set_stream
    try:
        yield
    finally:
        torch.cuda.set_stream = switch
        switch(home)
        for stream in others:
            home.wait_stream(stream)


def waited_for(call: Callable[[], object]) -> object:
    """Calls it on the default stream, where a plain CUDA launch goes too, and waits for the whole GPU."""
    default = torch.cuda.default_stream()
    default.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(default):
        outputs = call()
    torch.cuda.synchronize()
    return outputs
