"""What lmbench needs of a tokenizer."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol

from lmbench.text import Flags

Ids = tuple[int, ...]
Encoded = tuple[list[int], list[tuple[int, int]]]
"""A text's tokens, and the characters at which each starts and ends."""

DROPPED = 2**31
"""The id that stands for a character which the tokenizer leaves out. No network reads it."""
WHITESPACE = [char for char in map(chr, range(0x3001)) if char.isspace()]

_USUAL_NAMES = {
    "bos": {"s", "bos", "sos", "startoftext", "begin_of_text"},
    "eos": {"/s", "eos", "endoftext", "end_of_text"},
    **{role: {role} for role in ("cls", "sep", "mask", "pad", "unk")},
}
ROLES = tuple(_USUAL_NAMES)


class Backend(Protocol):
    count: int
    """One more than the highest id."""
    special: Mapping[int, str]
    roles: Mapping[str, int]
    """The token of each of `ROLES` that has one."""
    template: tuple[Ids, Ids]
    """The tokens that the tokenizer itself puts before and after a text."""
    unknown: Ids
    """The token for text that has no other, if there is one."""
    longest: int | None
    """The most tokens that the tokenizer says its model reads."""

    def encode(self, texts: Sequence[str]) -> Iterator[Encoded]:
        """With no special tokens. Text that spells one stays text."""

    def decode(self, token: int) -> str: ...

    def spelling(self, token: int) -> str:
        """The token's name in the vocabulary."""

    def find(self, spelling: str) -> int | None: ...

    def word_openers(self, size: int, spaces: Sequence[str]) -> Flags | None:
        """For each id below `size`, whether it opens a word after one of these spaces.

        None if the token after a word says nothing about that word's end.
        """


def roles_by_name(special: Mapping[int, str]) -> dict[str, int]:
    """For a tokenizer that declares no roles: `<s>`, `[SEP]`, `<|endoftext|>` and the like."""
    bare = {re.sub(r"[][<>|]", "", name).lower(): token for token, name in special.items()}
    roles = {}
    for role, usual in _USUAL_NAMES.items():
        if present := usual & bare.keys():
            roles[role] = bare[max(present)]
    return roles
