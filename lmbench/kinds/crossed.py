"""Crossed sets: k contexts and k candidates, each candidate right in exactly one context."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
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
        from_the_end = zip(*map(reversed, self.contexts), strict=False)
        alike = takewhile(lambda words: len(set(words)) == 1, from_the_end)
        return len(list(alike))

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
        """Each set's k * k requests stand together, context by context."""
        rows = [
            (context, (candidate,), crossed.source)
            for crossed in self.sets
            for context in crossed.contexts
            for candidate in crossed.answers
        ]
        return continuations(rows)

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
        contexts = [(each, n) for each in self.sets for n in range(len(each.contexts))]
        spelt = [spell(each.contexts[n]) for each, n in contexts]
        item = np.repeat(np.arange(len(contexts)), self._candidates)
        columns: Columns = {
            "context": [spelt[number] for number in item.tolist()],
            "text": [word for each, _ in contexts for word in each.answers],
            "correct": self._correct,
            "set": np.repeat(np.arange(len(self.sets)) + 1, self._sizes**2),
        }
        slices = [(*each.slices, *each.row_slices[n : n + 1]) for each, n in contexts]
        return ItemRows(item, slices, columns)

    @cached_property
    def _sizes(self) -> Ints:
        return np.array([len(each.answers) for each in self.sets])

    @cached_property
    def _candidates(self) -> Ints:
        """How many each context has."""
        return np.repeat(self._sizes, self._sizes)

    @cached_property
    def _correct(self) -> Flags:
        return np.concatenate([np.eye(size, dtype=bool).ravel() for size in self._sizes.tolist()])

    def _means(self, rows: Floats) -> Floats:
        """From the credit in each context to that of each set."""
        sizes = self._sizes
        means = np.empty(len(self.sets))
        for size in np.unique(sizes):
            chosen = sizes == size
            means[chosen] = rows[np.repeat(chosen, sizes)].reshape(-1, size).mean(1)
        return means

    @cached_property
    def _shortcut_outcomes(self) -> dict[str, Floats]:
        def follow(rule: Rule) -> Floats:
            is_chosen: list[bool] = []
            for crossed in self.sets:
                for context in crossed.contexts:
                    choice = rule(context, crossed.answers)
                    is_chosen += [word == choice for word in crossed.answers]
            outcomes, _ = choose(np.array(is_chosen, float), self._correct, self._candidates)
            return self._means(outcomes)

        return {name: follow(rule) for name, rule in self.shortcuts.items()}

    def _by_set(self, outcomes: Floats) -> Iterator[Tally]:
        shared = np.array([each.shared for each in self.sets])
        for part, members in group(each.slices for each in self.sets).items():
            yield Tally(
                part,
                "accuracy",
                outcomes[members],
                items=[self.sets[i] for i in members],
                chance=mean((1 / self._sizes[members]).tolist()),
                shortcuts={name: each[members] for name, each in self._shortcut_outcomes.items()},
                shared=int(shared[members].min()),
            )

    def _by_row(self, rows: Floats) -> Iterator[Tally]:
        slices = (
            each.row_slices[n : n + 1] for each in self.sets for n in range(len(each.contexts))
        )
        for part, members in group(slices).items():
            yield Tally(part, "accuracy", rows[members])
