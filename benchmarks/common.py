"""Measuring and printing."""

import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from lmbench.render import Table, render

LMBENCH = [sys.executable, "-m", "lmbench"]
TIMER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
print(time.perf_counter() - start, usage.ru_maxrss / 1024, file=open(sys.argv[1], "w"))
sys.exit(status != 0)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    """The peak resident memory of the largest process."""


class SkippedError(Exception):
    """A benchmark needs something that is not here."""


def has_data():
    return "LMBENCH_TEST_DATA" in os.environ


def data():
    if not has_data():
        raise SkippedError("LMBENCH_TEST_DATA does not name the folder of public data")
    return Path(os.environ["LMBENCH_TEST_DATA"]).resolve()


def require_programs(*names):
    if not all(map(shutil.which, names)):
        raise SkippedError(f"it needs {' and '.join(names)} on the PATH")


def require_packages(*names):
    if not all(map(importlib.util.find_spec, names)):
        raise SkippedError(f"it needs {' and '.join(names)} to be installed")


def wikitext(folder, part):
    """WikiText-2's `valid` or `test`, without blank lines or the word that KenLM reserves."""
    text = (data() / f"data/wikitext-2/{part}.txt").read_text("utf-8").replace("<unk>", "UNK")
    path = folder / f"wikitext-{part}.txt"
    path.write_text("".join(line for line in text.splitlines(True) if line.strip()), "utf-8")
    return path


def command(*words, stdin=os.devnull, stdout=os.devnull):
    """A child starts with the peak memory of its parent, so a small process stands in between."""
    with (
        Path(stdin).open() as source,
        Path(stdout).open("w") as sink,
        tempfile.TemporaryDirectory() as scratch,
    ):
        cost = Path(scratch, "cost")
        timed = [sys.executable, "-S", "-c", TIMER, cost, *words]
        done = subprocess.run(
            list(map(str, timed)), stdin=source, stdout=sink, stderr=subprocess.PIPE
        )
        if done.returncode:
            sys.exit(f"{words} failed:\n{done.stderr.decode()}")
        return Cost(*map(float, cost.read_text().split()))


def seconds(function, *arguments, **keywords):
    start = time.perf_counter()
    function(*arguments, **keywords)
    return time.perf_counter() - start


def show(title, header, rows):
    def text(cell):
        if isinstance(cell, float):
            return f"{cell:.2f}"
        return f"{cell:,}" if isinstance(cell, int) else cell

    table = Table(title, header, [list(map(text, row)) for row in rows])
    print(render([table], "markdown"), flush=True)
