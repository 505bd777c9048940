"""What recent papers say about sequence mixers, put to the test.

    python examples/claims/mixers.py FOLDER

FOLDER keeps a result file for each suite. One that is there and complete is not run again.
Each function yields claims, each with what was measured and whether it held.
"""

import sys
from pathlib import Path
from statistics import fmean

import lmbench

HERE = Path(__file__).parent
SUITES = [HERE.parent / "map.toml", HERE.parent / "state-size.toml"]
SUITES += [HERE / "hybrid.toml", HERE / "recall.toml"]
SOLVED, CLOSE = 0.9, 0.05
RECURRENT = ["linear-attention", "mamba2", "deltanet"]
NEGATIVE = "deltanet, negative"


def chosen_runs(suite, folder):
    out = folder / f"{suite.stem}.json"
    results = lmbench.Results.load(out) if out.exists() else None
    if results is None or any(run.status == "pending" for run in results.runs):
        results = lmbench.run(suite=suite, out=out, resume=True)
    return [run for run in results.runs if run.chosen]


def listed(values):
    return ", ".join(f"{name} {value:.2f}" for name, value in values.items())


def accuracy(runs, model, task, wanted=lambda part: part.trained and not part.seen):
    """The mean over seeds and over the wanted levels."""
    own = [run for run in runs if (run.model, run.provenance.task_name) == (model, task)]
    return fmean(part.metrics["accuracy"] for run in own for part in run.slices if wanted(part))


def long_parity(runs, models):
    """At twice the trained length."""
    return {m: accuracy(runs, m, "parity", lambda part: part.level == 32) for m in models}


def at_width(runs, width, models):
    narrow = [run for run in runs if run.vary["width"] == width]
    return {model: accuracy(narrow, model, "mqar") for model in models}


def state_tracking(the_map):
    found = long_parity(the_map, ["lstm", "transformer"])
    yield (
        "An LSTM carries parity past its training length, and a Transformer does not",
        f"Trained to 16 bits, at 32: {listed(found)}",
        found["lstm"] >= SOLVED > found["transformer"],
    )
    found = long_parity(the_map, [*RECURRENT, NEGATIVE])
    yield (
        "Linear recurrences need negative eigenvalues for parity",
        f"At 32 bits: {listed(found)}",
        found[NEGATIVE] >= SOLVED > max(found[model] for model in RECURRENT),
    )


def memory(the_map, sizes):
    found = {m: accuracy(the_map, m, "overwrite") for m in ("deltanet", "linear-attention")}
    yield (
        "The delta rule beats plain linear attention on `overwrite`",
        f"In the trained range: {listed(found)}",
        found["deltanet"] > found["linear-attention"] + CLOSE,
    )
    narrow, wide = (
        at_width(sizes, width, [*RECURRENT, "transformer:conv=4"]) for width in (16, 64)
    )
    yield (
        "Recall in a recurrent model is bounded by its state",
        f"`mqar` at width 16: {listed(narrow)}; at 64: {listed(wide)}",
        narrow["transformer:conv=4"] >= SOLVED
        and all(narrow[m] < SOLVED and wide[m] > narrow[m] + CLOSE for m in RECURRENT),
    )


def both_strengths(the_map, sizes, hybrid):
    parity = long_parity(the_map, ["hybrid", "transformer"])
    recall = {"hybrid": accuracy(hybrid, "hybrid", "mqar")} | at_width(sizes, 16, ["deltanet"])
    yield (
        "A hybrid has both strengths",
        f"Parity at 32 bits: {listed(parity)}. `mqar` at width 16: {listed(recall)}",
        parity["hybrid"] >= SOLVED > parity["transformer"]
        and recall["hybrid"] >= SOLVED > recall["deltanet"],
    )


def convolution(recall):
    def halfway(model):
        curves = [run.curves[0] for run in recall if run.model == model]
        return fmean(curve[len(curve) // 2 - 1][1] for curve in curves)

    found = {model: halfway(model) for model in ("transformer", "transformer:conv=4")}
    yield (
        "A short convolution speeds the learning of recall",
        f"Development loss on `recall` after half the steps, in nats: {listed(found)}",
        found["transformer:conv=4"] < found["transformer"] / 2,
    )


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    the_map, sizes, hybrid, recall = (chosen_runs(suite, folder) for suite in SUITES)
    claims = [
        *state_tracking(the_map),
        *memory(the_map, sizes),
        *both_strengths(the_map, sizes, hybrid),
        *convolution(recall),
    ]
    print("| Claim | Measurement | Held |\n|---|---|---|")
    for claim, measured, held in claims:
        print(f"| {claim} | {measured} | {'yes' if held else '**no**'} |")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
