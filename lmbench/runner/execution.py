"""Doing a plan: round after round of jobs, each finished run going into the journal."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace

import msgspec

from lmbench.errors import InputError, log
from lmbench.progress import track
from lmbench.results import mark_chosen
from lmbench.results.items import ItemScores
from lmbench.runner import tuning
from lmbench.runner.dispatch import dispatch
from lmbench.runner.jobs import Finished, Job
from lmbench.runner.joint import joint_items, judge_together
from lmbench.runner.journal import Journal, Slot, slot
from lmbench.runner.plan import Plan
from lmbench.runner.seeded import SeededTask


@dataclass(frozen=True)
class Workers:
    count: int | None
    threads: int | None
    scheduler: str | None


@dataclass(eq=False)
class Execution:
    plan: Plan
    journal: Journal
    workers: Workers
    keeps_items: bool
    _seeded_tasks: dict[Slot, SeededTask] = field(default_factory=dict)
    _finished: dict[Slot, Finished] = field(default_factory=dict)
    """The runs that were made now, rather than resumed."""

    def resume(self, jobs: Sequence[Job], *, needs_items: bool) -> None:
        journal = self.journal
        assert journal.out is not None
        journal.resume(journal.out, tuned_seeds=self.plan.seeds if self.plan.suite.tune else ())
        planned = [(seeded, run) for job in jobs for seeded, run in job.pending]
        unfinished = {seeded for seeded, run in planned if journal.lacks(run)}
        for seeded, run in planned:
            if seeded in unfinished and joint_items(seeded) and not journal.lacks(run):
                journal.redo(run)  # Its scores are needed to judge the others.
        left = sum(journal.lacks(run) for _, run in planned)
        if needs_items and left < len(planned):
            raise InputError(
                "--items needs the scores of every run, and those of finished runs are not in "
                f"{journal.out.path}; leave out --items or --resume"
            )
        log.info("resuming: %d of %d runs are left", left, len(planned))

    def complete(self, jobs: Sequence[Job]) -> None:
        """Do these jobs, and all that tuning adds."""
        try:
            while jobs:
                self.journal.checkpoint()
                self._do(jobs)
                jobs = self.plan.further_jobs(self.journal.runs.values())
                self.journal.extend(run for job in jobs for _, run in job.pending)
        except BaseException:
            self.journal.flush()
            raise
        made = [(self._seeded_tasks[key], each) for key, each in self._finished.items()]
        for each in judge_together(made):
            self._add(each)
        mark_chosen(self.journal.runs.values())
        if self.plan.suite.tune:
            self._excuse_divergence()

    def item_scores(self) -> list[ItemScores] | None:
        """Those of the chosen runs, unless some were resumed."""
        runs = [run for run in self.journal.runs.values() if run.chosen and run.status == "ok"]
        if not self.keeps_items or any(slot(run) not in self._finished for run in runs):
            return None
        return [
            ItemScores(
                {"model": run.model_label, "task": run.task_label, "seed": run.seed},
                run.main or "",
                self._seeded_tasks[slot(run)].redraw,
                self._finished[slot(run)].columns,
            )
            for run in runs
        ]

    def _do(self, jobs: Sequence[Job]) -> None:
        store = self.journal.out.shards if self.journal.out else None
        left = []
        for job in jobs:
            self._seeded_tasks |= {slot(run): seeded for seeded, run in job.pending}
            if pending := [(seeded, run) for seeded, run in job.pending if self.journal.lacks(run)]:
                left.append(
                    replace(job, pending=pending, keeps_items=self.keeps_items, store=store)
                )
        workers = self.workers
        with closing(dispatch(left, workers.count, workers.threads, workers.scheduler)) as finished:
            for each in track(finished, "runs", sum(len(job.pending) for job in left)):
                self._add(each)

    def _add(self, finished: Finished) -> None:
        self._finished[slot(finished.run)] = finished
        self.journal.add(finished.run, quiet=self.plan.suite.tune and tuning.diverged(finished.run))

    def _excuse_divergence(self) -> None:
        """A rate that tuning tried and did not choose was allowed to be too high."""
        for key, run in self.journal.runs.items():
            if tuning.diverged(run) and not run.chosen:
                self.journal.runs[key] = msgspec.structs.replace(run, status="n/a")
