"""Which tokens show that the word before them is over.

They are read from how the tokenizer encodes whitespace. Its decoder is no guide: it may be
missing, or tidy away the space before a full stop.
"""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from lmbench.text import Flags


def word_openers(
    backend: Any, spellings: Sequence[str], spaces: Sequence[str], never_text: Collection[int]
) -> Flags | None:
    """A flag for each token, or None if the token after a word says nothing about its end.

    That is so where a word's last token carries a suffix such as `</w>`, where tokens are whole
    words, and where the tokens keep no trace of whitespace.
    """
    if getattr(backend.model, "end_of_word_suffix", None):
        return None
    if _encoded(backend, " "):
        marks = tuple(mark for space in spaces for mark in _marks(backend, space))
        return np.array([spelling.startswith(marks) for spelling in spellings])
    if continuation := getattr(backend.model, "continuing_subword_prefix", None):
        flags = np.array([bool(s) and not s.startswith(continuation) for s in spellings])
        flags[[token for token in never_text if token < len(flags)]] = False
        return flags
    return None


def _marks(backend: Any, space: str) -> list[str]:
    """How a token that opens with this character may be spelt: encoded, as it is, or as a byte."""
    marks = [_encoded(backend, space) or space, space]
    if space.isascii():
        marks.append(f"<0x{ord(space):02X}>")
    return marks


def _encoded(backend: Any, space: str) -> str:
    """What whitespace between two words becomes before tokens are looked up: `Ġ`, `▁`, nothing."""
    text = f"a{space}b"
    if backend.normalizer is not None:
        text = backend.normalizer.normalize_str(text)
    if backend.pre_tokenizer is not None:
        text = "".join(piece for piece, _ in backend.pre_tokenizer.pre_tokenize_str(text))
    return text.partition("a")[2].rpartition("b")[0]
