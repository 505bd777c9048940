"""An encoding of tiktoken, whose tokens are strings of bytes."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from lmbench.subword.backends.base import Backend, Encoded, roles_by_name
from lmbench.text import Flags


class Tiktoken(Backend):
    def __init__(self, encoding: Any) -> None:
        self._encoding = encoding
        self.count = encoding.n_vocab
        names = encoding.special_tokens_set
        self.special = {encoding.encode_single_token(name): name for name in sorted(names)}
        self.roles = roles_by_name(self.special)
        self.template = ((), ())
        self.unknown = ()
        self.longest = None

    def encode(self, texts: Sequence[str]) -> Iterator[Encoded]:
        for text in texts:
            ids = self._encoding.encode_ordinary(text)
            edges = accumulate(map(len, self._encoding.decode_tokens_bytes(ids)), initial=0)
            character = [number for number, char in enumerate(text) for _ in char.encode()]
            spans = [(character[start], character[end - 1] + 1) for start, end in pairwise(edges)]
            yield ids, spans

    def decode(self, token: int) -> str:
        return self._bytes(token).decode(errors="replace")

    def spelling(self, token: int) -> str:
        return self.decode(token)

    def find(self, spelling: str) -> int | None:
        try:
            return int(self._encoding.encode_single_token(spelling))
        except KeyError:
            return None

    def word_openers(self, size: int, spaces: Sequence[str]) -> Flags:
        marks = tuple(space.encode() for space in spaces)
        return np.array([self._bytes(token).startswith(marks) for token in range(size)])

    def _bytes(self, token: int) -> bytes:
        """A network may have ids that the encoding lacks."""
        try:
            return bytes(self._encoding.decode_single_token_bytes(token))
        except KeyError:
            return b""
