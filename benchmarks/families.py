"""Each family's training on a probe and on text, for some steps and for ten times as many."""

import lmbench
from benchmarks.common import show
from benchmarks.corpus import corpus

FAMILIES = [
    *("lstm", "nnlm", "rnn", "gru", "seq2seq", "transformer"),
    *("linear-attention", "mamba2", "deltanet", "hybrid"),
]
PROBE_STEPS, TEXT_STEPS = 50, 6


def training_seconds(family, steps, task, **settings):
    [run] = lmbench.run(f"{family}:steps={steps}", task, seeds=1, jobs=1, **settings).runs
    return run.seconds.get("build")


def main(folder):
    train, test = corpus(folder / "train.txt", 100_000), corpus(folder / "test.txt", 100, seed=1)
    training_seconds("lstm", 1, "parity")  # The first run also imports torch.
    times = {}
    for family in FAMILIES:
        times[family] = [
            training_seconds(family, scale * PROBE_STEPS, "reversal:rows=1", threads=1)
            for scale in (1, 10)
        ] + [
            training_seconds(family, scale * TEXT_STEPS, f"perplexity:{test}", train=train)
            for scale in (1, 10)
        ]
    rows = [
        [family, *(own and own / peer for own, peer in zip(row, times["lstm"], strict=True))]
        for family, row in times.items()
    ]
    header = ["family", "probe", "probe, 10x", "text", "text, 10x"]
    show("Training time, in that of lstm", header, [*rows, ["lstm, seconds", *times["lstm"]]])
