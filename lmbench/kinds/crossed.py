"""Crossed sets: k contexts and k candidates, each candidate right in exactly one context."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import mean

import numpy as np

from lmbench.api import Columns, InputError, ItemRows, Measurement, Requests, Slice, Subject, Tally
from lmbench.kinds.continuations import continuations
from lmbench.kinds.tallies import choose, fingerprint, group, score_columns, too_long
from lmbench.text import Flags, Floats, Ints, Words, spell

Rule = Callable[[Words, Words], str | None]
"""A shortcut: from a context and the candidates to its choice, or to None for a guess."""


@dataclass(frozen=True)
class CrossedSet:
    """Contexts and as many candidates, each of which is right in one context."""

    contexts: tuple[Words, ...]
    answers: Words
    """The candidates. The first is right in the first context, and so on."""
    slices: tuple[Slice, ...]
    source: int | None = None
    """Where an encoder-decoder splits each context. By default, at its end."""
    row_slices: tuple[Slice, ...] = ()
    """One slice for each context on its own. Chance is not exact there."""

    def __post_init__(self) -> None:
        if len(self.contexts) != len(self.answers):
            raise InputError(
                f"a crossed set needs one answer for each context: it has {len(self.answers)} "
                f"for {len(self.contexts)}"
            )

    @property
    def prompts(self) -> Sequence[Words]:
        """What no training row may open with."""
        return self.contexts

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
    """A model that reads only the shared words of a set of k contexts scores exactly 1/k on it."""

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
        rows, margins = choose(scores.logprobs, self._correct, self._candidates)
        first_requests = np.cumsum(self._sizes**2) - self._sizes**2
        apart = np.logical_or.reduceat(too_long(self.requests, scores), first_requests)
        rows[np.repeat(apart, self._sizes)] = np.nan
        ties = int(((rows > 0) & (rows < 1)).sum())
        columns = score_columns(self.requests, scores)
        columns["margin"] = np.repeat(margins, self._candidates)
        columns["outcome"] = np.repeat(rows, self._candidates)
        columns["weight"] = np.repeat(1 / self._candidates, self._candidates)
        tallies = [*self._by_set(self._means(rows)), *self._by_row(rows)]
        return Measurement(tallies, {"ties": ties}, columns)

    def rows(self) -> ItemRows:
        """Each context is an item, and the k of a set weigh 1/k each."""
        contexts = [(s, n) for s in self.sets for n in range(len(s.contexts))]
        spelt = [spell(s.contexts[n]) for s, n in contexts]
        item = np.repeat(np.arange(len(contexts)), self._candidates)
        columns: Columns = {
            "context": [spelt[number] for number in item.tolist()],
            "text": [word for s, _ in contexts for word in s.answers],
            "correct": self._correct,
            "set": np.repeat(np.arange(len(self.sets)) + 1, self._sizes**2),
        }
        return ItemRows(item, [(*s.slices, *s.row_slices[n : n + 1]) for s, n in contexts], columns)

    @cached_property
    def _sizes(self) -> Ints:
        return np.array([len(s.answers) for s in self.sets])

    @cached_property
    def _candidates(self) -> Ints:
        """How many each context has."""
        return np.repeat(self._sizes, self._sizes)

    @cached_property
    def _correct(self) -> Flags:
        return np.concatenate([np.eye(size, dtype=bool).ravel() for size in self._sizes.tolist()])

    def _means(self, rows: Floats) -> Floats:
        """From the credit in each context to that of each set."""
        sizes, means = self._sizes, np.empty(len(self.sets))
        for size in np.unique(sizes):
            chosen = sizes == size
            means[chosen] = rows[np.repeat(chosen, sizes)].reshape(-1, size).mean(1)
        return means

    @cached_property
    def _shortcut_outcomes(self) -> dict[str, Floats]:
        def follow(rule: Rule) -> Floats:
            choices = ((s, rule(context, s.answers)) for s in self.sets for context in s.contexts)
            scores = np.array(
                [word == choice for s, choice in choices for word in s.answers], float
            )
            outcomes, _ = choose(scores, self._correct, self._candidates)
            return self._means(outcomes)

        return {name: follow(rule) for name, rule in self.shortcuts.items()}

    def _by_set(self, outcomes: Floats) -> Iterator[Tally]:
        shared = np.array([s.shared for s in self.sets])
        for part, members in group(s.slices for s in self.sets).items():
            yield Tally(
                part,
                "accuracy",
                outcomes[members],
                items=[self.sets[i] for i in members],
                chance=mean((1 / self._sizes[members]).tolist()),
                shortcuts={name: o[members] for name, o in self._shortcut_outcomes.items()},
                shared=int(shared[members].min()),
            )

    def _by_row(self, rows: Floats) -> Iterator[Tally]:
        slices = (s.row_slices[n : n + 1] for s in self.sets for n in range(len(s.contexts)))
        for part, members in group(slices).items():
            yield Tally(part, "accuracy", rows[members])
