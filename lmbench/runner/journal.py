"""The runs of a plan, kept on disk as they finish."""

from collections.abc import Iterable, Sequence

import msgspec

from lmbench.errors import InputError, log
from lmbench.files import to_json
from lmbench.results import Floor, Results, Run, judge_floors, mark_chosen
from lmbench.results.document import SCHEMA
from lmbench.runner.outfile import OutFile

Slot = tuple[str, str, int, str]

SMALL, BYTES_A_SECOND = 2**20, 2**24
"""A file that is not small is rewritten only as the unsaved runs' seconds of work pay for it."""


class UnsavedError(InputError):
    """The work is done, but its file could not be written. Here are the results all the same."""

    def __init__(self, cause: Exception, results: Results) -> None:
        super().__init__(str(cause))
        self.results = results


def slot(run: Run) -> Slot:
    return run.model, run.task, run.seed, repr(run.sweep)


class Journal:
    def __init__(self, pending: Iterable[Run], out: OutFile | None) -> None:
        runs = list(pending)
        models = list(dict.fromkeys(run.model for run in runs))
        tasks = list(dict.fromkeys(run.task for run in runs))
        runs.sort(key=lambda run: (models.index(run.model), tasks.index(run.task)))
        self.runs, self.out = {slot(run): run for run in runs}, out
        self._encoded: dict[Slot, msgspec.Raw] = {}
        self._unsaved, self._owed = False, 0.0

    def resume(self, out: OutFile) -> None:
        """Keep each finished run whose inputs are all as they were."""
        out.at_risk = False
        for run in Results.load(out.path).runs:
            planned = self.runs.get(slot(run))
            if planned is None:
                raise InputError(
                    f"{out.path}: --resume would lose {run.model} on {run.task}, seed {run.seed}, "
                    "which is not asked for now; ask for it too, or name another --out"
                )
            if run.status in {"ok", "n/a"} and run.provenance.key == planned.provenance.key:
                self.runs[slot(run)] = run
            elif run.status == "ok":
                out.at_risk = True
        left = sum(map(self.lacks, self.runs.values()))
        log.info("resuming: %d of %d runs are left", left, len(self.runs))

    def lacks(self, run: Run) -> bool:
        return self.runs[slot(run)].status == "pending"

    def add(self, run: Run) -> None:
        self.runs[slot(run)] = run
        self._encoded.pop(slot(run), None)
        if run.status == "failed":
            log.error("%s failed on %s, seed %d: %s", run.model, run.task, run.seed, run.reason)
        self._unsaved = True
        self._owed -= BYTES_A_SECOND * sum(run.seconds.values())
        if self.out and self._owed <= 0:
            self.flush()

    def flush(self) -> None:
        """A plan that is complete is left to `close`."""
        if self._unsaved and any(run.status == "pending" for run in self.runs.values()):
            self.checkpoint()

    def checkpoint(self) -> None:
        """Write the runs as they stand. Each is encoded only once."""
        if self.out is None:
            return
        for key in self.runs.keys() - self._encoded.keys():
            self._encoded[key] = msgspec.Raw(to_json(self.runs[key].for_saving()))
        document = {"schema": SCHEMA, "runs": [self._encoded[key] for key in self.runs]}
        content = msgspec.json.encode(document)
        try:
            self.out.write(content, complete=False)
            self._unsaved, self._owed = False, len(content) - SMALL
        except InputError as error:
            log.warning("%s; going on", error)

    def close(self, floors: Sequence[Floor]) -> Results:
        runs = list(self.runs.values())
        mark_chosen(runs)
        results = Results(runs=runs, floors=list(judge_floors(floors, runs)))
        try:
            if self.out:
                self.out.write(results.to_json().encode(), complete=not results.failed)
        except InputError as error:
            raise UnsavedError(error, results) from None
        return results
