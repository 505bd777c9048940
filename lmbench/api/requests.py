"""What goes into the scoring hook, and what comes out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from lmbench.text import END, Flags, Floats, Ints, Texts, Words, spans


class Request(NamedTuple):
    """One text: the words that are given, and those to score."""

    context: Words
    target: Words
    source: int | None


@dataclass(frozen=True, eq=False)
class Requests:
    """A batch of texts to score. Iterate for plain words, or read the arrays."""

    texts: Texts
    context: Ints
    """For each text, how many of its first words are given. The rest are targets."""
    sources: Ints | None = None
    """For each text, how many of its first words an encoder reads."""
    whole_words: bool = False
    """Whether a word's probability must leave out the longer words that begin with it."""
    top: bool = False
    """Whether `Scores.top` is wanted."""
    distribution: bool = False
    """Whether `Scores.distribution` is wanted."""
    joined: Flags | None = None
    """For each word in `texts.ids.values`, whether it is of one unit with the word before it.

    A masked model hides the rest of the unit. By default, each word is a unit."""

    @classmethod
    def whole(cls, texts: Texts, *, whole_words: bool = False) -> Self:
        """Requests for every word of every text."""
        return cls(texts, np.zeros(len(texts), np.int64), whole_words=whole_words)

    def __len__(self) -> int:
        return len(self.texts)

    def __iter__(self) -> Iterator[Request]:
        sources = [None] * len(self) if self.sources is None else self.sources.tolist()
        for words, given, source in zip(self.texts, self.context.tolist(), sources, strict=True):
            yield Request(words[:given], words[given:], source)

    @property
    def end(self) -> bool:
        """Whether the end of a text is scored: it is then a last target, spelt `END`."""
        return END in self.texts.lexicon

    @property
    def lengths(self) -> Ints:
        """The number of targets of each request."""
        return self.texts.ids.lengths - self.context

    @cached_property
    def targets(self) -> Ints:
        """The index of each target in `texts.ids.values`."""
        return spans(self.texts.ids.starts + self.context, self.lengths)

    @cached_property
    def owners(self) -> Ints:
        """The request that each target belongs to."""
        return np.repeat(np.arange(len(self)), self.lengths)

    def totals(self, per_target: Floats | Ints | Flags) -> Floats:
        """The sum over each request's targets."""
        return np.bincount(self.owners, per_target, len(self)).astype(np.float64)

    def take(self, rows: Ints) -> "Requests":
        sources = None if self.sources is None else self.sources[rows]
        joined = None
        if self.joined is not None:
            ids = self.texts.ids
            joined = self.joined[spans(ids.starts[rows], ids.lengths[rows])]
        texts = self.texts.take(rows)
        context = self.context[rows]
        return replace(self, texts=texts, context=context, sources=sources, joined=joined)


@dataclass(frozen=True, eq=False)
class Distribution:
    """The model's whole distribution at each target or, with subwords, at its first token.

    A target in which no token starts has NaN, NaN and an empty word.
    """

    entropy: Floats
    """In nats."""
    rank: Floats
    """One more than the number of likelier words or tokens."""
    likeliest: Sequence[str]
    """Without its spacing. The end of a text is `END`."""


@dataclass(frozen=True, eq=False)
class TokenScores:
    """The tokens of a model whose tokens are not words. Each belongs to the word it starts in."""

    counts: Ints
    """For each target, how many tokens start in it."""
    logprobs: Floats
    """The plain log-probability of each of those tokens, in order."""
    spanned: Flags
    """For each target, whether its first letter lies in a token that began in an earlier word."""


@dataclass(frozen=True, eq=False)
class Scores:
    """A model's answer to a batch of requests."""

    logprobs: Floats
    """The natural-log probability of each target, request after request."""
    top: Floats | None = None
    """For each target, 1 if it is the likeliest word, 1/m if it ties m ways for that, else 0."""
    windowed: Flags | None = None
    """For each request, whether it was too long for the model to read at once."""
    plain: Floats | None = None
    """The plain `logprobs` of a whole-word batch, if at hand. They save a second call."""
    tokens: int | None = None
    """How many of the model's own tokens were scored, if those are not words."""
    unknown: Flags | None = None
    """For each target, whether the model reads it, or a part of it, as its unknown token.

    The harness fills this in for a model that has a vocabulary."""
    by_token: TokenScores | None = None
    distribution: Distribution | None = None

    @property
    def token_counts(self) -> Ints:
        """For each target, how many tokens start in it. To a word-level model, it is one token."""
        if self.by_token is None:
            return np.ones(len(self.logprobs), np.int32)
        return self.by_token.counts

    @property
    def unknown_flags(self) -> Flags:
        return np.zeros(len(self.logprobs), bool) if self.unknown is None else self.unknown
