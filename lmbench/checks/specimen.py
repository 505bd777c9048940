"""A model under examination, briefly trained on a toy language unless it comes trained."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate
from random import Random
from typing import NamedTuple, Self

import numpy as np

from lmbench import neural
from lmbench.api import Budget, Example, Properties, Requests, Rows, Training
from lmbench.registry import LoadedModel, Model
from lmbench.text import UNKNOWN, Floats, Ints, Texts, Words, spell

WORDS = ("the", "dog", "cats", "sees", "run", "old", "near", "today")
STRANGER = "zebra"
SOURCE = ("the", "dog")
"""What an encoder-decoder is given to encode before every text."""
TOLERANCE = 1e-4
"""How far float32 rounding may move a log-probability, in nats."""
LONGEST = 288
"""Words in a long text: past position 256, with room for a model to read ahead from there."""
LONG_CASES = (20, 70, 150, LONGEST)
"""Lengths that end inside the second chunk, for chunks of 16, 64, 128 and 256 words."""
LAST_WORDS = 10
"""A model that is not causal reads the whole text for each target, so it scores only so many."""


class CheckFailedError(AssertionError):
    pass


class CheckSkippedError(Exception):
    pass


class CheckPartialError(Exception):
    """No fault was found, but the model gives no way to test the whole rule."""


class Case(NamedTuple):
    """One input of a check."""

    text: Words
    others: list[Words]
    cut: int
    """A position in `text`."""


@dataclass(frozen=True, eq=False)
class Specimen:
    model: Model
    device: str
    lengths: list[int] = field(default_factory=list)
    """The longest text of each batch of requests so far, in words."""

    @classmethod
    def of(cls, model: Model, device: str) -> Self:
        """A neural model reads long texts at once, unless the user has set its context.

        A default context would slide a window over them, and hide all later positions.
        """
        options = model.options
        is_neural = isinstance(options, neural.Options) and not model.properties.pretrained
        if is_neural and options.context == type(options).context:
            context = max(options.context or 0, len(SOURCE) + LONGEST + 1)
            with suppress(Exception):  # Its default may be all that the architecture can read.
                widened = cls(replace(model, options=replace(options, context=context)), device)
                widened.score([widened.long_text()])
                return widened
        return cls(model, device)

    @property
    def properties(self) -> Properties:
        return self.model.properties

    @property
    def runs_on_cpu(self) -> bool:
        return "cpu" in self.model.spec.devices

    @cached_property
    def built(self) -> LoadedModel:
        return self.build(self.device)

    @cached_property
    def words(self) -> Words:
        """Words to make texts of. The last is unknown to a word-level model."""
        vocabulary = self.built.vocabulary
        own = vocabulary.words[2:10] if vocabulary and self.properties.pretrained else WORDS
        return (*(word for word in own if word != UNKNOWN), STRANGER)

    def long_text(self, seed: int = 0) -> Words:
        return _wander(self.words, Random(seed))

    @cached_property
    def long_cases(self) -> list[Case]:
        text = self.long_text(1)
        other = self.long_text(2)
        return [Case(text[:size], [other[:3], other], size - 5) for size in LONG_CASES]

    def another(self, word: str) -> str:
        return self.words[self.words.index(word) - 1]

    def build(self, device: str) -> LoadedModel:
        if self.properties.pretrained:
            return LoadedModel.of(self.model, Training(device=device))
        rng = Random(0)
        weights = range(len(WORDS), 0, -1)
        short = [tuple(rng.choices(WORDS, weights, k=rng.randint(1, 12))) for _ in range(96)]
        # A model may size itself by its longest training text.
        long = [_wander(WORDS, rng) for _ in range(2)]
        train = Rows.of([Example(SOURCE, text) for text in short[16:] + long])
        dev = Rows.of([Example(SOURCE, text) for text in short[:16]])
        return LoadedModel.of(
            self.model, Training(train, dev, Budget(steps=20, batch=8), 0, device)
        )

    def requests(
        self, texts: Sequence[Words], given: int | Ints = 0, *, whole: bool = False
    ) -> Requests:
        lengths = np.array([len(text) for text in texts])
        self.lengths.append(int(lengths.max()))
        if not self.properties.causal:
            given = np.maximum(given, lengths - LAST_WORDS)
        source = SOURCE if self.properties.needs_source else ()
        sources = np.full(len(texts), len(source))
        spelled = Texts.spelled([(*source, *text) for text in texts])
        return Requests(spelled, sources + given, sources if source else None, whole_words=whole)

    def score(
        self, texts: Sequence[Words], given: int = 0, *, by: LoadedModel | None = None
    ) -> Floats:
        """The log-probabilities of all words but the first `given` of each text, in one call."""
        return (by or self.built).score(self.requests(texts, given)).logprobs


Check = Callable[[Specimen, Case], None]


def require(condition: object, reason: str) -> None:
    if not condition:
        raise CheckSkippedError(reason)


def expect_same(one: Floats, other: Floats, what: str, tolerance: float = TOLERANCE) -> None:
    close = np.isclose(one, other, rtol=0, atol=tolerance)
    if not close.all():
        first = int(close.argmin())
        raise CheckFailedError(f"{what}: {one[first]:.6f} became {other[first]:.6f} nats")


def show(text: Words) -> str:
    if len(text) <= 12:
        return repr(spell(text))
    return f"'{spell(text[:3])} … {spell(text[-3:])}' ({len(text)} words)"


def _wander(words: Words, rng: Random) -> Words:
    """A long text in which neighbours differ, so that reading the wrong one of them shows."""
    steps = [rng.randint(1, max(len(words) - 1, 1)) for _ in range(LONGEST)]
    return tuple(words[place % len(words)] for place in accumulate(steps))
