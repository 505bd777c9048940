"""Answers that a model must produce: each word has to be its top choice."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lmbench.api import (
    Columns,
    ItemRows,
    Measurement,
    NotApplicableError,
    Requests,
    Slice,
    Subject,
)
from lmbench.kinds.continuations import continuations
from lmbench.kinds.tallies import fingerprint, score_columns, tally_slices, too_long
from lmbench.text import Words, spell


@dataclass(frozen=True)
class Answer:
    """A prompt, and the words that must follow it."""

    prompt: Words
    words: Words
    slices: tuple[Slice, ...]
    source: int | None = None
    """Where an encoder-decoder splits the prompt. By default, at its end."""

    @property
    def prompts(self) -> Sequence[Words]:
        """What no training row may open with."""
        return [self.prompt]

    def __str__(self) -> str:
        return f"{spell(self.prompt)} → {spell(self.words)}"


@dataclass(frozen=True, eq=False)
class Answers:
    """Each word is predicted after the right ones before it.

    All the words of an answer are then top choices exactly when greedy decoding gives it.
    """

    answers: Sequence[Answer]
    per_word: str | None = "top_word"
    """The name of the metric for single words, if it is wanted."""
    per_answer: str | None = "top_string"
    chance: float | None = None

    @cached_property
    def requests(self) -> Requests:
        return continuations([(a.prompt, a.words, a.source) for a in self.answers], top=True)

    def __iter__(self) -> Iterator[Answer]:
        return iter(self.answers)

    def fingerprint(self) -> str:
        return fingerprint(self.requests.texts.fingerprint)

    def measure(self, model: Subject) -> Measurement:
        requests = self.requests
        scores = model.score(requests)
        if scores.top is None:
            raise NotApplicableError("the model does not report its top choices")
        words = requests.totals(scores.top) / requests.lengths
        first_targets = np.cumsum(requests.lengths) - requests.lengths
        whole = np.multiply.reduceat(scores.top, first_targets)
        for outcomes in words, whole:
            outcomes[too_long(requests, scores)] = np.nan
        chances = None if self.chance is None else np.full(len(words), self.chance)
        named = (self.per_word, words), (self.per_answer, whole)
        judged = {metric: outcomes for metric, outcomes in named if metric}
        tallies = [
            tally
            for metric, outcomes in judged.items()
            for tally in tally_slices(self.answers, metric, outcomes, chances)
        ]
        scored = score_columns(requests, scores)
        columns = {name: np.tile(column, len(judged)) for name, column in scored.items()}
        return Measurement(tallies, {}, columns | {"outcome": np.concatenate([*judged.values()])})

    def rows(self) -> ItemRows:
        """A row for each answer under each metric."""
        metrics = [name for name in (self.per_word, self.per_answer) if name]
        answers = [*self.answers] * len(metrics)
        columns: Columns = {
            "metric": [metric for metric in metrics for _ in self.answers],
            "context": [spell(answer.prompt) for answer in answers],
            "text": [spell(answer.words) for answer in answers],
            "correct": np.ones(len(answers), bool),
        }
        numbers = np.tile(np.arange(len(self.answers)), len(metrics))
        return ItemRows(numbers, [answer.slices for answer in self.answers], columns)
