"""A sweep, against a plain PyTorch loop over the same network, batch size, rows and schedule.

The plain loop is timed alone. lmbench is timed whole, from drawing the rows to the last score.
"""

import sys
import time
from dataclasses import replace
from statistics import fmean

import torch
from torch import nn

import lmbench
from benchmarks.common import LMBENCH, command, show
from lmbench.neural import Family
from lmbench.neural.schedules import Budgeted
from lmbench_models import recurrent, transformer

GPU = torch.cuda.is_available()
RATES = [1e-3, 2e-3, 3e-3, 6e-3]
SEEDS = 4 if GPU else 2
TASK = "copying:steps=3000" if GPU else "copying"
TARGETS = {transformer.transformer: 3, recurrent.lstm: 2.5, recurrent.gru: 3, recurrent.rnn: 2.5}
GPU_TARGET = 5
LOOP_SECONDS = []


def plain_loop(model, training):
    network, options, rows = model.network.to(training.device), model.options, training.train
    ids = model.vocabulary.encode(rows.texts)
    inputs = [torch.tensor([0, *row[:-1]]) for row in ids.tolist()]
    trained = torch.tensor(ids.values).long()
    if rows.labels is not None:
        labels = torch.tensor(model.vocabulary.ids(rows.texts.lexicon)[rows.labels]).long()
        trained = labels.masked_fill(torch.tensor(rows.labels < 0), -1)
    labels = trained.split(ids.lengths.tolist())
    optimiser = torch.optim.AdamW(
        network.parameters(), betas=(0.9, 0.98), weight_decay=options.decay
    )
    start, order = time.perf_counter(), torch.randperm(len(inputs))
    for step in range(options.steps):
        chosen = order[torch.arange(step * options.batch, (step + 1) * options.batch) % len(order)]
        x, y = (
            nn.utils.rnn.pad_sequence([part[n] for n in chosen.tolist()], True, fill).to(
                training.device
            )
            for part, fill in [(inputs, 0), (labels, -1)]
        )
        logits = nn.functional.linear(network.body(network.embed(x)), network.output, network.bias)
        loss = nn.functional.cross_entropy(logits.flatten(0, 1), y.flatten(), ignore_index=-1)
        optimiser.param_groups[0]["lr"] = options.lr * Budgeted(options.steps, 1).factor(step + 1)
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
    loss.item()
    LOOP_SECONDS.append(time.perf_counter() - start)
    return model


class Plain(Family):
    def build(self, options, training):
        untrained = super().build(replace(options, steps=0), training)
        untrained.options = replace(untrained.options, steps=training.budget.steps)
        return plain_loop(untrained, training)


def accuracy(results):
    """The mean over all runs, within the trained range."""
    return fmean(
        part.metrics["accuracy"] for run in results.runs for part in run.slices if part.trained
    )


def compare(family, out):
    """Steps a second and accuracy, of the plain loop and then of lmbench."""
    LOOP_SECONDS.clear()
    plain = Plain(**vars(family) | {"name": "plain"})
    # One seed of each rate is enough to time the loop.
    theirs = lmbench.run(plain, TASK, sweep={"lr": RATES}, seeds=1, jobs=1)
    sweep = "--sweep", f"lr={','.join(map(str, RATES))}", "--seeds", SEEDS
    cost = command(*LMBENCH, "run", "--model", family.name, "--task", TASK, *sweep, "--out", out)
    ours = lmbench.Results.load(out)
    steps = ours.runs[0].steps
    speeds = steps / fmean(LOOP_SECONDS), steps * len(ours.runs) / cost.seconds
    return speeds, (accuracy(theirs), accuracy(ours))


def main(folder):
    rows, misses = [], []
    for family, on_cpu in TARGETS.items():
        (theirs, ours), accuracies = compare(family, folder / "r.json")
        rows.append([family.name, round(theirs), round(ours), ours / theirs, *accuracies])
        print(*rows[-1], file=sys.stderr)
        if ours / theirs < (target := GPU_TARGET if GPU else on_cpu):
            misses.append(f"{family.name} is under {target} times the plain loop")
    speeds = "plain steps/s", "lmbench steps/s", "ratio"
    device = torch.cuda.get_device_name() if GPU else "CPU"
    title = f"A sweep of {len(RATES) * SEEDS} runs on {TASK}, {device}"
    show(title, ["family", *speeds, "plain accuracy", "lmbench accuracy"], rows)
    return misses
