"""One job: the runs that share a built model."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from lmbench.api import Episode, Requests, Rows, Tally, Training
from lmbench.errors import InputError, NotApplicableError, explain, log
from lmbench.registry import NEEDS_SOURCE, Built, Model
from lmbench.results import Run, measure
from lmbench.runner import provenance
from lmbench.runner.corpus import Corpus
from lmbench.runner.devices import choose_device, limited_to
from lmbench.runner.trials import Trial


@dataclass(frozen=True, eq=False)
class Job:
    model: Model
    pending: Sequence[tuple[Trial, Run]]
    """Each trial with the record of its run, yet to be filled in."""
    corpus: Corpus
    device: str
    threads: int = 1

    def runs(self) -> Iterator[Run]:
        """Each run as it ends. One that fails is recorded, and the others go on."""
        shared: list[object] = []
        for trial, blank in self.pending:
            run = replace(deepcopy(blank), status="ok")
            try:
                with limited_to(self.threads):
                    self._fill(run, trial, shared)
            except NotApplicableError as lack:
                run = replace(blank, status="n/a", reason=str(lack))
            except (Exception, SystemExit) as error:
                if isinstance(error, InputError) and self.model.properties.pretrained:
                    raise  # Its files are the user's input, read only now.
                log.debug("%s failed on %s", run.model, run.task, exc_info=True)
                run = replace(blank, status="failed", reason=explain(error))
            yield run

    def _fill(self, run: Run, trial: Trial, shared: list[object]) -> None:
        device = choose_device(self.device, self.model)
        tallies: list[Tally] = []
        counts: Counter[str] = Counter()
        building = scoring = 0.0
        trainings, losses = [], []
        for episode in trial.episodes:
            start = time.perf_counter()
            training = training_for(self.model, episode, self.corpus, run.seed, device)
            if episode.train is not None and not self.model.properties.pretrained:
                model = self.model.build(training)
            else:
                shared[:] = shared or [self.model.build(training)]
                [model] = shared
            built, ready = Built(self.model, model), time.perf_counter()
            for items in episode.items:
                try:
                    measurement = items.measure(built)
                except NotApplicableError as lack:  # The other items still count.
                    run.reason = str(lack)
                else:
                    tallies += measurement.tallies
                    counts.update(measurement.counts)
            counts.update(built.counts)
            building, scoring = building + ready - start, scoring + time.perf_counter() - ready
            provenance.record_model(run, built)
            trainings.append(training)
            if built.description.curve:
                losses.append(min(loss for _, loss in built.description.curve))
            elif self.model.sweep and training.dev is not None:
                losses.append(_loss(built, training.dev))
        if not tallies:
            raise NotApplicableError(run.reason)
        measure(run, tallies, self.model.properties.window)
        run.counts, run.dev_loss = dict(counts), float(np.mean(losses)) if losses else None
        run.seconds = {"build": round(building, 3), "score": round(scoring, 3)}
        provenance.record_work(run, trial, trainings, self.threads)


def check_seed(seed: int) -> None:
    if not 0 <= seed < 2**32:
        raise InputError(f"--seed must be from 0 to {2**32 - 1}, not {seed}")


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


def _loss(model: Built, dev: Rows) -> float:
    """The development loss of a model that keeps no learning curve."""
    given = dev.sources if model.properties.needs_source else None
    requests = Requests.whole(dev.texts) if given is None else Requests(dev.texts, given, given)
    return -float(model.score(requests).logprobs.mean())
