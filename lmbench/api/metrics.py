"""How a task declares what it measures."""

import math
from dataclasses import dataclass
from typing import Literal, get_args

from lmbench.errors import unknown

Direction = Literal["higher", "lower"]
Transform = Literal["mean", "perplexity", "bits"]

LOWEST_LOGPROB = -700
"""Below this, the perplexity is too large for a float."""


@dataclass(frozen=True)
class Metric:
    """A function of the weighted mean of some outcomes. The result file keeps its declaration."""

    name: str
    title: str
    direction: Direction | None
    """Which way is better. None marks a diagnostic, which has no interval and is not gated."""
    transform: Transform = "mean"
    """`perplexity` and `bits` take outcomes that are log-probabilities in nats."""
    solved: float | None = None
    """The value from which a task counts as solved. Reach and "not learned" go by it."""
    digits: int = 3

    def __post_init__(self) -> None:
        if self.direction is not None and self.direction not in get_args(Direction):
            raise unknown("direction", self.direction, get_args(Direction))
        if self.transform not in get_args(Transform):
            raise unknown("transform", self.transform, get_args(Transform))

    @property
    def of_logprobs(self) -> bool:
        return self.transform != "mean"

    @property
    def sign(self) -> int:
        """1 if a higher outcome is better, and else -1. Both transforms reverse the order."""
        sign = -1 if self.direction == "lower" else 1
        return -sign if self.of_logprobs else sign

    def value(self, mean: float) -> float:
        if self.transform == "perplexity":
            return math.exp(-mean) if mean > LOWEST_LOGPROB else math.inf
        if self.transform == "bits":
            return -mean / math.log(2)
        return mean

    def solves(self, value: float) -> bool:
        if self.solved is None:
            return False
        return value <= self.solved if self.direction == "lower" else value >= self.solved


SOLVED = 0.9
ACCURACY = Metric("accuracy", "accuracy", "higher", solved=SOLVED)
TOP_WORD = Metric("top_word", "top choice per word", "higher", solved=SOLVED)
TOP_STRING = Metric("top_string", "top choice per string", "higher", solved=SOLVED)
