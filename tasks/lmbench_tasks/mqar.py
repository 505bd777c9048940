"""Multi-query associative recall, as in Zoology (Arora et al. 2023).

A row opens with key-value pairs. Each key returns once among random tokens, and the model must
then predict its value, though what follows in the row is just another random token.
"""

from dataclasses import dataclass

import numpy as np

from lmbench.api import ALL, Budget, Episode, InputError, Rows, Setting, TaskSpec, hookimpl, option
from lmbench.kinds import Answer, Answers
from lmbench.text import END, Ints, Ragged, Texts
from lmbench_tasks import probing

POWER = -0.99
ROWS_AT_ONCE = 1024


@dataclass(frozen=True)
class Options:
    pairs: int = option(4, "key-value pairs in a row", 1, probing.MAX_LEVEL)
    length: int = option(64, "tokens in a row", 4, 4 * probing.MAX_LEVEL)
    vocabulary: int = option(256, "tokens: keys are the lower half, values the upper", 8, 2**16)
    rows: int = option(1000, "test rows", 1, probing.MAX_SETS)
    steps: int = probing.steps_option(2000)

    def __post_init__(self) -> None:
        if 4 * self.pairs > self.length or 2 * self.pairs >= self.vocabulary - 1:
            raise InputError(
                f"{self.pairs} pairs need a length of {4 * self.pairs} "
                f"and a vocabulary of {2 * self.pairs + 2}"
            )
        probing.check_size("training rows", self.steps * Budget(0).batch * self.length)
        probing.check_size("test items", self.rows * self.pairs * self.length)


def _draw(rng: np.random.Generator, size: int, options: Options) -> tuple[Ints, Ints]:
    """Rows of tokens, and where each key returns."""
    pairs, half = options.pairs, options.vocabulary // 2

    def distinct(weights: np.ndarray) -> Ints:
        """Sampling without replacement: the earliest of exponential clocks."""
        parts = np.diff([*range(0, size, ROWS_AT_ONCE), size])
        clocks = (rng.standard_exponential((n, len(weights)), np.float32) / weights for n in parts)
        firsts = np.vstack([np.argpartition(part, pairs - 1)[:, :pairs] for part in clocks])
        return rng.permuted(firsts, axis=1)

    keys, values = (
        1 + distinct(np.ones(half - 1)),
        half + distinct(np.ones(options.vocabulary - half)),
    )
    returns = 2 * pairs + 2 * distinct(np.arange(1, options.length // 2 - pairs + 1) ** POWER)
    tokens = rng.integers(options.vocabulary, size=(size, options.length), dtype=np.int32)
    tokens[:, : 2 * pairs : 2], tokens[:, 1 : 2 * pairs : 2] = keys, values
    np.put_along_axis(tokens, returns, keys, axis=1)
    return tokens, returns


def _rows(tokens: Ints, returns: Ints, options: Options) -> Rows:
    size, opening = options.vocabulary, 2 * options.pairs
    ids = np.pad(tokens, ((0, 0), (0, 1)), constant_values=size)
    labels = np.full_like(ids, -1)
    np.put_along_axis(labels, returns + 1, tokens[:, 1:opening:2], axis=1)
    lexicon = [*(f" {token}" for token in range(size)), END]
    texts = Texts(lexicon, Ragged(ids.ravel(), np.full(len(ids), ids.shape[1])))
    return Rows(texts, labels.ravel(), np.full(len(ids), opening))


def episodes(options: Options, setting: Setting) -> list[Episode]:
    rng, budget = np.random.default_rng(setting.random().getrandbits(64)), Budget(options.steps)
    opening, (test, asked) = 2 * options.pairs, _draw(rng, options.rows, options)
    answers = [
        Answer(words[: at + 1], (words[2 * n + 1],), (ALL,), opening)
        for words, returns in zip(
            (tuple(map(str, row)) for row in test.tolist()), asked.tolist(), strict=True
        )
        for n, at in enumerate(returns)
    ]
    tokens, returns = _draw(rng, probing.DEV_ROWS + budget.steps * budget.batch, options)
    tested = {row.tobytes() for row in test[:, :opening]}
    fresh = np.flatnonzero([row.tobytes() not in tested for row in tokens[:, :opening]])
    if len(fresh) <= probing.DEV_ROWS:
        raise InputError("the test rows leave nothing to train on; ask for a larger vocabulary")
    dev, train = (
        _rows(tokens[part], returns[part], options) for part in np.split(fresh, [probing.DEV_ROWS])
    )
    return [Episode([Answers(answers, "accuracy", None, 1 / options.pairs)], train, dev, budget)]


@hookimpl
def lmbench_tasks() -> list[TaskSpec[Options]]:
    return [TaskSpec("mqar", 1, "Zoology's multi-query associative recall", Options, episodes)]
