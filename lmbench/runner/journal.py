"""The runs of a plan, kept on disk as they finish."""

from collections.abc import Iterable, Sequence

import msgspec

from lmbench.errors import InputError, log
from lmbench.files import to_json
from lmbench.results import Floor, Results, Run, judge_floors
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
    return run.model_label, run.task_label, run.seed, repr(run.sweep)


def _numbered(labels: Iterable[str]) -> dict[str, int]:
    return {label: number for number, label in enumerate(dict.fromkeys(labels))}


class Journal:
    def __init__(self, pending: Iterable[Run], out: OutFile | None) -> None:
        self.runs: dict[Slot, Run] = {}
        self.out = out
        self._earlier: dict[Slot, Run] = {}
        """Runs of the file that is resumed, which the plan has not asked for yet."""
        self._encoded: dict[Slot, msgspec.Raw] = {}
        self._unsaved = False
        self._owed = 0.0
        """Bytes of the last write that new work has not yet paid for."""
        self.extend(pending)

    def extend(self, pending: Iterable[Run]) -> None:
        """Runs stand in the order in which their models, and then their tasks, were named."""
        pending = list(pending)
        runs = [*self.runs.values(), *pending]
        models = _numbered(run.model_label for run in runs)
        tasks = _numbered(run.task_label for run in runs)
        runs.sort(key=lambda run: (models[run.model_label], tasks[run.task_label]))
        self.runs = {slot(run): run for run in runs}
        self._keep_earlier(pending)

    def resume(self, out: OutFile, *, tuned_seeds: Sequence[int]) -> None:
        """Keep each finished run whose inputs are all as they were.

        With `tuned_seeds`, the file may hold settings that the plan will come to later.
        """
        out.at_risk = False
        self._earlier = {slot(run): run for run in Results.load(out.path).runs}
        asked = {(run.model_label, run.task_label) for run in self.runs.values()}
        for key, run in self._earlier.items():
            is_tuned = bool(run.sweep) and run.seed in tuned_seeds
            may_come = is_tuned and (run.model_label, run.task_label) in asked
            if key not in self.runs and not may_come:
                raise InputError(
                    f"{out.path}: --resume would lose {run.model_label} on {run.task_label}, seed "
                    f"{run.seed}, which is not asked for now; ask for it too, or name another --out"
                )
        self._keep_earlier(list(self.runs.values()))

    def _keep_earlier(self, pending: Iterable[Run]) -> None:
        for planned in pending:
            earlier = self._earlier.pop(slot(planned), None)
            if earlier is None or earlier.status not in {"ok", "n/a"}:
                continue
            if earlier.provenance.key == planned.provenance.key:
                self.runs[slot(planned)] = earlier
                self._encoded.pop(slot(planned), None)
            else:
                self.redo(planned)

    def redo(self, planned: Run) -> None:
        """Give up a finished run."""
        self.runs[slot(planned)] = planned
        self._encoded.pop(slot(planned), None)
        if self.out:
            self.out.at_risk = True

    def lacks(self, run: Run) -> bool:
        return self.runs[slot(run)].status == "pending"

    def add(self, run: Run, *, quiet: bool = False) -> None:
        self.runs[slot(run)] = run
        self._encoded.pop(slot(run), None)
        if run.status == "failed" and not quiet:
            message = "%s failed on %s, seed %d: %s"
            log.error(message, run.model_label, run.task_label, run.seed, run.reason)
        self._unsaved = True
        self._owed -= BYTES_A_SECOND * sum(run.seconds.values())
        # A plan that is complete is left to `close`.
        if self.out and self._owed <= 0 and any(map(self.lacks, reversed(self.runs.values()))):
            self.flush()

    def flush(self) -> None:
        if self._unsaved:
            self.checkpoint()

    def checkpoint(self) -> None:
        """Write the runs as they stand. Each is encoded only once."""
        if self.out is None:
            return
        runs = self.runs | self._earlier
        for key in runs.keys() - self._encoded.keys():
            self._encoded[key] = msgspec.Raw(to_json(runs[key].for_saving()))
        document = {"schema": SCHEMA, "runs": [self._encoded[key] for key in runs]}
        content = msgspec.json.encode(document)
        try:
            self.out.write(content, complete=False)
            self._unsaved = False
            self._owed = len(content) - SMALL
        except InputError as error:
            log.warning("%s; going on", error)

    def close(self, floors: Sequence[Floor]) -> Results:
        runs = list(self.runs.values())
        results = Results(runs=runs, floors=list(judge_floors(floors, runs)))
        try:
            if self.out:
                self.out.write(results.to_json().encode(), complete=not results.failed)
        except InputError as error:
            raise UnsavedError(error, results) from None
        return results
