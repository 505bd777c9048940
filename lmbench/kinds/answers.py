"""Answers that a model must produce: each word has to be its top choice."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lmbench.api import Measurement, NotApplicableError, Requests, Slice, Subject, Tally
from lmbench.kinds.continuations import continuations
from lmbench.kinds.tallies import fingerprint, group, too_long
from lmbench.text import Words, spell


@dataclass(frozen=True)
class Answer:
    prompt: Words
    words: Words
    slices: tuple[Slice, ...]
    source: int | None = None
    """Where an encoder-decoder splits the prompt. By default, at its end."""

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
        whole = np.multiply.reduceat(scores.top, np.cumsum(requests.lengths) - requests.lengths)
        for outcomes in words, whole:
            outcomes[too_long(requests, scores)] = np.nan
        tallies = [
            Tally(
                part,
                metric,
                outcomes[rows],
                items=[self.answers[i] for i in rows],
                chance=self.chance,
            )
            for metric, outcomes in ((self.per_word, words), (self.per_answer, whole))
            for part, rows in group(answer.slices for answer in self.answers).items()
            if metric
        ]
        return Measurement(tallies)
