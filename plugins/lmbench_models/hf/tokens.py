"""From words to a model's tokens, and back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Self

import numpy as np

from lmbench.api import Requests
from lmbench.text import END, Flags, Floats, Ints, Ragged, Texts

TEXTS_AT_ONCE = 4096


@dataclass(frozen=True, eq=False)
class Tokens:
    ids: Ragged
    word: Ints
    """For each token, the index in `texts.ids.values` of the word in which it starts."""
    unit: Ints
    """For each token, which of the tokenizer's own words it is a piece of, within its text."""
    leading_space: bool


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
    start: int
    end: int
    mask: int | None
    prefix: str

    @classmethod
    def of(cls, tokenizer: Any, config: Any, *, masked: bool, leading_space: bool) -> Self:
        def first(*names: str) -> int:
            for name in names:
                for holder in tokenizer, config:
                    if isinstance(found := getattr(holder, f"{name}_token_id", None), int):
                        return found
            raise ValueError(f"it has no {names[0]} token")

        backend = getattr(tokenizer, "backend_tokenizer", None)
        if backend is None or backend.get_vocab_size() <= len(tokenizer.all_special_ids):
            raise ValueError("it has no tokenizer that reports offsets (tokenizer.json)")
        backend.no_truncation()
        backend.no_padding()
        backend.encode_special_tokens = True  # Text that spells a special token stays text.
        prefix = " " * leading_space
        if masked:
            return cls(backend, first("cls", "bos"), first("sep", "eos"), first("mask"), prefix)
        return cls(backend, first("bos", "cls", "eos"), first("eos", "sep", "bos"), None, prefix)

    def encode(self, texts: Texts) -> Tokens:
        """Each text as a whole, with no special token but the end token for an `END`."""
        sizes = np.array([len(word) or 1 for word in texts.lexicon])[texts.ids.values]
        word_ends = np.cumsum(sizes)
        ids, starts, units = (Ragged.of(rows) for rows in zip(*self._encodings(texts), strict=True))
        text_starts = (word_ends - sizes)[texts.ids.starts]
        within = np.maximum(starts.values - len(self.prefix), 0)
        word = np.searchsorted(word_ends, text_starts[ids.rows] + within, "right")
        last = texts.ids.starts + texts.ids.lengths - 1
        return Tokens(ids, np.minimum(word, last[ids.rows]), units.values, bool(self.prefix))

    def _encodings(self, texts: Texts) -> Iterator[tuple[list[int], list[int], list[int]]]:
        rows = iter(texts)
        while part := list(islice(rows, TEXTS_AT_ONCE)):
            spelt = [self.prefix + "".join(words) for words in part]
            encodings = self.backend.encode_batch(spelt, add_special_tokens=False)
            for words, text, found in zip(part, spelt, encodings, strict=True):
                ends = words[-1] == END
                yield (
                    found.ids + [self.end] * ends,
                    [start for start, _ in found.offsets] + [len(text)] * ends,
                    found.word_ids + [-1] * ends,
                )

    def boundaries(self, size: int, *, only_space: bool) -> Flags:
        """The tokens that put whitespace after a word, as decoding shows, and the end token."""
        anchor = self.backend.encode("a", add_special_tokens=False).ids
        after = len(self.backend.decode(anchor))
        decoded = self.backend.decode_batch([[*anchor, token] for token in range(size)])
        firsts = [text[after : after + 1] for text in decoded]
        flags = np.array([first == " " if only_space else first.isspace() for first in firsts])
        flags[self.end] = not only_space
        return flags

    def single_tokens(self, words: Sequence[str]) -> Ints:
        """The token that is each word within a sentence, or -1 if there is no such token."""
        anchor = len(self.backend.encode("a", add_special_tokens=False).ids)
        found = self.backend.encode_batch([f"a {word}" for word in words], add_special_tokens=False)
        return np.array([each.ids[-1] if len(each.ids) == anchor + 1 else -1 for each in found])
