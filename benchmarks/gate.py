"""The regression gate on real runs: false alarms, planted faults, and less or more text."""

import json
import random

import numpy as np
import torch

import lmbench
from benchmarks.common import data, seconds, show
from lmbench import InputError, Results
from lmbench.neural import Family
from lmbench_models import transformer
from lmbench_models.recurrent.networks import LSTM
from lmbench_models.transformer.network import Transformer

COPYING = 'copying:"2,4,6,8",trained=8,steps=200,sets=25'
ARRANGEMENTS = [(3, 1), (3, 3), (20, 3)]
COMPARISONS, SEEDS, FAULTY_SEEDS = 200, 60, 10
MOST_ALARMS = 0.025


class CutLSTM(LSTM):
    """The same forward pass, but no gradient goes back through the state."""

    def forward(self, x):
        state, outputs = None, []
        for word in x.split(1, dim=1):
            output, state = self.layers(word, state)
            state = tuple(part.detach() for part in state)
            outputs.append(output)
        return torch.cat(outputs, 1)


class InattentiveTransformer(Transformer):
    def __init__(self, options):
        super().__init__(options)
        for block in self.blocks:
            block.mixer.register_forward_hook(lambda module, inputs, output: 0 * output)


FAULTY = [
    Family("cut", "", CutLSTM, recurrent=True),
    Family(**vars(transformer.transformer) | {"name": "deaf", "body": InattentiveTransformer}),
]


def pools(sound, faulty, tasks, **settings):
    """For each task, many runs of a model and some of its faulty twin, with other seeds."""
    good = lmbench.run({"m": sound}, tasks, seeds=SEEDS, **settings)
    bad = lmbench.run(
        {"m": faulty}, tasks, seed=SEEDS, seeds=FAULTY_SEEDS, plugins=FAULTY, **settings
    )
    for run in good.runs + bad.runs:
        for part in run.parts.values():
            part.places = ""  # Or each alarm would read the task's files, to show examples.
    for task in tasks:
        yield task, *([run for run in each.runs if run.task == task] for each in (good, bad))


def status(base, new):
    """What `lmbench compare` would exit with."""
    try:
        return 0 if lmbench.compare(Results(runs=base), Results(runs=new)).passed else 1
    except InputError:
        return 2


def false_alarms(runs, stored, fresh):
    rng = random.Random(0)
    draws = (rng.sample(runs, stored + fresh) for _ in range(COMPARISONS))
    return np.mean([status(drawn[:stored], drawn[stored:]) != 0 for drawn in draws])


def caught(runs, faulty, stored, fresh):
    rng = random.Random(0)
    found = np.array(
        [status(rng.sample(runs, stored), rng.sample(faulty, fresh)) for _ in range(COMPARISONS)]
    )
    unjudged = f" + {np.mean(found == 2):.1%} not judged" if 2 in found else ""
    return f"{np.mean(found == 1):.1%}{unjudged}"


def wikitext(name):
    lines = (data() / "data/wikitext-2" / name).read_text("utf-8").splitlines()
    return [line for line in lines if line.strip()]


def settings_on_probes_and_text(folder):
    """Each with its name, its fault, and the runs without and with that fault."""
    for model, faulty, fault in [
        ("lstm:32", "cut:32", "back-propagation cut"),
        ("transformer:32", "deaf:32", "attention off"),
    ]:
        for _, *runs in pools(model, faulty, [COPYING]):
            yield f"{model} on copying", fault, *runs
    tasks = {
        "BLiMP": f"blimp:{data()}/data/blimp,limit=10",
        "SyntaxGym": f"syntaxgym:{data()}/data/syntaxgym",
    }
    (text := folder / "wiki.txt").write_text(
        "\n".join(wikitext("valid.txt")).replace("<unk>", "UNK")
    )
    small = "lstm:32,steps=300,lr="
    for task, *runs in pools(f"{small}0.01", f"{small}0", tasks, train=text):
        yield f"WikiText LSTM on {task}", "no learning", *runs
    files = sorted((data() / "data/blimp").glob("*.jsonl"))
    rows = (json.loads(line) for file in files for line in file.read_text().splitlines()[500:])
    text.write_text("\n".join(row["sentence_good"] for row in rows))
    small = "lstm:32,lr=0.02,dropout=0,steps="
    for task, *runs in pools(f"{small}600", f"{small}60", {"BLiMP": tasks["BLiMP"]}, train=text):
        yield f"In-domain LSTM on {task}", "a tenth of the steps", *runs


def alarms_and_faults(folder):
    rows, misses = [], []
    for name, fault, runs, faulty in settings_on_probes_and_text(folder):
        accuracies = [np.mean([run.metrics["accuracy"] for run in each]) for each in (runs, faulty)]
        for stored, fresh in ARRANGEMENTS:
            alarms = false_alarms(runs, stored, fresh)
            change = "{}: {:.2f} to {:.2f}".format(fault, *accuracies)
            found = caught(runs, faulty, stored, fresh)
            rows.append([name, f"{stored} and {fresh}", f"{alarms:.1%}", change, found])
            if alarms > MOST_ALARMS:
                misses.append(f"{name}: {alarms:.1%} false alarms with {stored} and {fresh} seeds")
    orders = [lmbench.run({"m": f"ngram:{order}"}, "agreement").runs for order in (4, 2)]
    rows.append(
        ["ngram:4 on agreement", "1 and 1", "", "order halved", f"{status(*orders) == 1:.1%}"]
    )
    show("The gate", ["runs", "seeds", "false alarms", "fault, and accuracy", "caught"], rows)
    return misses


def less_and_more_text(folder):
    lines, train = wikitext("valid.txt"), folder / "train.txt"
    (test := folder / "test.txt").write_text("\n".join(wikitext("test.txt")[:1000]), "utf-8")
    rows, misses = [], []
    for model in "ngram:3", "lstm:64":

        def runs(share, seed, model=model):
            train.write_text("\n".join(lines[: int(0.6 * share * len(lines))]), "utf-8")
            return lmbench.run(model, f"perplexity:{test}", train=train, seed=seed).runs

        base = runs(1, 0)
        for share in 0.5, 0.7, 0.9, 1.63:
            new = runs(share, 100)
            [finding] = lmbench.compare(Results(runs=base), Results(runs=new)).findings
            own = (np.mean([run.metrics["perplexity"] for run in side]) for side in (base, new))
            drops = [f"{drop.metric} {drop.base:.3f} to {drop.new:.3f}" for drop in finding.drops]
            rows.append(
                [
                    model,
                    f"{share - 1:+.0%}",
                    "{:.0f} to {:.0f}".format(*own),
                    "; ".join(drops) or "passes",
                ]
            )
            if finding.regressed != (share < 1):
                misses.append(f"{model}: the wrong verdict with {share - 1:+.0%} text")
    show("Less and more training text", ["model", "text", "perplexity", "verdict"], rows)
    return misses


def many_slices(folder):
    rows = []
    for slices in 200, 2000:
        rng = random.Random(0)
        lines = (f"w{rng.randrange(50)},w{rng.randrange(50)},s{n // 5}" for n in range(5 * slices))
        (pairs := folder / "pairs.csv").write_text("good,bad,paradigm\n" + "\n".join(lines))
        (train := folder / "words.txt").write_text("\n".join(f"w{n}" for n in range(50)))
        runs = lmbench.run("lstm:8,steps=5", f"pairs:{pairs}", train=train, seeds=6).runs
        status(runs[:3], runs[3:])
        rows.append([slices, seconds(status, runs[:3], runs[3:])])
    show("Three seeds against three", ["slices", "s"], rows)


def main(folder):
    many_slices(folder)
    return alarms_and_faults(folder) + less_and_more_text(folder)
