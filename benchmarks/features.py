"""Every feature at a usual size and at ten times that, from the command line and from Python."""

import contextlib
import json
import sys

from benchmarks.common import LMBENCH, command, show
from benchmarks.inputs import write_inputs

MOST_GROWTH = 12
"""Ten times the input may take this many times as long."""
SAVED = "saved:model"
PYTHON = """
import json, pathlib, sys, time, lmbench
name, arguments, keywords = json.loads(sys.argv[1])
if name == "score":
    arguments[1] = pathlib.Path(arguments[1])
style = keywords.pop("format", None)
start = time.perf_counter()
result = getattr(lmbench, name)(*arguments, **keywords)
if style:
    lmbench.format_scores(result, style)
print(time.perf_counter() - start)
"""
FLAGS = {"run": ["--model", "--task"], "score": ["--model", None], "train": ["--model"]}
"""For the arguments that Python takes by position."""


def features(scale):
    """Each is a command, its arguments and its keywords."""
    trained = {"train": "train.txt"}
    return {
        "perplexity, with training": ("run", ["ngram:5", "perplexity:test.txt"], trained),
        "train and save": ("train", ["ngram:5"], trained | {"out": "other", "overwrite": True}),
        "pairs, CSV, with --items": ("run", [SAVED, "pairs:pairs.csv"], {"items": "items.csv"}),
        "pairs, JSONL": ("run", [SAVED, "pairs:pairs.jsonl"], {}),
        "pairs, XLSX": ("run", [SAVED, "pairs:pairs.xlsx"], {}),
        "choices": ("run", [SAVED, "choices:choices.csv"], {}),
        "syntaxgym": ("run", [SAVED, "syntaxgym:suite.json"], {}),
        "reading-times": ("run", [SAVED, "reading-times:words.csv,group=story"], trained),
        "analogy": ("run", ["nnlm:steps=0", "analogy:analogies.txt"], trained | {"seeds": 1}),
        "score, table": ("score", [SAVED, "test.txt"], {"format": "table"}),
        "score, CSV": ("score", [SAVED, "test.txt"], {"format": "csv"}),
        "score, JSON": ("score", [SAVED, "test.txt"], {"format": "json"}),
        "score --group": ("score", [SAVED, "words.csv"], {"group": "story", "out": "w.parquet"}),
        "score --also": ("score", [SAVED, "short.txt"], {"also": "entropy,rank", "format": "csv"}),
        "crossed probe": ("run", ["ngram", f"agreement:sets={100 * scale}"], {}),
        "labelled probe": ("run", ["ngram", f"reversal:rows={100 * scale}"], {}),
        "mqar": ("run", ["lstm:steps=0", f"mqar:rows={1000 * scale}"], {"seeds": 1}),
        "items": ("items", [f"recall:sets={100 * scale}"], {}),
        "causal checkpoint, pairs": ("run", ["hf:./causal", "pairs:pairs.csv"], {}),
        "causal checkpoint, text": ("run", ["hf:./causal", "perplexity:test.txt"], {}),
        "causal checkpoint, probe": ("run", ["hf:./causal", f"dyck:rows={50 * scale}"], {}),
        "masked checkpoint, pairs": ("run", ["hf:./masked", "pairs:few.csv"], {}),
        "check": ("check", ["ngram"], {"examples": 25 * scale}),
        "compare": ("compare", ["base.json", "new.json"], {}),
        "mistakes": ("mistakes", ["base.json"], {}),
        "report": ("report", ["base.json"], {"out": "report.html"}),
    }


def by_command_line(name, arguments, keywords):
    flags = FLAGS.get(name, [None] * len(arguments))
    words = [word for pair in zip(flags, arguments, strict=True) for word in pair if word]
    for key, value in keywords.items():
        words.append(f"--{key}" if value is True else f"--{key}={value}")
    return command(*LMBENCH, name, *words)


def by_python(folder, name, arguments, keywords):
    call = json.dumps([name, arguments, keywords])
    command(sys.executable, "-c", PYTHON, call, stdout=folder / "seconds")
    return float((folder / "seconds").read_text())


def main(folder):
    unit = min(command(sys.executable, "-c", "import torch").seconds for _ in range(3))
    rows = {}
    for scale in 1, 10:
        here = folder / str(scale)
        here.mkdir()
        write_inputs(here, scale)
        with contextlib.chdir(here):
            for feature, call in features(scale).items():
                cost, python = by_command_line(*call), by_python(here, *call)
                cells = [cost.seconds / unit, python / unit, round(cost.megabytes)]
                rows.setdefault(feature, []).append(cells)
    header = ["feature", "CLI", "Python", "MB", "CLI, 10x", "Python, 10x", "MB, 10x"]
    table = [[feature, *small, *large] for feature, (small, large) in rows.items()]
    show(f"Times in imports of torch ({unit:.2f} s)", header, table)
    growth = {feature: large[0] / small[0] for feature, (small, large) in rows.items()}
    return [
        f"{name} grows {times:.0f}-fold" for name, times in growth.items() if times > MOST_GROWTH
    ]
