"""Ladders: the same question at rising levels, of which training covers only the lower ones."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from random import Random

from lmbench.api import ALL, Budget, Episode, InputError, Setting, Slice
from lmbench.kinds import Labelled, LabelledRows, Rule, labelled_rows
from lmbench.probes.options import Options, check_size
from lmbench.probes.training import LeakGuard, guarded_episode
from lmbench.text import Words

TRIAL_ROWS, MOST_LEAKS = 1000, 0.02
"""A level is held out of training only if that rejects at most this share of some trial rows."""


def level(name: str, value: int, trained_to: int) -> Slice:
    """The slice of one level of a ladder."""
    return Slice(((name, value),), trained=value <= trained_to)


@dataclass(frozen=True)
class Ladder:
    """A way to draw rows, and the levels at which they are tested and trained."""

    name: str
    draw: Callable[[Random, int], Labelled]
    """A row at a level."""
    levels: Sequence[int]
    lowest: int
    trained: int
    """Training draws its levels evenly from `lowest` to `trained`."""
    last_only: bool = False
    """Whether a test row keeps only its last label, as the earlier ones are of lower levels."""

    def training_row(self, rng: Random) -> Labelled:
        return self.draw(rng, rng.randint(min(self.lowest, self.trained), self.trained))

    def test_rows(self, rng: Random, at: int, count: int) -> list[Labelled]:
        rows = (self.draw(rng, at) for _ in range(count))
        return [row.last_only() if self.last_only else row for row in rows]


def ladder_episode(
    ladders: Sequence[Ladder],
    candidates: Words,
    shortcuts: Mapping[str, Rule],
    options: Options,
    setting: Setting,
) -> Episode:
    """Test rows at every level, and training rows that open with none of them.

    A level with too few distinct rows for that is marked as seen, and left out of the whole.
    """

    def training_row(rng: Random) -> Labelled:
        return rng.choice(ladders).training_row(rng)

    rungs = [(ladder, at) for ladder in ladders for at in sorted(set(ladder.levels))]
    trial_rng = Random(0)  # The same levels are seen under every seed.
    samples = [ladder.draw(trial_rng, at) for ladder, at in rungs]
    _check(samples, options)
    trial = [tuple(training_row(trial_rng).words) for _ in range(TRIAL_ROWS)]

    def is_seen(ladder: Ladder, at: int) -> bool:
        guard = _guard(ladder.test_rows(trial_rng, at, options.rows))
        leaks = sum(guard.leaked(row) is not None for row in trial)
        found = leaks > MOST_LEAKS * TRIAL_ROWS
        if found and at > ladder.trained and not ladder.last_only:
            raise InputError(
                f"at {ladder.name} {at}, training rows share the words before a test row's first "
                "label; give last_only=True to test only the last"
            )
        return found

    seen = [is_seen(ladder, at) for ladder, at in rungs]
    rng = setting.random("items")
    items, held_out = [], []
    for (ladder, at), level_is_seen in zip(rungs, seen, strict=True):
        part = replace(level(ladder.name, at, ladder.trained), seen=level_is_seen)
        slices = (part,) if level_is_seen and not all(seen) else (ALL, part)
        rows = [replace(row, slices=slices) for row in ladder.test_rows(rng, at, options.rows)]
        items += rows
        if not level_is_seen:
            held_out += rows
    kind = LabelledRows(items, candidates, shortcuts)
    budget = Budget(options.steps)
    return guarded_episode([kind], training_row, _guard(held_out), labelled_rows, budget, setting)


def _check(samples: Sequence[Labelled], options: Options) -> None:
    """A task's own options may lack limits, and its rows may be of any type."""
    for sample in samples:
        if not isinstance(sample, Labelled):
            raise InputError(f"draw must return probes.Labelled, not a {type(sample).__name__}")
    labelled_rows(samples)
    if min(options.rows, options.steps) < 1:
        raise InputError("rows and steps must be at least 1")
    check_size(options.rows * sum(len(sample.words) for sample in samples))


def _guard(rows: Sequence[Labelled]) -> LeakGuard:
    return LeakGuard(prompt for row in rows for prompt in row.prompts)
