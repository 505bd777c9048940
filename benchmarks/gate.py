"""The regression gate on real runs, by the recipe in docs/ci.md: 20 stored seeds and 3 new ones."""

import torch

import lmbench
from benchmarks.common import show
from lmbench import Results
from lmbench.neural import Family
from lmbench_models import transformer
from lmbench_models.recurrent.networks import LSTM
from lmbench_models.transformer.network import Transformer

TASK = 'copying:"2,4,6,8",trained=8,steps=200,sets=25'
SMALL = "lstm:32"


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
            block.attention.register_forward_hook(lambda module, inputs, output: 0 * output)


def runs(model, seed, seeds, plugins=(), task=TASK):
    return lmbench.run({"mine": model}, task, seed=seed, seeds=seeds, plugins=plugins).runs


def files(found, size=3):
    """The runs as result files of so many seeds."""
    return [Results(runs=found[n : n + size]) for n in range(0, len(found) - size + 1, size)]


def main(folder):
    stored, fresh = runs(SMALL, 0, 200), runs(SMALL, 1000, 300)
    bases, news = files(stored, 20), files(fresh)
    means = [sum(run.slices[n].metrics["accuracy"] for run in fresh) / 300 for n in range(4)]
    print("mean accuracy by length:", *(f"{mean:.2f}" for mean in means))

    def alarms(bases, news):
        failed = [
            not lmbench.compare(bases[n % len(bases)], new).passed for n, new in enumerate(news)
        ]
        return f"{sum(failed)} of {len(failed)}"

    cut = Family("cut", "", CutLSTM, recurrent=True)
    deaf = Family(
        **vars(transformer.transformer) | {"name": "deaf", "body": InattentiveTransformer}
    )
    attentive, inattentive = runs("transformer:32", 0, 20), files(runs("deaf:32", 1000, 9, [deaf]))
    counting = [[Results(runs=runs(f"ngram:{order}", 0, 1, task="agreement"))] for order in (4, 2)]
    rows = [
        ["unchanged, 20 stored seeds", alarms(bases, news)],
        ["unchanged, 3 stored seeds", alarms(files(stored), news)],
        ["back-propagation cut", alarms(bases, files(runs("cut:32", 1000, 15, [cut])))],
        ["attention switched off", alarms([Results(runs=attentive)], inattentive)],
        ["attention switched off, 3 stored seeds", alarms(files(attentive), inattentive)],
        ["n-gram order halved", alarms(*counting)],
    ]
    show("The gate", ["change", "alarms"], rows)
