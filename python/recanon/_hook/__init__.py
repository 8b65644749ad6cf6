"""Saves each graph that Inductor compiles, just before its post-grad passes.

`recanon capture` puts a copy of this folder on the path of any Python, so it imports nothing else of recanon.
It must not import PyTorch before the program does, and nothing that goes wrong here may reach the program.
"""

from . import compiler, folder, patching


def install() -> None:
    """Hooks this process. Graphs are saved for as long as the environment names a folder for them."""
    patching.install(compiler.PATCHES)
    folder.leave_mark("python")
