"""Captures the kernels of `torch.compile` into a corpus, reads one, and compiles functions and models."""

from recanon._backend.entry import backend
from recanon._backend.record import Fallback, fallbacks
from recanon._binary import RecanonError
from recanon._capture import capture
from recanon._corpus import Corpus, Found, Match, Pattern, Point, load
from recanon._decorator.entry import native

__all__ = [
    "Corpus",
    "Fallback",
    "Found",
    "Match",
    "Pattern",
    "Point",
    "RecanonError",
    "backend",
    "capture",
    "fallbacks",
    "load",
    "native",
]
