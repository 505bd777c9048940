"""One job: the runs that share a built model. Each run builds, measures and records."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

from msgspec.structs import replace

from lmbench.api import Columns, Episode, Joint, Measurement, Requests, Tabled, Tally
from lmbench.building.builder import build
from lmbench.building.corpus import Corpus
from lmbench.building.devices import limited_to
from lmbench.errors import InputError, NotApplicableError, explain, log
from lmbench.registry import LoadedModel, Model
from lmbench.registry.locating import Locator
from lmbench.results import Run, measure
from lmbench.results.items import outcome_columns
from lmbench.runner import provenance
from lmbench.runner.reuse import require_unseen
from lmbench.runner.seeded import SeededTask
from lmbench.runner.shards import Here, Host, Sharded, ShardStore


class Finished(NamedTuple):
    run: Run
    columns: Sequence[Columns] = ()
    """For each group of its items, the model's side of the item table, if that is kept."""


@dataclass(frozen=True, eq=False)
class Job:
    model: Model
    pending: Sequence[tuple[SeededTask, Run]]
    """Each task with the record of its run, yet to be filled in."""
    corpus: Corpus
    device: str
    threads: int = 1
    keeps_items: bool = False
    store: ShardStore | None = None
    """Where a pretrained model's scores are kept while its runs are unfinished."""

    @property
    def first_task(self) -> SeededTask:
        task, _ = self.pending[0]
        return task

    def runs(self, host: Host | None = None) -> Iterator[Finished]:
        """Each run as it ends. One that fails is recorded, and the others go on.

        `host` has the model, if it is loaded elsewhere.
        """
        builder = _Builder(self, host)
        for seeded, blank in self.pending:
            try:
                with limited_to(self.threads):
                    finished = self._run(seeded, blank, builder)
            except NotApplicableError as lack:
                finished = Finished(replace(blank, status="n/a", reason=str(lack)))
            except (Exception, SystemExit) as error:
                if isinstance(error, InputError) and self.model.properties.pretrained:
                    raise  # Its files are the user's input, read only now.
                log.debug("%s failed on %s", blank.model, blank.task, exc_info=True)
                finished = Finished(replace(blank, status="failed", reason=explain(error)))
            yield finished

    def _run(self, seeded: SeededTask, blank: Run, builder: "_Builder") -> Finished:
        require_unseen(self.model, seeded)
        run = replace(deepcopy(blank), status="ok")
        measured = _Measurements(self.keeps_items)
        building = scoring = 0.0
        trainings = []
        for episode in seeded.episodes:
            start = time.perf_counter()
            built = builder.build(episode, run)
            ready = time.perf_counter()
            measured.add(episode, built)
            building += ready - start
            scoring += time.perf_counter() - ready
            provenance.record_model(run, built)
            trainings.append(built.training)
            measured.add_loss(built)
        measured.record(run, seeded, self.model)
        run.seconds = {"build": round(building, 3), "score": round(scoring, 3)}
        provenance.record_work(run, seeded, trainings, self.threads)
        return Finished(run, measured.columns)


@dataclass
class _Builder:
    """A model that does not train on an episode's own rows is built once for the whole job."""

    job: Job
    host: Host | None
    shared: LoadedModel | None = None

    def build(self, episode: Episode, run: Run) -> LoadedModel:
        job = self.job
        seed = run.seed
        if episode.train is not None and not job.model.properties.pretrained:
            return build(job.model, job.corpus, seed, job.device, episode)
        if self.host is not None:
            return Sharded(job.model, self.host, job.store, run.provenance.key)
        if self.shared is None:
            self.shared = build(job.model, job.corpus, seed, job.device)
        if job.store is not None and job.model.properties.pretrained:
            return Sharded(job.model, Here(self.shared), job.store, run.provenance.key)
        return self.shared.for_next_run()


@dataclass
class _Measurements:
    """What the episodes of a run have given so far."""

    keeps_items: bool
    columns: list[Columns] = field(default_factory=list)
    tallies: list[Tally] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    dev_losses: list[float] = field(default_factory=list)
    lack: str = ""
    """Why some items could not be measured. The others still count."""

    def add(self, episode: Episode, built: LoadedModel) -> None:
        for items in episode.items:
            try:
                measurement = items.measure(built)
            except NotApplicableError as lack:
                self.lack = str(lack)
                measurement = Measurement([])
            self.tallies += measurement.tallies
            self.counts.update(measurement.counts)
            if isinstance(items, Joint) or (self.keeps_items and isinstance(items, Tabled)):
                self.columns.append(measurement.columns)
            elif self.keeps_items:
                self.columns.append(outcome_columns(measurement.tallies))
            else:
                self.columns.append({})
        self.counts.update(built.counts)

    def add_loss(self, built: LoadedModel) -> None:
        """A model that keeps no learning curve is scored for it, if a sweep must choose by it."""
        dev = built.training.dev
        if curve := built.description.curve:
            self.dev_losses.append(min(loss for _, loss in curve))
        elif built.model.sweep and dev is not None:
            requests = Requests.whole(dev.texts)
            if built.properties.needs_source and dev.sources is not None:
                requests = Requests(dev.texts, dev.sources, dev.sources)
            self.dev_losses.append(-float(built.score(requests).logprobs.mean()))

    def record(self, run: Run, seeded: SeededTask, model: Model) -> None:
        if not self.tallies:
            raise NotApplicableError(self.lack)
        locator = Locator(seeded.episodes, {})
        locate = locator if run.provenance.reads_files else None
        measure(run, self.tallies, seeded.task.spec.metrics, model.properties.window, locate)
        run.provenance.item_files = list(locator.files.values())
        run.reason = self.lack
        run.counts = dict(self.counts)
        run.dev_loss = fmean(self.dev_losses) if self.dev_losses else None
