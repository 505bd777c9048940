"""The one procedure that sets each neural family's default learning rates.

    python -m benchmarks.rates [probes|text] [FAMILY ...]

Each family trains briefly at each rate of the grid, with one seed, and takes the rate with the
lowest development loss. Stored baselines depend on the rates of version 0.1, so one of those
moves only if another gains `CLEAR_GAIN` both in the short runs and at the full budget.
No test score is read.
"""

import sys
import tempfile
from pathlib import Path
from statistics import fmean

import lmbench
from benchmarks.common import show, wikitext

GRID = [0.001, 0.003, 0.01]
CLEAR_GAIN = 0.1
"""In nats a word."""
PROBES = ["copying", "nested-agreement"]
SHORT_STEPS = {"probes": 400, "text": 150}
RELEASED = {
    "probes": dict.fromkeys(["nnlm", "rnn", "transformer"], 0.003)
    | dict.fromkeys(["lstm", "gru", "seq2seq"], 0.006),
    "text": dict.fromkeys(["nnlm", "rnn", "transformer"], 0.001)
    | dict.fromkeys(["lstm", "gru"], 0.003),
}
NEW = ["linear-attention", "mamba2", "deltanet", "hybrid"]


def loss(folder, kind, family, rate, steps=None):
    """The best development loss of a run, or its mean over the probes."""
    model = f"{family}:lr={rate},steps={steps or 'auto'}"
    if kind == "probes":
        settings = {"tasks": [f"{probe}:sets=1" for probe in PROBES]}
    else:
        (folder / "unread.txt").write_text("the\n")
        settings = {"tasks": f"perplexity:{folder / 'unread.txt'}", "split": "whitespace"}
        settings["train"] = wikitext(folder, "valid")
    runs = lmbench.run(model, seeds=1, jobs=1, threads=1, device="cpu", **settings).runs
    found = fmean(min(value for _, value in run.curves[0]) for run in runs)
    print(kind, model, f"{found:.4f}", file=sys.stderr, flush=True)
    return found


def choose(folder, kind, family):
    released = RELEASED[kind].get(family)
    rates = sorted({*GRID, released} - {None})
    short = {rate: loss(folder, kind, family, rate, SHORT_STEPS[kind]) for rate in rates}
    best, full = min(short, key=short.get), {}
    if released is None:
        return short, full, best
    if short[released] - short[best] > CLEAR_GAIN:
        full = {rate: loss(folder, kind, family, rate) for rate in (released, best)}
    moves = full and full[released] - full[best] > CLEAR_GAIN
    return short, full, best if moves else released


def spell(losses):
    return ", ".join(f"{rate}: {value:.3f}" for rate, value in losses.items())


def main(folder, kinds=("probes", "text"), families=()):
    for kind in kinds:
        rows = []
        for family in families or [*RELEASED[kind], *NEW]:
            short, full, rate = choose(folder, kind, family)
            rows.append([family, spell(short), spell(full), f"lr={rate}"])
        header = ["family", f"{SHORT_STEPS[kind]} steps", "full budget", "default"]
        show(f"Development loss by learning rate, on {kind}", header, rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), sys.argv[1:2] or list(RELEASED), sys.argv[2:])
