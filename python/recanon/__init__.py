"""Captures the kernels of `torch.compile` into a corpus, reads one, and compiles functions natively."""

from recanon._binary import RecanonError
from recanon._capture import capture
from recanon._corpus import Corpus, Found, Match, Pattern, Point, load
from recanon._native.decorator import native

__all__ = ["Corpus", "Found", "Match", "Pattern", "Point", "RecanonError", "capture", "load", "native"]
