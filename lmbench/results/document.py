"""The result file."""

import math
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase as fnmatch
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import msgspec
import numpy as np

from lmbench.api import Metric
from lmbench.errors import InputError, unknown
from lmbench.files import read_versioned, replacing, to_json
from lmbench.results.items import ItemScores, item_table
from lmbench.results.packing import unpack_numbers, unpack_texts
from lmbench.text import Floats

if TYPE_CHECKING:
    import polars

SCHEMA = 2
OF_TASK = "task."
"""What opens a key of `vary` that is an option of the task."""

_QUOTED = re.compile(r"""(?<!\w)['"].*""", re.DOTALL)


class Shortcut(msgspec.Struct, frozen=True):
    rule: str
    accuracy: float


class Reach(msgspec.Struct, frozen=True):
    """The highest level up to which the task is solved, or None if it fails at the first."""

    level: int | float | None
    at_least: bool
    """The ladder ended before the model failed."""


class Metrics(msgspec.Struct, kw_only=True):
    """What was measured on some items."""

    items: int = 0
    chance: float | None = None
    metrics: dict[str, float] = {}
    intervals: dict[str, tuple[float, float]] = {}
    shortcut: Shortcut | None = None
    blind: bool = False
    """The model's window provably cannot reach the cue."""
    too_long: int = 0
    """Items set apart because the model cannot read them at once."""
    outcomes: dict[str, str] = {}
    """For each metric, every item's outcome, packed."""
    weights: dict[str, str] = {}
    """Likewise the items' weights, where they are not all one."""
    by_word: dict[str, tuple[str, str]] = {}
    """For a metric of running text, each distinct word's mean outcome and count, packed."""
    errors: str = ""
    """The text of the first generated items that were not wholly right, by number, packed."""
    places: str = ""
    """For items from a file, their places instead."""

    @property
    def main(self) -> str | None:
        """The first metric, which `items`, `chance`, `shortcut` and the errors are about."""
        return next(iter(self.metrics), None)

    def outcome(self, metric: str) -> Floats:
        return unpack_numbers(self.outcomes[metric])

    def weight(self, metric: str) -> Floats:
        packed = self.weights.get(metric)
        return unpack_numbers(packed) if packed else np.ones_like(self.outcome(metric))

    def wrong_items(self) -> dict[int, str]:
        """The text or the place of each."""
        return unpack_texts(self.errors or self.places)


class SliceMetrics(Metrics):
    """One slice of a run."""

    by: dict[str, str | int | float]
    trained: bool | None = None
    seen: bool = False
    """Its items may occur in the training rows."""

    @property
    def name(self) -> str:
        return ", ".join(f"{key.replace('_', ' ')} {value}" for key, value in self.by.items())

    def is_among(self, patterns: Sequence[str]) -> bool:
        """Whether its name starts with one of them. `*` is any text, and no patterns match all."""
        name = self.name.casefold().replace("_", " ")
        wanted = (pattern.casefold().replace("_", " ") for pattern in patterns)
        return not patterns or any(fnmatch(f"{name} ", f"{words}[ ,]*") for words in wanted)

    @property
    def ladder(self) -> str | None:
        """The name of the ladder on which this is a level."""
        numbers = [key for key, value in self.by.items() if not isinstance(value, str)]
        return numbers[0] if len(numbers) == len(self.by) == 1 else None

    @property
    def level(self) -> int | float | None:
        value = self.by[self.ladder] if self.ladder else None
        return None if isinstance(value, str) else value


class Provenance(msgspec.Struct, kw_only=True):
    """What a run was made from."""

    family: str = ""
    options: dict[str, Any] = {}
    zero_shot: bool = False
    stochastic: bool = False
    convention: dict[str, Any] = {}
    task_name: str = ""
    task_version: int = 0
    task_options: dict[str, Any] = {}
    task_files: dict[str, str] = {}
    """The options that name files, which may move without changing the task."""
    item_files: list[str] = []
    """The files in which the items stand."""
    metrics: dict[str, Metric] = {}
    """What the task declared of each metric that it gave."""
    generated: bool = False
    tested_on_training_text: bool = False
    items_hash: str = ""
    layout_hash: str = ""
    """Of the lines on which a file's items stand, and the slices that they are in."""
    train_hash: str = ""
    vocabulary_hash: str = ""
    device: str = ""
    threads: int = 0
    versions: dict[str, str] = {}
    key: str = ""
    """A hash of all that went in, code included. `--resume` keeps a run only if it still holds."""

    @property
    def reads_files(self) -> bool:
        """Whether the items may hold a user's text."""
        return not self.generated or bool(self.task_files)


class Run(Metrics):
    """One model on one task with one seed."""

    model: str
    task: str
    seed: int
    status: Literal["ok", "n/a", "failed", "pending"] = "ok"
    reason: str = ""
    sweep: dict[str, Any] = {}
    chosen: bool = True
    """False if another setting of the sweep had a lower development loss."""
    vary: dict[str, Any] = {}
    """Options that place this run on an axis of the results."""
    step: int | None = None
    """The step of a checkpoint, in a training that took place elsewhere."""
    dev_loss: float | None = None
    reach: dict[str, Reach] = {}
    slices: list[SliceMetrics] = []
    counts: dict[str, int] = {}
    parameters: int | None = None
    layers: int | None = None
    learning_rate: float | None = None
    steps: int | None = None
    state: int | None = None
    curves: list[list[tuple[int, float]]] = []
    """For each episode, steps with the development loss there."""
    seconds: dict[str, float] = {}
    details: dict[str, Any] = {}
    notes: list[str] = []
    provenance: Provenance = msgspec.field(default_factory=Provenance)

    @property
    def parts(self) -> dict[str, Metrics]:
        """The whole, under the name `""`, and each slice."""
        return {"": self} | {part.name: part for part in self.slices}

    @property
    def model_label(self) -> str:
        """The model, with the values of its varied options."""
        own = {key: value for key, value in self.vary.items() if not key.startswith(OF_TASK)}
        return _at(self.model, own)

    @property
    def task_label(self) -> str:
        keys = [key for key in self.vary if key.startswith(OF_TASK)]
        return _at(self.task, {key.removeprefix(OF_TASK): self.vary[key] for key in keys})

    def metric(self, name: str) -> Metric:
        """One that the task did not declare is a plain mean with no direction."""
        return self.provenance.metrics.get(name) or Metric(name, name.replace("_", " "), None)

    def for_saving(self) -> "Run":
        """An error may quote an item from a user's file, so it is kept only up to the quotation."""
        if self.status != "failed" or not self.provenance.reads_files:
            return self
        return msgspec.structs.replace(self, reason=_QUOTED.sub("…", self.reason))


def _at(label: str, values: dict[str, Any]) -> str:
    def spelt(value: object) -> str:
        return " ".join(map(str, value)) if isinstance(value, list) else str(value)

    return " ".join([label, *(f"{key}={spelt(value)}" for key, value in values.items())])


class Floor(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """A bound on the mean over seeds. With no model or no task, it holds for all."""

    model: str | None = None
    task: str | None = None
    slice: dict[str, str | int | float] = {}
    metric: str = "accuracy"
    at_least: float | None = None
    at_most: float | None = None
    found: float | None = None

    def __post_init__(self) -> None:
        if self.at_least is None and self.at_most is None:
            raise ValueError("a floor needs at_least or at_most")

    @property
    def holds(self) -> bool:
        low = -math.inf if self.at_least is None else self.at_least
        high = math.inf if self.at_most is None else self.at_most
        return self.found is not None and low - 1e-12 <= self.found <= high + 1e-12


class Results(msgspec.Struct, kw_only=True, dict=True):
    """The runs of one command, and its floors. `load` and `save` read and write a result file."""

    schema: int = SCHEMA
    runs: list[Run]
    floors: list[Floor] = []

    @classmethod
    def load(cls, path: str | Path) -> Self:
        from lmbench.results.migration import upgrade

        results = read_versioned(Path(path), cls, "schema", SCHEMA, "a result file")
        upgrade(results)
        return results

    @classmethod
    def of(cls, source: "ResultsLike") -> "Results":
        return source if isinstance(source, Results) else cls.load(source)

    def of_model(self, model: str) -> list[Run]:
        if runs := [run for run in self.runs if model in (run.model, run.model_label)]:
            return runs
        raise unknown("model", model, {run.model_label for run in self.runs})

    def save(self, path: str | Path) -> None:
        with replacing(Path(path)) as draft:
            draft.write_text(self.to_json(), "utf-8")

    def to_json(self) -> str:
        return to_json(msgspec.structs.replace(self, runs=[run.for_saving() for run in self.runs]))

    def keep_items(self, scores: Sequence[ItemScores]) -> None:
        """They stay in memory, and are no part of the file."""
        vars(self)["item_scores"] = scores

    def item_table(self) -> "polars.DataFrame":
        """A row for each scored candidate, with the user's own columns."""
        if "item_scores" not in vars(self):
            raise InputError(
                "a result file holds no item's scores: take them from the results that "
                "lmbench.run returns, if it resumed no run, or give --items"
            )
        return item_table(vars(self)["item_scores"])

    def summary_table(self) -> "polars.DataFrame":
        """A row for each model, task, slice and metric, with its mean over seeds and interval."""
        from lmbench.results.summary import summary_table

        return summary_table(self.runs)

    def _repr_html_(self) -> str:
        from lmbench.render.runs import results_html

        return results_html(self)

    @property
    def failed(self) -> list[Run]:
        return [run for run in self.runs if run.status in {"failed", "pending"}]

    @property
    def passed(self) -> bool:
        """Every run finished, and every floor holds."""
        return not self.failed and all(floor.holds for floor in self.floors)


ResultsLike = Results | str | Path
