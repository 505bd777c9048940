"""Choices among sentences: a right candidate should be likelier than every wrong one."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count, repeat
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from lmbench.api import ACCURACY, InputError, ItemRows, Measurement, Requests, Slice, Subject
from lmbench.kinds.tallies import choose, fingerprint, score_columns, tally_slices
from lmbench.text import Flags, Floats, Ints, Place, Split, Texts, Unigram, split_words
from lmbench.text.wrapping import gap_between

Score = Literal["sum", "mean", "slor"]


@dataclass(frozen=True, slots=True)
class Choice:
    """Candidate texts, of which some are correct."""

    texts: tuple[str, ...]
    correct: tuple[bool, ...]
    slices: tuple[Slice, ...]
    place: Place | None = None
    contexts: tuple[str, ...] = ()
    """For each candidate, text that comes before it and is not scored."""
    cells: tuple[Mapping[str, str], ...] = ()
    """For each candidate, the other cells of its row."""

    def candidates(self) -> Iterator[tuple[str, str]]:
        """Each with its context."""
        return zip(self.contexts or repeat(""), self.texts, strict=False)

    def __str__(self) -> str:
        return " | ".join(
            f"{context} {'' if right else '*'}{text}".lstrip()
            for (context, text), right in zip(self.candidates(), self.correct, strict=True)
        )


class Pair(Choice):
    """A minimal pair: a choice between an acceptable sentence and an unacceptable one."""

    def __init__(
        self, good: str, bad: str, slices: tuple[Slice, ...], place: Place | None = None
    ) -> None:
        super().__init__((good, bad), (True, False), slices, place)

    @property
    def good(self) -> str:
        return self.texts[0]

    @property
    def bad(self) -> str:
        return self.texts[1]


@dataclass(frozen=True, eq=False)
class Choices:
    """Each candidate is scored as typed, with no end word."""

    choices: Sequence[Choice]
    split: Split = "words"
    score: Score = "sum"
    train: Texts | None = None
    """The text that word frequencies come from, for SLOR and for a shortcut."""

    def __post_init__(self) -> None:
        if self.score == "slor" and self.train is None:
            raise InputError("score=slor takes its word frequencies from a text: give --train FILE")

    @cached_property
    def requests(self) -> Requests:
        distinct, _ = self._distinct
        texts = (context + gap_between(context, text) + text for context, text in distinct)
        given = [len(split_words(context, self.split)) if context else 0 for context, _ in distinct]
        return Requests(Texts.split(texts, self.split), np.array(given))

    def __iter__(self) -> Iterator[Choice]:
        return iter(self.choices)

    def fingerprint(self) -> str:
        return fingerprint(list(map(_content, self.choices)))

    def rows(self) -> ItemRows:
        candidates = [candidate for each in self.choices for candidate in each.candidates()]
        contexts, texts = zip(*candidates, strict=True)
        columns = {"context": contexts} if any(contexts) else {}
        return ItemRows(
            np.repeat(np.arange(len(self.choices)), self._sizes),
            [each.slices for each in self.choices],
            {**columns, "text": texts, "correct": self._correct},
            [cells for each in self.choices for cells in each.cells or [{}] * len(each.texts)],
        )

    def measure(self, model: Subject) -> Measurement:
        scored = self._score(model)
        if self.score == "mean":
            scored["score"] = scored["logprob"] / np.maximum(scored["tokens"], 1)
        if self.score == "slor":
            scored["score"] = (scored["logprob"] - self._unigram_logprobs) / self.requests.lengths
        columns = {name: column[self._requests_of_rows] for name, column in scored.items()}
        scores = columns.get("score", columns["logprob"])
        outcomes, margins = choose(scores, self._correct, self._sizes)
        columns["margin"] = np.repeat(margins, self._sizes)
        columns["outcome"] = np.repeat(outcomes, self._sizes)
        chances = self._outcomes(np.zeros(len(self.requests)))
        tallies = tally_slices(self.choices, ACCURACY.name, outcomes, chances, self._shortcuts)
        ties = int(((outcomes > 0) & (outcomes < 1)).sum())
        return Measurement(tallies, {"ties": ties}, columns)

    def _score(self, model: Subject) -> dict[str, NDArray[Any]]:
        """A token that begins in the context would leave the start of its candidate unscored.

        Such a candidate gets the log-probability of the whole text minus that of the context.
        """
        requests = self.requests
        scores = model.score(requests)
        scored = score_columns(requests, scores)
        if scores.by_token is None:
            return scored
        first_targets = np.cumsum(requests.lengths) - requests.lengths
        merged = np.flatnonzero(scores.by_token.spanned[first_targets])
        if len(merged):
            texts = requests.texts.take(merged)
            context_ids = texts.ids.cut(texts.ids.starts, requests.context[merged])
            contexts = Texts(texts.lexicon, context_ids)
            scored["logprob"][merged] = _logprobs(model, texts) - _logprobs(model, contexts)
            scored["tokens"][merged] += 1
        return scored

    @cached_property
    def _distinct(self) -> tuple[list[tuple[str, str]], Ints]:
        """The distinct candidates, and which of them each row is. Equal ones thus tie exactly."""
        numbers: dict[tuple[str, str], int] = defaultdict(count().__next__)
        candidates = chain.from_iterable(map(Choice.candidates, self.choices))
        of_rows = np.fromiter(map(numbers.__getitem__, candidates), np.int64)
        return list(numbers), of_rows

    @property
    def _requests_of_rows(self) -> Ints:
        return self._distinct[1]

    @cached_property
    def _sizes(self) -> Ints:
        return np.array([len(each.texts) for each in self.choices])

    @cached_property
    def _correct(self) -> Flags:
        return np.array([right for each in self.choices for right in each.correct])

    @cached_property
    def _unigram_logprobs(self) -> Floats:
        assert self.train is not None
        words = Unigram.of(self.train).score(self.requests.texts)
        return self.requests.totals(words[self.requests.targets])

    @cached_property
    def _shortcuts(self) -> dict[str, Floats]:
        words = self.requests.lengths.astype(float)
        preferences = {"fewer words": -words}
        if self.train is not None:
            preferences["frequent words"] = self._unigram_logprobs / words
        return {rule: self._outcomes(scores) for rule, scores in preferences.items()}

    def _outcomes(self, scores: Floats) -> Floats:
        """Of a rule that gives each request this score."""
        outcomes, _ = choose(scores[self._requests_of_rows], self._correct, self._sizes)
        return outcomes


def _logprobs(model: Subject, texts: Texts) -> Floats:
    requests = Requests.whole(texts)
    return requests.totals(model.score(requests).logprobs)


def _content(choice: Choice) -> object:
    """A plain pair is only its texts, as in the hashes of stored baselines."""
    if choice.correct == (True, False) and not choice.contexts:
        return choice.texts
    return choice.texts, choice.correct, choice.contexts


Pairs = Choices
