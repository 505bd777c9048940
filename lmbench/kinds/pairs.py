"""Minimal pairs: the acceptable sentence should be the likelier one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lmbench.api import Measurement, Requests, Slice, Subject, Tally
from lmbench.kinds.tallies import credit, fingerprint, group
from lmbench.text import Place, Split, Texts


@dataclass(frozen=True)
class Pair:
    good: str
    bad: str
    slices: tuple[Slice, ...]
    place: Place | None = None

    def __str__(self) -> str:
        return f"{self.good} | *{self.bad}"


@dataclass(frozen=True, eq=False)
class Pairs:
    """Each sentence is scored whole and as typed, with no end word."""

    pairs: Sequence[Pair]
    split: Split = "words"

    @cached_property
    def _sentences(self) -> dict[str, int]:
        """The distinct sentences, numbered. One that recurs is scored once, so it ties exactly."""
        distinct = dict.fromkeys(text for pair in self.pairs for text in (pair.good, pair.bad))
        return {text: number for number, text in enumerate(distinct)}

    @cached_property
    def requests(self) -> Requests:
        return Requests.whole(Texts.split(self._sentences, self.split))

    def __iter__(self) -> Iterator[Pair]:
        return iter(self.pairs)

    def fingerprint(self) -> str:
        return fingerprint([(pair.good, pair.bad) for pair in self.pairs])

    def measure(self, model: Subject) -> Measurement:
        totals = self.requests.totals(model.score(self.requests).logprobs)
        numbers = np.array([(self._sentences[p.good], self._sentences[p.bad]) for p in self.pairs])
        outcomes = credit(totals[numbers])[:, 0]
        tallies = [
            Tally(part, "accuracy", outcomes[rows], items=[self.pairs[i] for i in rows], chance=0.5)
            for part, rows in group(pair.slices for pair in self.pairs).items()
        ]
        return Measurement(tallies, {"ties": int((outcomes == 0.5).sum())})
