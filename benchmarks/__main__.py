"""`python -m benchmarks [NAME ...]` runs the named benchmarks, or all of them."""

import importlib
import sys
import tempfile
from pathlib import Path

for name in sys.argv[1:] or ["startup", "ngram", "pretrained", "training", "sizes", "gate"]:
    with tempfile.TemporaryDirectory() as folder:
        importlib.import_module(f"benchmarks.{name}").main(Path(folder))
