"""From words to a model's tokens, and back."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

import numpy as np

from lmbench.api import InputError, NotApplicableError, Requests
from lmbench.text import END, Flags, Floats, Ints, Ragged, Texts, spans
from lmbench_models.hf.specials import Ids, SpecialTokens
from lmbench_models.hf.unknown import DROPPED, mark_dropped, unknown_token

TEXTS_AT_ONCE = 4096
_MARKER = re.compile(r"<.+>|\[.+\]")


@dataclass(frozen=True, eq=False)
class Tokens:
    ids: Ragged
    word: Ints
    """For each token, the index in `texts.ids.values` of the word in which it starts."""
    unknown: Flags
    """For each word, whether the tokenizer loses some of it: to its unknown token, or outright."""
    leading_space: bool


def enclose(rows: Ragged, before: Ids, after: Ids) -> Ragged:
    """The rows, each between these tokens."""
    for token in reversed(before):
        rows = rows.prepend(token)
    for token in after:
        rows = Ragged(np.insert(rows.values, np.cumsum(rows.lengths), token), rows.lengths + 1)
    return rows


def by_word(
    requests: Requests, word: Ints, logprobs: Floats, top: Floats
) -> tuple[Floats, Floats | None]:
    """From the figures of the scored tokens to those of the target words."""
    target, size = np.searchsorted(requests.targets, word), len(requests.targets)
    sums, misses = (
        np.bincount(target, values, size).astype(float) for values in (logprobs, 1 - top)
    )
    return sums, (misses == 0).astype(float) if requests.top else None


@dataclass(frozen=True, eq=False)
class Tokenizer:
    backend: Any
    specials: SpecialTokens
    size: int
    """How many tokens the network has. The tokenizer may have fewer, or a few more."""
    ordinary: Ints
    """The network's tokens that are not special."""
    markers: frozenset[int]
    """Special tokens such as `<s>`, which no text may spell."""
    unknown: Ids
    """The token for text that has no other, if there is one."""
    longest: int
    """The most tokens that the tokenizer says its model reads."""
    prefix: str

    @classmethod
    def of(cls, tokenizer: Any, specials: SpecialTokens, size: int, *, leading_space: bool) -> Self:
        backend = tokenizer.backend_tokenizer
        backend.no_truncation()
        backend.no_padding()
        backend.encode_special_tokens = True  # Text that spells a special token stays text.
        added = backend.get_added_tokens_decoder()
        special = {token: each.content for token, each in added.items() if each.special}
        ordinary = np.setdiff1d(np.arange(min(size, backend.get_vocab_size())), list(special))
        unknown = unknown_token(backend)
        mark_dropped(backend)
        return cls(
            backend,
            specials,
            size,
            ordinary=ordinary,
            markers=frozenset(token for token, name in special.items() if _MARKER.fullmatch(name)),
            unknown=unknown,
            longest=int(tokenizer.model_max_length),
            prefix=" " if leading_space else "",
        )

    def spell(self, ids: Ids) -> str:
        return "".join(map(self.backend.id_to_token, ids))

    def encode(self, texts: Texts) -> Tokens:
        """Each text as a whole, with no special token but the end token for an `END`."""
        if END in texts.lexicon and not self.specials.end:
            raise NotApplicableError("the model has no end token; name one with end=TOKEN")
        # Characters are counted through all the texts, and an END counts as one.
        word_sizes = np.array([len(word) or 1 for word in texts.lexicon])[texts.ids.values]
        word_ends = np.cumsum(word_sizes)
        text_starts = (word_ends - word_sizes)[texts.ids.starts]
        last_words = texts.ids.starts + texts.ids.lengths - 1

        ids, offsets = self._encode(texts)
        rows = ids.rows
        starts, ends = (text_starts[rows, None] + np.maximum(offsets - len(self.prefix), 0)).T
        word = np.minimum(np.searchsorted(word_ends, starts, "right"), last_words[rows])

        unknown = np.zeros(len(word_ends), bool)
        lost = np.isin(ids.values, [*self.unknown, DROPPED])
        lost_characters = spans(starts[lost], ends[lost] - starts[lost])
        unknown[np.searchsorted(word_ends, lost_characters, "right")] = True

        kept = ids.values != DROPPED
        ids = Ragged(ids.values[kept], np.bincount(rows[kept], minlength=len(ids)))
        if (highest := int(ids.values.max(initial=0))) >= self.size:
            raise InputError(
                f"the tokenizer does not fit the network: it gives {self.spell((highest,))!r} "
                f"the id {highest:,}, and the network has {self.size:,} tokens"
            )
        return Tokens(ids, word[kept], unknown, bool(self.prefix))

    def _encode(self, texts: Texts) -> tuple[Ragged, Ints]:
        """The tokens, and the characters of its text that each one spans: [token, start or end]."""
        rows, offsets = [], []
        for first in range(0, len(texts), TEXTS_AT_ONCE):
            part = list(texts.take(np.arange(first, min(first + TEXTS_AT_ONCE, len(texts)))))
            spelt = [self.prefix + "".join(words) for words in part]
            encodings = self.backend.encode_batch(spelt, add_special_tokens=False)
            pairs = []
            for words, text, found in zip(part, spelt, encodings, strict=True):
                ids = self._as_text(found.ids)
                pairs += found.offsets
                if words[-1] == END:
                    ids.append(self.specials.end[0])
                    pairs.append((len(text), len(text)))
                rows.append(ids)
            offsets.append(np.fromiter(chain.from_iterable(pairs), np.int64))
        return Ragged.of(rows), np.concatenate(offsets).reshape(-1, 2)

    def _as_text(self, ids: list[int]) -> list[int]:
        """Vocabularies such as XLM-R's hold `<s>` as a piece too. As text it is unknown to them."""
        if not self.unknown:
            return ids
        return [self.unknown[0] if token in self.markers else token for token in ids]

    def single_tokens(self, words: Sequence[str]) -> Ints:
        """The token that is each word within a sentence, or -1 if there is no such token."""
        anchor = len(self.backend.encode("a", add_special_tokens=False).ids)
        found = self.backend.encode_batch([f"a {word}" for word in words], add_special_tokens=False)
        tokens = np.array([each.ids[-1] if len(each.ids) == anchor + 1 else -1 for each in found])
        is_word = np.isin(tokens, self.ordinary) & ~np.isin(tokens, self.unknown)
        return np.where(is_word, tokens, -1)
