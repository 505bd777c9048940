"""Texts as words that keep their spacing, so that they join back to the exact text."""

import hashlib
import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import count
from typing import Any, Self

import numpy as np

from lmbench.settings import Split
from lmbench.text.ragged import Ints, Ragged

END = ""
"""The word that ends a text. No other word is empty, so no text can spell it."""
UNKNOWN = "<unk>"

Words = tuple[str, ...]

_LETTER = r"[\w--[\p{Han}\p{Hiragana}]]"
_WORD = rf"{_LETTER}+(?:(?:['\u2019]|(?<=\d)[.,](?=\d)){_LETTER}+)*"
_LONG_TEXT = 1_000_000


@cache
def _pattern(split: Split) -> Any:
    if split == "whitespace":
        return re.compile(r"\s*+\S+")
    import regex

    word = rf"\s*+(?:{UNKNOWN}|{_WORD}|\X)" if split == "words" else rf"{UNKNOWN}|\X"
    return regex.compile(word, regex.VERSION1)


def split_words(text: str, split: Split = "words") -> list[str]:
    """The words of the trimmed text, each with the whitespace before it."""
    return split_untrimmed(text.strip(), split)


def split_untrimmed(text: str, split: Split) -> list[str]:
    """The words of a piece of a longer text, which may begin with whitespace."""
    words: list[str] = _pattern(split).findall(text)
    return words


def _pieces(text: str, split: Split) -> Iterable[str]:
    """The trimmed text in pieces of one or more whole words, cut where that is quickest."""
    text = text.strip()
    if len(text) >= _LONG_TEXT:  # A list of a whole corpus's words would take gigabytes.
        return (match[0] for match in _pattern(split).finditer(text))
    has_only_single_spaces = text.isprintable() and "  " not in text
    if text and has_only_single_spaces:
        return text.replace(" ", "\0 ").split("\0")
    return split_untrimmed(text, split)


def open_ended(words: Iterable[str]) -> list[bool]:
    """Which words end in a letter or digit, so that more of those would lengthen them."""
    import regex

    last_letter = regex.compile(rf"{_LETTER}\Z", regex.VERSION1)
    return [bool(last_letter.search(word)) for word in words]


def bare(words: Iterable[str]) -> list[str]:
    """Words without their spacing. Among characters, a space is a word of its own."""
    return [word.strip() or word for word in words]


def _spaced(word: str) -> str:
    return word if word in {END, ",", ".", ":"} else f" {word}"


def spell(words: Sequence[str]) -> str:
    """Bare words as running English."""
    return "".join(map(_spaced, words)).lstrip()


@dataclass(frozen=True, eq=False)
class Texts:
    """Many texts, as indices into one list of distinct words. Iterate for the plain words."""

    lexicon: Sequence[str]
    ids: Ragged

    @classmethod
    def of(cls, rows: Iterable[Iterable[str]], *, end: bool = False) -> Self:
        """From words that carry their own spacing. With `end`, each text gains `END`."""
        index: dict[str, int] = defaultdict(count().__next__)
        number = index.__getitem__
        ending = [number(END)] if end else []
        ids = array("i")
        lengths = array("q")
        for row in rows:
            numbers = list(map(number, row))
            numbers += ending
            ids.fromlist(numbers)
            lengths.append(len(numbers))
        return cls(list(index), Ragged(np.asarray(ids), np.asarray(lengths)))

    @classmethod
    def split(cls, texts: Iterable[str], split: Split = "words", *, end: bool = False) -> Self:
        """The pattern of a word is slow, so it runs just once on each distinct piece of text."""
        pieces = cls.of((_pieces(text, split) for text in texts), end=end)
        if split == "whitespace":
            return pieces
        words = cls.of(split_untrimmed(piece, split) or [END] for piece in pieces.lexicon)
        return cls(words.lexicon, pieces.ids.expand(words.ids))

    @classmethod
    def spelled(cls, rows: Iterable[Sequence[str]], *, end: bool = False) -> Self:
        """From bare words, spaced as `spell` does."""
        plain = cls.of(rows, end=end)
        lexicon = [*plain.lexicon, *map(_spaced, plain.lexicon)]
        offsets = np.where(plain.ids.positions == 0, 0, len(plain.lexicon))
        return cls(lexicon, Ragged(plain.ids.values + offsets, plain.ids.lengths))

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[Words]:
        return (tuple(map(self.lexicon.__getitem__, row)) for row in self.ids.tolist())

    def bare_rows(self) -> Iterator[Words]:
        """Each text's words without their spacing."""
        return (tuple(map(self.bare_lexicon.__getitem__, row)) for row in self.ids.tolist())

    def take(self, rows: Ints) -> "Texts":
        return Texts(self.lexicon, self.ids.take(rows))

    def text(self, row: int) -> str:
        [words] = self.take(np.array([row]))
        return "".join(words)

    @cached_property
    def bare_lexicon(self) -> list[str]:
        return bare(self.lexicon)

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256(repr(list(self.lexicon)).encode())
        digest.update(self.ids.values.astype("<i4").data)
        digest.update(self.ids.lengths.astype("<i4").data)
        return digest.hexdigest()
