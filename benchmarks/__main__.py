"""`python -m benchmarks [NAME ...]` runs the named benchmarks, or all of them."""

import importlib
import sys
import tempfile
from pathlib import Path

misses = []
for name in sys.argv[1:] or ["startup", "ngram", "pretrained", "training", "sizes", "gate"]:
    with tempfile.TemporaryDirectory() as folder:
        misses += importlib.import_module(f"benchmarks.{name}").main(Path(folder)) or []
sys.exit("\n".join(misses) or None)
