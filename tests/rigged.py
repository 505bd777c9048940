"""A small task, and a plugin whose runs can be made to hang or die."""

import sys

import pytest

TASK = 'agreement:"1,4",steps=20,sets=20'
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")

PLUGIN = """
import os, pathlib, signal, time
from dataclasses import dataclass
from lmbench import neural

@dataclass(frozen=True)
class Options(neural.Options):
    mischief: str = "none"

def body(options):
    import torch
    if options.mischief == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    if options.mischief == "crash":
        import resource
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        os.kill(os.getpid(), signal.SIGSEGV)
    if options.mischief == "memory":
        torch.empty(2**50)
    if torch.initial_seed() == 1 and pathlib.Path(TRAP).exists():
        pathlib.Path(TRAP + ".pid").write_text(str(os.getpid()))
        pathlib.Path(TRAP).unlink()
        time.sleep(600)
    return torch.nn.Linear(options.width, options.width)

family = neural.Family("mine", "", body, Options)
"""


def command(plugin, *more, model="mine:8"):
    run = [
        "run",
        "-m",
        model,
        "-t",
        TASK,
        "--plugin",
        plugin,
        "--threads=1",
        "--device=cpu",
        "--seeds=4",
    ]
    return [sys.executable, "-m", "lmbench", *map(str, run), *map(str, more)]
