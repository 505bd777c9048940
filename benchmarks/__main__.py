"""`python -m benchmarks [NAME ...]` runs the named benchmarks, or all of them."""

import importlib
import sys
import tempfile
from pathlib import Path

NAMES = [
    *("startup", "ngram", "arpa", "score", "pretrained", "scorers"),
    *("training", "sharing", "mixers", "sizes", "gate", "delta"),
]

misses = []
for name in sys.argv[1:] or NAMES:
    with tempfile.TemporaryDirectory() as folder:
        misses += importlib.import_module(f"benchmarks.{name}").main(Path(folder)) or []
sys.exit("\n".join(misses) or None)
