"""From words to a model's tokens, and back."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

import numpy as np

from lmbench.api import InputError, NotApplicableError
from lmbench.text import END, Flags, Ints, Ragged, Texts, spans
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
    spanned: Flags
    """For each word, whether its first letter lies in a token that began in an earlier word."""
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

    def as_words(self, ids: Ints) -> list[str]:
        """Each token as text without its spacing, and the end token as `END`."""
        texts = self.backend.decode_batch(ids[:, None].tolist(), skip_special_tokens=False)
        pairs = zip(ids.tolist(), texts, strict=True)
        return [END if token in self.specials.end else text.strip() for token, text in pairs]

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

        indents = [len(w) - len(w.lstrip()) if w.strip() else 0 for w in texts.lexicon]
        first_letters = word_ends - word_sizes + np.array(indents)[texts.ids.values]
        last_reached = np.searchsorted(first_letters, ends) - 1
        spanned = np.zeros(len(word_ends), bool)
        spanned[spans(word + 1, np.maximum(last_reached - word, 0))] = True

        kept = ids.values != DROPPED
        ids = Ragged(ids.values[kept], np.bincount(rows[kept], minlength=len(ids)))
        if (highest := int(ids.values.max(initial=0))) >= self.size:
            raise InputError(
                f"the tokenizer does not fit the network: it gives {self.spell((highest,))!r} "
                f"the id {highest:,}, and the network has {self.size:,} tokens"
            )
        return Tokens(ids, word[kept], unknown, spanned, bool(self.prefix))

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
