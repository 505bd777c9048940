"""Multi-query associative recall, as in Zoology (Arora et al. 2023).

A row opens with key-value pairs. Each key returns once among random tokens, and the model must
then predict its value, though what follows in the row is just another random token. Rows are drawn
as arrays, since this task is run at sizes where a row at a time would be slow.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lmbench import probes
from lmbench.api import ALL, Budget, Episode, InputError, Rows, Setting, TaskSpec, hookimpl, option
from lmbench.kinds import Labelled, LabelledRows, Rule
from lmbench.text import END, Floats, Ints, Ragged, Texts, Words

POWER = -0.99
ROWS_AT_ONCE = 1024
LADDER = (4, 8, 12, 16)


@dataclass(frozen=True)
class Options:
    pairs: tuple[int, ...] | None = option(
        None, "the ladder of key-value pairs in a row (4 8 12 16, as they fit)", 1, probes.MAX_LEVEL
    )
    trained: int | None = option(
        None, "train on the levels up to this one (the lowest)", 1, probes.MAX_LEVEL
    )
    length: int = option(64, "tokens in a row", 4, 4 * probes.MAX_LEVEL)
    vocabulary: int = option(256, "tokens: keys are the lower half, values the upper", 8, 2**16)
    rows: int = option(1000, "test rows at each level", 1, probes.MAX_SETS)
    steps: int = probes.steps_option(2000)

    def __post_init__(self) -> None:
        most = self.levels[-1]
        if not self._fits(most):
            raise InputError(
                f"{most} pairs need a length of {4 * most} and a vocabulary of {2 * most + 2}"
            )
        if not self.trained_levels:
            raise InputError(f"trained must be at least the lowest level, {self.levels[0]}")
        probes.check_size(self.rows * len(self.levels) * self.length)

    @property
    def levels(self) -> list[int]:
        return sorted(set(self.pairs or filter(self._fits, LADDER))) or [LADDER[0]]

    @property
    def trained_levels(self) -> list[int]:
        return [pairs for pairs in self.levels if pairs <= (self.trained or self.levels[0])]

    def _fits(self, pairs: int) -> bool:
        return 4 * pairs <= self.length and 2 * pairs + 2 <= self.vocabulary


@dataclass(frozen=True, eq=False)
class Drawn:
    tokens: Ints  # [row, length]
    returns: Ints
    """[row, pair]: where each key returns."""

    @property
    def openings(self) -> Ints:
        return self.tokens[:, : 2 * self.returns.shape[1]]

    def items(self, trained: bool) -> Iterator[Labelled]:
        """The whole is that of the trained levels, as in Zoology."""
        pairs = self.returns.shape[1]
        level = probes.level("pairs", pairs, pairs if trained else 0)
        for tokens, returns in zip(self.tokens.tolist(), self.returns.tolist(), strict=True):
            words = list(map(str, tokens[: max(returns) + 1]))
            labels: list[str | None] = [None] * len(words)
            for pair, place in enumerate(returns):
                labels[place] = words[2 * pair + 1]
            yield Labelled(words, labels, 2 * pairs, (ALL, level) if trained else (level,))

    def rows(self, vocabulary: int) -> Rows:
        ids = np.pad(self.tokens, ((0, 0), (0, 1)), constant_values=vocabulary)
        labels = np.full_like(ids, -1)
        np.put_along_axis(labels, self.returns + 1, self.openings[:, 1::2], axis=1)
        lexicon = [*(f" {token}" for token in range(vocabulary)), END]
        texts = Texts(lexicon, Ragged(ids.ravel(), np.full(len(ids), ids.shape[1])))
        return Rows(texts, labels.ravel(), np.full(len(ids), self.openings.shape[1]))

    def without(self, test: "Drawn") -> "Drawn":
        tested = {opening.tobytes() for opening in test.openings}
        fresh = [opening.tobytes() not in tested for opening in self.openings]
        if not any(fresh):
            raise InputError("the test rows leave nothing to train on; ask for a larger vocabulary")
        return Drawn(self.tokens[fresh], self.returns[fresh])


def _distinct(rng: np.random.Generator, weights: Floats, size: int, count: int) -> Ints:
    """[size, count], drawn without replacement: the earliest of exponential clocks."""
    parts = []
    for first in range(0, size, ROWS_AT_ONCE):
        shape = min(ROWS_AT_ONCE, size - first), len(weights)
        clocks = rng.standard_exponential(shape, np.float32) / weights
        parts.append(np.argpartition(clocks, count - 1)[:, :count].copy())
    return rng.permuted(np.vstack(parts), axis=1)


def _draw(rng: np.random.Generator, size: int, pairs: int, options: Options) -> Drawn:
    half = options.vocabulary // 2
    keys = 1 + _distinct(rng, np.ones(half - 1), size, pairs)
    values = half + _distinct(rng, np.ones(options.vocabulary - half), size, pairs)
    gap_weights = np.arange(1, options.length // 2 - pairs + 1) ** POWER
    returns = 2 * pairs + 2 * _distinct(rng, gap_weights, size, pairs)
    tokens = rng.integers(options.vocabulary, size=(size, options.length), dtype=np.int32)
    tokens[:, : 2 * pairs : 2] = keys
    tokens[:, 1 : 2 * pairs : 2] = values
    np.put_along_axis(tokens, returns, keys, axis=1)
    return Drawn(tokens, returns)


def oracle(words: Words) -> str:
    return words[words.index(words[-1]) + 1]


SHORTCUTS: dict[str, Rule] = {"first value": lambda words, _: words[1]}


def episodes(options: Options, setting: Setting) -> list[Episode]:
    def generator(stream: str) -> np.random.Generator:
        return np.random.default_rng(setting.random(stream).getrandbits(64))

    tests = {
        pairs: _draw(generator(f"items {pairs}"), options.rows, pairs, options)
        for pairs in options.levels
    }
    trained = options.trained_levels

    def rows(stream: str, size: int) -> Rows:
        rng = generator(stream)
        each = math.ceil(size / len(trained))
        parts = [_draw(rng, each, pairs, options).without(tests[pairs]) for pairs in trained]
        return Rows.joined([part.rows(options.vocabulary) for part in parts])

    budget = Budget(options.steps)
    dev = rows("dev", probes.DEV_ROWS)
    train = probes.in_blocks(lambda n, size: rows(f"rows {n}", size), budget, options.length + 1)
    items = [item for pairs, test in tests.items() for item in test.items(pairs in trained)]
    chance = 1 / len(train.vocabulary)
    return [Episode([LabelledRows(items, (), SHORTCUTS, chance)], train, dev, budget)]


@hookimpl
def lmbench_tasks() -> list[TaskSpec[Options]]:
    summary = "Zoology's multi-query associative recall"
    return [TaskSpec("mqar", 2, summary, Options, episodes, groups=["memory"], oracle=oracle)]
