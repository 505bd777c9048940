"""Every family on every kind of task, at one size and at ten times that, by both interfaces."""

import json
import sys

from benchmarks.common import LMBENCH, command, corpus, show

FAMILIES = [
    *("uniform", "ngram", "nnlm", "rnn", "lstm", "gru", "seq2seq", "transformer"),
    *("linear-attention", "mamba2", "deltanet", "hybrid"),
]
API = """
import json, sys, time, lmbench
start = time.perf_counter()
assert lmbench.run(**json.loads(sys.argv[1])).passed
print(time.perf_counter() - start)
"""


def kinds(folder, scale):
    """The arguments of each kind of task, and the training steps that go with it."""
    train, test = (
        corpus(folder / "train.txt", 100_000 * scale),
        corpus(folder / "test.txt", 5000 * scale, 1),
    )
    sentences = [line.replace('"', "").split()[:10] for line in test.read_text().splitlines()]
    pairs = folder / "pairs.tsv"
    pairs.write_text(
        "good\tbad\n" + "".join(f"{' '.join(s)}\t{' '.join(s[::-1])}\n" for s in sentences)
    )
    yield "crossed sets", {"tasks": [f"agreement:sets={20 * scale},steps={200 * scale}"]}, None
    yield "top choice", {"tasks": [f"mqar:rows={200 * scale},steps={50 * scale}"]}, None
    yield (
        "perplexity and pairs",
        {"tasks": [f"perplexity:{test}", f"pairs:{pairs}"], "train": str(train)},
        10 * scale,
    )


def main(folder):
    unit, rows = command(sys.executable, "-c", "import torch").seconds, {}
    for scale in 1, 10:
        for kind, arguments, steps in kinds(folder, scale):
            for family in FAMILIES:
                if steps and family == "seq2seq":
                    continue
                model = (
                    f"{family}:steps={steps}" if steps and family not in FAMILIES[:2] else family
                )
                flags = [f"-t{task}" for task in arguments["tasks"]] + [
                    "--train",
                    arguments.get("train"),
                ] * bool(steps)
                cli = command(*LMBENCH, "run", "-m", model, "--seeds=1", *flags)
                call = json.dumps(arguments | {"models": model, "seeds": 1})
                command(sys.executable, "-c", API, call, stdout=folder / "seconds")
                api = float((folder / "seconds").read_text())
                rows.setdefault((kind, family), []).extend(
                    [cli.seconds / unit, api / unit, round(cli.megabytes)]
                )
    header = [
        "task",
        "family",
        *(f"{name}{x}" for x in ("", ", 10x") for name in ("CLI", "API", "MB")),
    ]
    show(
        f"Times in imports of torch ({unit:.2f} s)",
        header,
        [[*key, *row] for key, row in rows.items()],
    )
