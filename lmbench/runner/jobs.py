"""One job: the runs that share a built model."""

import logging
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path

import msgspec

from lmbench.api import Episode, Rows, Setting, Tally, Training
from lmbench.api.options import option_values
from lmbench.errors import InputError, NotApplicableError, explain
from lmbench.items import fingerprint
from lmbench.registry import NEEDS_SOURCE, Built, Model, Task
from lmbench.results import Provenance, Run, measure
from lmbench.runner.corpus import Corpus
from lmbench.runner.devices import limited_to

log = logging.getLogger("lmbench")


@dataclass(frozen=True, eq=False)
class Test:
    """A task under one seed. Every model gets the same episodes."""

    task: Task
    setting: Setting

    @cached_property
    def episodes(self) -> Sequence[Episode]:
        return self.task.spec.episodes(self.task.options, self.setting)

    @cached_property
    def items_hash(self) -> str:
        parts = (items.fingerprint() for episode in self.episodes for items in episode.items)
        return fingerprint(*parts)[:16]


@dataclass(frozen=True, eq=False)
class Job:
    model: Model
    tests: Sequence[tuple[Test, int]]
    """Each with the seed of its run."""
    corpus: Corpus
    device: str
    threads: int

    def blank(self, test: Test, seed: int) -> Run:
        """The record of a run before it is made."""
        model, task = self.model, test.task
        options = option_values(task.options)
        files = [
            f.name for f in fields(task.options) if isinstance(getattr(task.options, f.name), Path)
        ]
        provenance = Provenance(
            family=model.spec.name,
            options=option_values(model.options),
            zero_shot=model.properties.pretrained,
            stochastic=model.properties.stochastic,
            convention={"unit": "nats"} | ({} if task.generated else {"split": self.corpus.split}),
            task_name=task.spec.name,
            task_version=task.spec.version,
            task_options={name: value for name, value in options.items() if name not in files},
            generated=task.generated,
            device=self.device,
            threads=self.threads,
        )
        return Run(model.label, task.label, seed, provenance=provenance)

    def runs(self) -> Iterator[Run]:
        """Each run as it ends. One that fails is recorded, and the others go on."""
        on_corpus: list[object] = []
        for test, seed in self.tests:
            run = self.blank(test, seed)
            try:
                with limited_to(self.threads):
                    self._fill(run, test, on_corpus)
            except NotApplicableError as lack:
                run = msgspec.structs.replace(
                    self.blank(test, seed), status="n/a", reason=str(lack)
                )
            except Exception as error:
                if isinstance(error, InputError) and self.model.properties.pretrained:
                    raise  # Its files are the user's input, read only now.
                log.debug("%s failed on %s", run.model, run.task, exc_info=True)
                run = failure(self.blank(test, seed), explain(error))
            yield run

    def _fill(self, run: Run, test: Test, on_corpus: list[object]) -> None:
        tallies: list[Tally] = []
        counts: Counter[str] = Counter()
        seconds = {"build": 0.0, "score": 0.0}
        trained_on = []
        for episode in test.episodes:
            start = time.perf_counter()
            training = training_for(self.model, episode, self.corpus, run.seed, self.device)
            if episode.train is not None and not self.model.properties.pretrained:
                model = self.model.build(training)
            else:
                on_corpus[:] = on_corpus or [self.model.build(training)]
                [model] = on_corpus
            built, ready = Built(self.model, model), time.perf_counter()
            for items in episode.items:
                try:
                    measurement = items.measure(built)
                except NotApplicableError as lack:  # Its other items still count.
                    run.reason = str(lack)
                    continue
                tallies += measurement.tallies
                counts.update(measurement.counts)
            counts.update(built.counts)
            seconds["build"] += ready - start
            seconds["score"] += time.perf_counter() - ready
            trained_on += [training.train, training.dev]
            _record(run, built)
        if not tallies:
            raise NotApplicableError(run.reason)
        measure(run, tallies, self.model.properties.window)
        run.counts = dict(counts)
        run.seconds = {phase: round(spent, 3) for phase, spent in seconds.items()}
        run.provenance.items_hash = test.items_hash
        run.provenance.train_hash = _hash(trained_on)


def training_for(
    model: Model, episode: Episode, corpus: Corpus, seed: int, device: str
) -> Training:
    """The episode's own rows if it has any, and else the user's text."""
    training = Training(episode.train, episode.dev, episode.budget, seed, device)
    if model.properties.pretrained:
        return Training(device=device)
    if episode.train is None:
        training = Training(corpus.train, corpus.dev, None, seed, device)
    if model.properties.needs_source and training.rows.sources is None:
        raise NotApplicableError(NEEDS_SOURCE)
    return training


def failure(blank: Run, reason: str) -> Run:
    return msgspec.structs.replace(blank, status="failed", reason=reason)


def _record(run: Run, built: Built) -> None:
    description, provenance = built.description, run.provenance
    run.parameters, run.steps = description.parameters, description.steps
    run.curves += [list(description.curve)] if description.curve else []
    run.details.update(description.details)
    provenance.options.update(description.options)
    provenance.convention.update({**built.convention, **description.convention})
    if built.vocabulary is not None:
        provenance.vocabulary_hash = fingerprint(sorted(built.vocabulary.words))[:16]
    loaded = [name for name in ("numpy", "torch", "transformers") if name in sys.modules]
    provenance.versions = {"python": sys.version.split()[0], "lmbench": _own_version()} | {
        name: str(sys.modules[name].__version__) for name in loaded
    }


def _hash(rows: Sequence[Rows | None]) -> str:
    hashes = [part.texts.fingerprint() for part in rows if part is not None]
    return fingerprint(*hashes)[:16] if hashes else ""


@cache
def _own_version() -> str:
    return version("lmbench-probes")
