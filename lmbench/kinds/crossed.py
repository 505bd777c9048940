"""Crossed sets: k contexts and k candidates, each candidate right in exactly one context."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from lmbench.api import Measurement, Requests, Slice, Subject, Tally
from lmbench.kinds.continuations import continuations
from lmbench.kinds.tallies import credit, fingerprint, group, too_long
from lmbench.text import Floats, Words, spell

Rule = Callable[[Words, Words], str | None]
"""A shortcut: from a context and the candidates to its choice, or to None for a guess."""


@dataclass(frozen=True)
class CrossedSet:
    contexts: tuple[Words, ...]
    answers: Words
    """The candidates. The first is right in the first context, and so on."""
    slices: tuple[Slice, ...]
    source: int | None = None
    """Where an encoder-decoder splits each context. By default, at its end."""
    row_slices: tuple[Slice, ...] = ()
    """One slice for each context on its own. Chance is not exact there."""

    @property
    def shared(self) -> int:
        """How many last words the contexts have in common."""
        columns = list(zip(*(reversed(context) for context in self.contexts), strict=False))
        return next((n for n, words in enumerate(columns) if len(set(words)) > 1), len(columns))

    def __str__(self) -> str:
        rows = zip(self.contexts, self.answers, strict=True)
        return " | ".join(f"{spell(context)} → {answer}" for context, answer in rows)


@dataclass(frozen=True, eq=False)
class CrossedSets:
    """Sets of one size. A model that reads only their shared words scores exactly 1/k on each."""

    sets: Sequence[CrossedSet]
    shortcuts: Mapping[str, Rule] = field(default_factory=dict)

    @cached_property
    def requests(self) -> Requests:
        return continuations(
            [(c, (word,), s.source) for s in self.sets for c in s.contexts for word in s.answers]
        )

    def __iter__(self) -> Iterator[CrossedSet]:
        return iter(self.sets)

    def fingerprint(self) -> str:
        return fingerprint(self.requests.texts.fingerprint)

    def measure(self, model: Subject) -> Measurement:
        scores = model.score(self.requests)
        rows = self._judge(scores.logprobs)
        rows[too_long(self.requests, scores).reshape(len(rows), -1).any(1)] = np.nan
        ties = int(((rows > 0) & (rows < 1)).sum())
        return Measurement([*self._by_set(rows.mean(1)), *self._by_row(rows)], {"ties": ties})

    def _judge(self, scores: Floats) -> Floats:
        """From a score for each candidate in each context to the credit in each: [set, context]."""
        size = len(self.sets[0].answers)
        return credit(scores.reshape(-1, size, size)).diagonal(0, 1, 2).copy()

    @cached_property
    def _shortcut_outcomes(self) -> dict[str, Floats]:
        def follow(rule: Rule) -> Floats:
            choices = ((s, rule(context, s.answers)) for s in self.sets for context in s.contexts)
            return np.array([word == choice for s, choice in choices for word in s.answers], float)

        return {name: self._judge(follow(rule)).mean(1) for name, rule in self.shortcuts.items()}

    def _by_set(self, outcomes: Floats) -> Iterator[Tally]:
        shared = np.array([s.shared for s in self.sets])
        for part, members in group(s.slices for s in self.sets).items():
            yield Tally(
                part,
                "accuracy",
                outcomes[members],
                items=[self.sets[i] for i in members],
                chance=1 / len(self.sets[0].answers),
                shortcuts={name: o[members] for name, o in self._shortcut_outcomes.items()},
                shared=int(shared[members].min()),
            )

    def _by_row(self, rows: Floats) -> Iterator[Tally]:
        for part, members in group(s.row_slices for s in self.sets).items():
            contexts = [self.sets[i].row_slices.index(part) for i in members]
            yield Tally(part, "accuracy", rows[members, contexts])
