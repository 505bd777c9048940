"""`report --x`: each model's first metric as a curve over an option, the step or a size."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from lmbench.errors import InputError, unknown
from lmbench.results import Run, Summary
from lmbench.results.document import OF_TASK

MEASURED = ("step", "parameters", "state")
"""Axes that a run records, whichever options were varied."""

Curves = dict[str, list[tuple[Any, Summary]]]
"""For each model's label, its points."""


@dataclass(frozen=True)
class Axis:
    key: str
    """One of `MEASURED`, or a key of `Run.vary`."""

    @classmethod
    def named(cls, name: str | None, runs: Sequence[Run]) -> "Axis | None":
        """With no name: the step if there are checkpoints, or else the one varied option."""
        varied = list(dict.fromkeys(key for run in runs for key in run.vary))
        if name is None:
            steps = defaultdict(set)
            for run in runs:
                steps[run.model].add(run.step)
            if any(len(each - {None}) > 1 for each in steps.values()):
                return cls("step")
            return cls(varied[0]) if len(varied) == 1 else None
        for key in name, OF_TASK + name:
            if key in varied:
                return cls(key)
        if name not in MEASURED:
            raise unknown("axis", name, [*MEASURED, *varied])
        if all(getattr(run, name) is None for run in runs):
            raise InputError(f"--x {name}: none of these runs records it")
        return cls(name)

    @property
    def title(self) -> str:
        return "numbers in the state" if self.key == "state" else self.key.removeprefix(OF_TASK)

    def of(self, run: Run) -> Any:
        if self.key in run.vary:
            value = run.vary[self.key]
            return value if isinstance(value, int | float) else str(value)
        return getattr(run, self.key) if self.key in MEASURED else None

    def curves(self, tasks: Mapping[str, Sequence[Summary]]) -> Iterator[tuple[str, Curves]]:
        """For each task. Varied options that do not move along the axis get curves of their own."""
        placed = [each for models in tasks.values() for each in models if each.done]
        placed = [each for each in placed if self.of(each.done[0]) is not None]
        along = self._options_along([each.done[0] for each in placed])
        by_task: dict[str, Curves] = defaultdict(lambda: defaultdict(list))
        for each in placed:
            run = each.done[0]
            rest = replace(run, vary={k: v for k, v in run.vary.items() if k not in along})
            by_task[rest.task_label][rest.model_label].append((self.of(run), each))
        yield from by_task.items()

    def _options_along(self, runs: Sequence[Run]) -> set[str]:
        """The axis itself or, for a measured one, the first model option that changes it."""
        keys = list(dict.fromkeys(key for run in runs for key in run.vary))
        if self.key in keys:
            return {self.key}
        for key in (key for key in keys if not key.startswith(OF_TASK)):
            places = defaultdict(set)
            for run in runs:
                others = {k: v for k, v in run.vary.items() if k != key}
                places[run.model, run.task, repr(others)].add(self.of(run))
            if any(len(each) > 1 for each in places.values()):
                return {key}
        return set()
