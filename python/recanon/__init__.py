"""Captures the kernels of `torch.compile` into a corpus, and reads one."""

from recanon._binary import RecanonError
from recanon._capture import capture
from recanon._corpus import Corpus, Found, Match, Pattern, Point, load

__all__ = ["Corpus", "Found", "Match", "Pattern", "Point", "RecanonError", "capture", "load"]
