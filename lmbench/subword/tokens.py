"""From words to a model's tokens, and back."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np

from lmbench.api import Distribution, InputError, NotApplicableError, Requests, Scores
from lmbench.subword.alignment import Alignment
from lmbench.subword.backends.base import DROPPED, WHITESPACE, Backend, Ids
from lmbench.subword.network import Network
from lmbench.subword.options import Options
from lmbench.subword.queries import Predictions
from lmbench.subword.specials import SpecialTokens
from lmbench.text import END, Flags, Ints, Ragged, Texts

TEXTS_AT_ONCE = 4096
_MARKER = re.compile(r"<.+>|\[.+\]")


@dataclass(frozen=True, eq=False)
class Tokens:
    ids: Ragged
    alignment: Alignment
    leading_space: bool


def enclose(rows: Ragged, before: Ids, after: Ids) -> Ragged:
    """The rows, each between these tokens."""
    for token in reversed(before):
        rows = rows.prepend(token)
    for token in after:
        rows = Ragged(np.insert(rows.values, np.cumsum(rows.lengths), token), rows.lengths + 1)
    return rows


@dataclass(frozen=True, eq=False)
class Tokenizer:
    backend: Backend
    specials: SpecialTokens
    size: int
    """How many tokens the network has. The tokenizer may have fewer, or a few more."""
    ordinary: Ints
    """The network's tokens that are not special."""
    markers: frozenset[int]
    """Special tokens such as `<s>`, which no text may spell."""
    prefix: str
    only_space: bool
    _encoded: WeakKeyDictionary[Texts, Tokens] = field(default_factory=WeakKeyDictionary)
    """Texts that are scored again, as at each step of a training, are tokenised once."""

    @classmethod
    def of(cls, backend: Backend, network: Network, options: Options) -> Self:
        size = network.size
        special = backend.special
        return cls(
            backend,
            SpecialTokens.of(backend, network.config, size, options, masked=network.masked),
            size,
            ordinary=np.setdiff1d(np.arange(min(size, backend.count)), list(special)),
            markers=frozenset(token for token, name in special.items() if _MARKER.fullmatch(name)),
            prefix=" " if options.leading_space else "",
            only_space=options.boundary == "space",
        )

    @cached_property
    def boundaries(self) -> Flags | None:
        """Which tokens show that the word before them is over, if any do."""
        flags = self.backend.word_openers(self.size, [" "] if self.only_space else WHITESPACE)
        if flags is None or not flags.any():
            return None
        if not self.only_space:
            flags[list(self.specials.end)] = True
        return flags

    def spell(self, ids: Ids) -> str:
        return "".join(map(self.backend.spelling, ids))

    def encode(self, texts: Texts) -> Tokens:
        """Each text as a whole, with no special token but the end token for an `END`."""
        if texts not in self._encoded:
            self._encoded[texts] = self._aligned(texts)
        return self._encoded[texts]

    def _aligned(self, texts: Texts) -> Tokens:
        if END in texts.lexicon and not self.specials.end:
            raise NotApplicableError("the model has no end token; name one with end=TOKEN")
        ids, offsets = self._encode(texts)
        rows = ids.rows
        lost = np.isin(ids.values, [*self.backend.unknown, DROPPED])
        alignment = Alignment.of(texts, rows, np.maximum(offsets - len(self.prefix), 0), lost)

        kept = ids.values != DROPPED
        ids = Ragged(ids.values[kept], np.bincount(rows[kept], minlength=len(ids)))
        if (highest := int(ids.values.max(initial=0))) >= self.size:
            raise InputError(
                f"the tokenizer does not fit the network: it gives {self.spell((highest,))!r} "
                f"the id {highest:,}, and the network has {self.size:,} tokens"
            )
        return Tokens(ids, replace(alignment, word=alignment.word[kept]), bool(self.prefix))

    def _encode(self, texts: Texts) -> tuple[Ragged, Ints]:
        """The tokens, and the characters of its text that each one spans: [token, start or end]."""
        rows, offsets = [], []
        for first in range(0, len(texts), TEXTS_AT_ONCE):
            part = list(texts.take(np.arange(first, min(first + TEXTS_AT_ONCE, len(texts)))))
            spelt = [self.prefix + "".join(words) for words in part]
            encodings = self.backend.encode(spelt)
            pairs = []
            for words, text, (found, spans) in zip(part, spelt, encodings, strict=True):
                ids = self._as_text(found)
                pairs += spans
                if words[-1] == END:
                    ids.append(self.specials.end[0])
                    pairs.append((len(text), len(text)))
                rows.append(ids)
            offsets.append(np.fromiter(chain.from_iterable(pairs), np.int64))
        return Ragged.of(rows), np.concatenate(offsets).reshape(-1, 2)

    def _as_text(self, ids: list[int]) -> list[int]:
        """Vocabularies such as XLM-R's hold `<s>` as a piece too. As text it is unknown to them."""
        if not self.backend.unknown:
            return ids
        return [self.backend.unknown[0] if token in self.markers else token for token in ids]

    def single_tokens(self, words: Sequence[str]) -> Ints:
        """The token that is each word within a sentence, or -1 if there is no such token."""
        texts = ["a", *(f"a {word}" for word in words)]
        anchor, *found = (ids for ids, _ in self.backend.encode(texts))
        tokens = np.array([ids[-1] if len(ids) == len(anchor) + 1 else -1 for ids in found])
        is_word = np.isin(tokens, self.ordinary) & ~np.isin(tokens, self.backend.unknown)
        return np.where(is_word, tokens, -1)

    def by_word(self, requests: Requests, tokens: Tokens, predictions: Predictions) -> Scores:
        """The plain scores of the targets, from the predictions about their tokens."""
        top = predictions.top if requests.top else None
        scores = tokens.alignment.scores(requests, predictions.logprob, top)
        if not requests.distribution or scores.by_token is None:
            return scores
        counts = scores.by_token.counts
        has_token = counts > 0
        firsts = (np.cumsum(counts) - counts)[has_token]
        entropy = np.full(len(counts), np.nan)
        entropy[has_token] = predictions.entropy[firsts]
        rank = np.full(len(counts), np.nan)
        rank[has_token] = predictions.rank[firsts]
        likeliest = np.full(len(counts), "", object)
        likeliest[has_token] = [
            self._as_word(int(token)) for token in predictions.likeliest[firsts]
        ]
        return replace(scores, distribution=Distribution(entropy, rank, likeliest.tolist()))

    def _as_word(self, token: int) -> str:
        return END if token in self.specials.end else self.backend.decode(token).strip()
