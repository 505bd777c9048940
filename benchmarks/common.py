"""Measuring and printing."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from lmbench.render import Table, render

LMBENCH = [sys.executable, "-m", "lmbench"]


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    """The peak resident memory of the largest process."""


def data():
    if "LMBENCH_TEST_DATA" not in os.environ:
        sys.exit("set LMBENCH_TEST_DATA to the folder of public data (see docs/performance.md)")
    return Path(os.environ["LMBENCH_TEST_DATA"]).resolve()


def command(*words, stdin=os.devnull, stdout=os.devnull):
    with (
        Path(stdin).open() as source,
        Path(stdout).open("w") as sink,
        tempfile.TemporaryFile() as log,
    ):
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, words)), stdin=source, stdout=sink, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            sys.exit(f"{words} failed:\n{log.read().decode()}")
    return Cost(time.perf_counter() - start, usage.ru_maxrss / 1024)


def seconds(function, *arguments, **keywords):
    start = time.perf_counter()
    function(*arguments, **keywords)
    return time.perf_counter() - start


def corpus(path, words, seed=0):
    command(sys.executable, data() / "make_corpus.py", words, seed, stdout=path)
    return path


def show(title, header, rows):
    def text(cell):
        if isinstance(cell, float):
            return f"{cell:.2f}"
        return f"{cell:,}" if isinstance(cell, int) else cell

    table = Table(title, header, [list(map(text, row)) for row in rows])
    print(render([table], "markdown"), flush=True)
