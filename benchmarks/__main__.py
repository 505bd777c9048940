"""`python -m benchmarks [NAME ...]` runs the named benchmarks, or all of them."""

import compileall
import importlib
import sys
import tempfile
from pathlib import Path

from benchmarks.common import SkippedError

NAMES = [
    *("startup", "ngram", "arpa", "score", "pretrained", "scorers", "training", "text"),
    *("sharing", "mixers", "features", "families", "gate", "delta"),
]

for package in "lmbench", "plugins", "tasks":  # As pip does for an installed copy, and for peers.
    compileall.compile_dir(Path(__file__).parents[1] / package, quiet=1)

misses = []
for name in sys.argv[1:] or NAMES:
    with tempfile.TemporaryDirectory() as folder:
        try:
            misses += importlib.import_module(f"benchmarks.{name}").main(Path(folder)) or []
        except SkippedError as reason:
            print(f"{name}: skipped, as {reason}")
sys.exit("\n".join(misses) or None)
