"""The start of a benchmark's command line."""

from __future__ import annotations

import argparse
from pathlib import Path


def parser_for(description: str | None, *paths: str) -> argparse.ArgumentParser:
    """Its first arguments are `paths`, which become absolute."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    for name in paths:
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    return parser
