"""The command line. Each command is a thin call to the Python function of the same name."""

import atexit
import gc
import io
import logging
import os
import sys

from lmbench.cli import running, results, plugins  # noqa: F401  # isort: skip  (as in --help)
from lmbench.cli.app import app
from lmbench.errors import InputError, explain, log
from lmbench.render import printable

SPINS = "1000"
"""How long an idle OpenMP thread keeps its core. At the default of 300,000, two commands on the
same cores take many times as long as one. It is read when torch is imported."""


class _Plain(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        lines = super().format(record).split("\n")
        return f"{record.levelname.lower()}: " + "\n".join(map(printable, lines))


def main() -> None:
    """Exit with 0 for success, 1 for a failure or a regression, and 2 for wrong usage or input."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    handler = logging.StreamHandler()
    handler.setFormatter(_Plain())
    log.handlers = [handler]
    log.propagate = False
    log.setLevel(logging.INFO)
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", SPINS)
    gc.set_threshold(100_000)  # Imports and data are long-lived; scanning them often gains nothing.
    atexit.register(gc.freeze)  # Nor does a last scan on the way out.
    try:
        app(prog_name="lmbench")
    except Exception as error:
        log.error("%s", explain(error), exc_info=log.isEnabledFor(logging.DEBUG))
        sys.exit(2 if isinstance(error, InputError) else 1)
