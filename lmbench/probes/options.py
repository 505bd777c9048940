"""The options that generated tasks share, and their limits."""

from dataclasses import dataclass

from lmbench.api import InputError, Objective, option

MAX_LEVEL, MAX_SETS, MAX_STEPS = 1024, 10_000, 1_000_000
MAX_WORDS = 50_000_000
"""In the test items of an episode."""


def levels_option(*default: int, about: str = "the ladder", low: int = 1) -> tuple[int, ...]:
    """The option for the levels of a ladder."""
    return option(default, about, low, MAX_LEVEL)


def trained_option(default: int, low: int = 1) -> int:
    """The option for the end of the trained range."""
    return option(default, "the highest level in training", low, MAX_LEVEL)


def sets_option(default: int) -> int:
    """The option for the number of test items."""
    return option(default, "test items at each level", 1, MAX_SETS)


def steps_option(default: int) -> int:
    """The option for the training budget."""
    return option(default, "training budget, in batches of 32 rows", 1, MAX_STEPS)


def objective_option(default: Objective) -> Objective:
    """The option for training on every word or only on answers."""
    return option(default, "which words are trained")


def check_size(words: float) -> None:
    """Refuse test items that would not fit in memory."""
    if words > MAX_WORDS:
        raise InputError(
            f"the test items would hold {words:,.0f} words; the limit is {MAX_WORDS:,}"
        )


@dataclass(frozen=True)
class Options:
    """The options of a `Probe`. Extend it for other defaults, or for more options."""

    levels: tuple[int, ...] = levels_option(4, 8, 12, 16, 24, 32, 64, 128)
    trained: int = trained_option(16)
    rows: int = sets_option(200)
    steps: int = steps_option(1000)
