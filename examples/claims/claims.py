"""What textbooks say about language models, put to the test.

    python examples/claims/claims.py TRAIN.txt TEST.txt [PROBES.json]

Both texts are already tokenised. PROBES.json keeps the runs on the probes, and is resumed.
Each function yields claims, each with what was measured and whether it held.
"""

import math
import sys
import tempfile
from pathlib import Path
from statistics import fmean

import lmbench

SOLVED = 0.9
CLOSE = 0.05
NEURAL = ["nnlm", "rnn", "lstm", "gru"]


def listed(values, digits=2):
    return ", ".join(f"{name} {value:,.{digits}f}" for name, value in values.items())


def on_text(models, train, test):
    results = lmbench.run(
        models, f"perplexity:{test}", train=train, dev=test, split="whitespace", seeds=1, jobs=1
    )
    assert results.passed
    return {run.model: run for run in results.runs}


def smoothing(train, test):
    kinds = ["mle", "laplace", "good-turing", "interpolated", "kneser-ney"]
    results = lmbench.run(
        {k: f"ngram:3,smoothing={k}" for k in kinds},
        f"perplexity:{test}",
        train=train,
        split="whitespace",
    )
    found = {run.model: run.metrics["perplexity_known"] for run in results.runs}
    mle = found.pop("mle")
    yield (
        "Unsmoothed n-grams give zero probabilities",
        f"Trigram perplexity on known words: {mle}",
        mle == math.inf,
    )
    yield (
        "Kneser-Ney, Good-Turing and interpolation beat Laplace",
        listed(found, 0),
        max(found, key=found.get) == "laplace",
    )


def sparsity(train, test, folder):
    lines, rates = train.read_text("utf-8").split("\n"), {3: {}, 4: {}}
    for share in 64, 16, 4, 1:
        part = "\n".join(lines[: len(lines) // share + 1])
        (folder / "part.txt").write_text(part, "utf-8")
        [run] = on_text("uniform", folder / "part.txt", test).values()
        for order, by_size in rates.items():
            by_size[f"{len(part.split()):,} words:"] = run.parts[f"order {order}"].metrics[
                "unseen_rate"
            ]
    trigrams, fourgrams = ([*by_size.values()][-1] for by_size in rates.values())
    yield (
        "10 to 20% of test trigrams are unseen",
        f"After {listed(rates[3])}",
        0.1 <= trigrams <= 0.2,
    )
    yield "Over 30% of test 4-grams are unseen", f"After {listed(rates[4])}", fourgrams > 0.3


def size(train, folder):
    (short := folder / "short.txt").write_text("the")
    sizes = {
        k: run.parameters
        for k, run in on_text(
            {f"order {n}:": f"ngram:{n}" for n in range(1, 6)}, train, short
        ).items()
    }
    yield (
        "An n-gram model grows steeply with its order",
        f"Entries at {listed(sizes, 0)}",
        sizes["order 5:"] > 10 * sizes["order 1:"],
    )
    models = {f"{n} words:": f"lstm:context={n},steps=1" for n in (8, 512)}
    sizes = {label: run.parameters for label, run in on_text(models, train, short).items()}
    yield (
        "A recurrent model does not grow with its context",
        f"LSTM parameters at {listed(sizes, 0)}",
        len(set(sizes.values())) == 1,
    )


def parallelism(folder):
    (text := folder / "long.txt").write_text(("a b c " * 85 + "\n") * 64)
    (short := folder / "short.txt").write_text("a")
    slowdown = {}
    for family in "transformer", "lstm", "gru":
        shapes = {"warm-up": (8, 32), "wide": (8, 32), "long": (256, 1)}
        models = {
            k: f"{family}:64,dropout=0,steps=100,context={n},batch={rows}"
            for k, (n, rows) in shapes.items()
        }
        runs = on_text(models, text, short)
        slowdown[family] = runs["long"].seconds["build"] / runs["wide"].seconds["build"]
    measured = f"Time for one row of 256 words over that for 32 rows of 8: {listed(slowdown, 1)}"
    yield (
        "Transformers train in parallel over positions, and recurrent networks cannot",
        measured,
        slowdown["transformer"] < 1.5 < min(slowdown["lstm"], slowdown["gru"]),
    )


def probes(results):
    def mean(model, task, part="", metric="accuracy"):
        runs = [
            run for run in results.runs if (run.model, run.provenance.task_name) == (model, task)
        ]
        return fmean(run.parts[part].metrics[metric] for run in runs)

    def each(models, *where):
        return {model: mean(model, *where) for model in models}

    inside, outside = (each(["ngram:5", "nnlm"], "agreement", f"distance {d}") for d in (2, 6))
    yield (
        "N-grams and the NNLM are blind beyond their window",
        f"Agreement with a window of 4, at distance 2: {listed(inside)}; at 6: {listed(outside)}",
        set(outside.values()) == {0.5},
    )

    for claim, task in [
        ("Embeddings put cat nearer to dog than to table", "neighbours"),
        ("Embeddings generalise to unseen combinations", "combinations"),
        ("Embeddings give king - man + woman = queen", "analogy"),
    ]:
        found = each(NEURAL, task)
        yield claim, f"`{task}`: {listed(found)}", min(found.values()) >= SOLVED

    fall = {
        when: {
            model: mean(model, "gradient-flow", f"training {when}, lag 32", "log10_gradient")
            - mean(model, "gradient-flow", f"training {when}, lag 1", "log10_gradient")
            for model in NEURAL[1:]
        }
        for when in ("before", "after")
    }
    before = fall["before"]
    yield (
        "Gradients vanish or explode in a plain RNN",
        f"Powers of ten from lag 1 to lag 32, untrained: {listed(before, 1)}; "
        f"trained: {listed(fall['after'], 1)}",
        abs(before["rnn"]) > 3,
    )
    far = each(NEURAL[1:], "agreement", "distance 16")
    yield (
        "Gates help",
        f"The gradients above, and agreement at distance 16: {listed(far)}",
        all(
            abs(before[m]) < abs(before["rnn"]) and far[m] > far["rnn"] + CLOSE
            for m in ("lstm", "gru")
        ),
    )

    gaps = {
        task: mean("gru", task) - mean("lstm", task)
        for task in ("agreement", "anaphora", "nested-agreement", "copying")
    }
    yield (
        "A GRU does about as well as an LSTM",
        f"GRU minus LSTM, over each whole ladder: {listed(gaps)}",
        max(map(abs, gaps.values())) <= CLOSE,
    )

    for task, part, where in [
        ("agreement", "distance 128", "at distance 128"),
        ("anaphora", "distractors 32", "past 32 distractors (96 words)"),
    ]:
        found = each(["lstm", "gru"], task, part)
        yield (
            f"Gated RNNs degrade beyond a few tens of steps: {task}",
            f"Accuracy {where}: {listed(found)}",
            max(found.values()) < SOLVED,
        )

    short, long = (
        each(["seq2seq:none", "seq2seq:bilinear"], "copying", f"length {n}", "top_word")
        for n in (2, 16)
    )
    yield (
        "One fixed vector is a bottleneck, and attention removes it",
        f"Words copied right at length 2: {listed(short)}; at 16: {listed(long)}",
        long["seq2seq:none"] < SOLVED <= min(long["seq2seq:bilinear"], short["seq2seq:none"]),
    )


def main(train, test, kept=None):
    results = lmbench.run(
        suite=Path(__file__).with_name("probes.toml"), out=kept, resume=bool(kept)
    )
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        claims = [
            *smoothing(train, test),
            *sparsity(train, test, folder),
            *size(train, folder),
            *probes(results),
            *parallelism(folder),
        ]
    print("| Claim | Measurement | Held |\n|---|---|---|")
    for claim, measured, held in claims:
        print(f"| {claim} | {measured} | {'yes' if held else '**no**'} |")


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
