"""From models, tasks and seeds to jobs. All that can be wrong with the input is found here."""

from collections.abc import Iterator, Sequence
from functools import cache

from lmbench.api import Setting
from lmbench.errors import InputError
from lmbench.registry import Model, Task
from lmbench.runner.corpus import Corpus
from lmbench.runner.devices import choose_device
from lmbench.runner.jobs import Job, Test

SEEDS, MAX_SEEDS = 3, 10_000


def plan(
    models: Sequence[Model],
    tasks: Sequence[Task],
    corpus: Corpus,
    *,
    seed: int,
    seeds: int | None,
    device: str,
    threads: int,
) -> list[Job]:
    if not 0 <= seed < 2**32:
        raise InputError(f"--seed must be from 0 to {2**32 - 1}, not {seed}")
    if seeds is not None and not 1 <= seeds <= MAX_SEEDS:
        raise InputError(f"--seeds must be from 1 to {MAX_SEEDS:,}, not {seeds}")
    text = corpus.train.texts if corpus.train else None

    @cache
    def test(task: Task, number: int) -> Test:
        return Test(task, Setting(number, corpus.split, None if task.generated else text))

    for task in tasks:
        if any(episode.train is None for episode in test(task, seed).episodes):
            for model in models:
                corpus.require(model, task.label)

    def groups(model: Model) -> Iterator[list[tuple[Test, int]]]:
        """The runs of a model, grouped by the build that they share."""
        shared: dict[int, list[tuple[Test, int]]] = {}
        for task in tasks:
            varies = model.properties.stochastic or task.generated
            count = (seeds or (SEEDS if model.properties.stochastic else 1)) if varies else 1
            for number in range(seed, seed + count):
                entry = test(task, number if task.generated else seed), number
                if task.generated and not model.properties.pretrained:
                    yield [entry]
                else:
                    shared.setdefault(number * model.properties.stochastic, []).append(entry)
        yield from shared.values()

    devices = {model: choose_device(device, model) for model in models}
    return [
        Job(model, group, corpus, devices[model], threads)
        # A model that is loaded may yet prove to be bad input, so none is trained before it.
        for model in sorted(models, key=lambda model: not model.properties.pretrained)
        for group in groups(model)
    ]
