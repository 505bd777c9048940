"""Which tokens show that the word before them is over.

They are read from how the tokenizer encodes whitespace. Its decoder is no guide: it may be
missing, or tidy away the space before a full stop.
"""

from typing import Any

import numpy as np

from lmbench.text import Flags
from lmbench_models.hf.tokens import Tokenizer

WHITESPACE = [char for char in map(chr, range(0x3001)) if char.isspace()]


def find_boundaries(tokenizer: Tokenizer, *, only_space: bool) -> Flags | None:
    """A flag for each token, or None if the token after a word says nothing about its end.

    That is so where a word's last token carries a suffix such as `</w>`, where tokens are whole
    words, and where the tokens keep no trace of whitespace.
    """
    backend = tokenizer.backend
    if getattr(backend.model, "end_of_word_suffix", None):
        return None
    spellings = [backend.id_to_token(token) or "" for token in range(tokenizer.size)]
    continuation = getattr(backend.model, "continuing_subword_prefix", None)
    if _encoded(backend, " "):
        spaces = [" "] if only_space else WHITESPACE
        marks = tuple(mark for space in spaces for mark in _marks(backend, space))
        flags = np.array([spelling.startswith(marks) for spelling in spellings])
    elif continuation:
        flags = np.zeros(tokenizer.size, bool)
        flags[tokenizer.ordinary] = True
        flags[list(tokenizer.unknown)] = True
        flags &= [not spelling.startswith(continuation) for spelling in spellings]
    else:
        return None
    if not flags.any():
        return None
    if not only_space:
        flags[list(tokenizer.specials.end)] = True
    return flags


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
