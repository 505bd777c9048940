"""A model under examination, briefly trained on a toy language unless it comes trained."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import NamedTuple

import numpy as np

from lmbench.api import Budget, Example, Properties, Requests, Rows, Training
from lmbench.registry import Built, Model
from lmbench.text import UNKNOWN, Floats, Texts, Words, spell

WORDS = ("the", "dog", "cats", "sees", "run", "old", "near", "today")
STRANGER = "zebra"
SOURCE = ("the", "dog")
"""What an encoder-decoder is given to encode before every text."""
TOLERANCE = 1e-4
"""How far float32 rounding may move a log-probability, in nats."""


class CheckFailedError(AssertionError):
    pass


class CheckSkippedError(Exception):
    pass


class Case(NamedTuple):
    """What Hypothesis draws for a check."""

    text: Words
    others: list[Words]
    cut: int
    """A position in `text`."""


@dataclass(frozen=True, eq=False)
class Specimen:
    model: Model
    device: str

    @property
    def properties(self) -> Properties:
        return self.model.properties

    @cached_property
    def built(self) -> Built:
        return self.build(self.device)

    @cached_property
    def words(self) -> Words:
        """Words to make texts of. The last is unknown to a word-level model."""
        vocabulary = self.built.vocabulary
        own = vocabulary.words[2:10] if vocabulary and self.properties.pretrained else WORDS
        return (*(word for word in own if word != UNKNOWN), STRANGER)

    def build(self, device: str) -> Built:
        training = Training(device=device)
        if not self.properties.pretrained:
            rng = Random(0)
            texts = [
                tuple(rng.choices(WORDS, range(8, 0, -1), k=rng.randint(1, 12))) for _ in range(96)
            ]
            train, dev = (
                Rows.of([Example(SOURCE, text) for text in part])
                for part in (texts[16:], texts[:16])
            )
            training = Training(train, dev, Budget(steps=20, batch=8), 0, device)
        return Built.of(self.model, training)

    def requests(self, texts: Sequence[Words], given: int = 0, *, whole: bool = False) -> Requests:
        source = SOURCE if self.properties.needs_source else ()
        sources = np.full(len(texts), len(source))
        spelled = Texts.spelled([(*source, *text) for text in texts])
        return Requests(spelled, sources + given, sources if source else None, whole_words=whole)

    def score(self, texts: Sequence[Words], given: int = 0, *, by: Built | None = None) -> Floats:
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
    return repr(spell(text))
