"""Hard-wrapped prose, whose lines end at a margin and not with a sentence."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise

SAMPLE, BLOCK = 2000, 500
"""The first lines of a file are judged block by block, as a book may open with its contents."""
MARGINS = range(30, 161)
FEWEST_BREAKS = 8
LONGEST_WORD = 15

_SENTENCE_END = re.compile(r"[.!?][\"'\u2019\u201d)]*(?:\s|\Z)|[\u3002\uff01\uff1f]")


def is_wrapped(lines: Sequence[str]) -> bool:
    """Whether these first lines of a file are plainly hard-wrapped."""
    blocks = (lines[first : first + BLOCK] for first in range(0, len(lines), BLOCK))
    return any(_is_wrapped([line.rstrip() for line in block]) for block in blocks)


def _is_wrapped(lines: Sequence[str]) -> bool:
    """Punctuated text in which lines stop mid-sentence just where the next word would not fit."""
    continued = [(line, following) for line, following in pairwise(lines) if line and following]
    breaks = [(line, following) for line, following in continued if line[-1].isalnum()]
    if len(breaks) < max(FEWEST_BREAKS, 0.45 * len(continued)):
        return False
    widths = sorted(len(line) for line, _ in breaks)
    margin = widths[int(0.9 * len(widths))]
    if margin not in MARGINS:
        return False
    # Typists and `fmt` break a little before they must.
    full = sum(_width_with_next_word(*pair) > 0.95 * margin for pair in breaks)
    if full < 0.8 * len(breaks):
        return False
    word_counts = {len(line.split()) for line, _ in continued}
    if len(word_counts) == 1 and word_counts != {1}:  # Cut every so many words, by a program.
        return False
    sentences = len(_SENTENCE_END.findall("\n".join(lines)))
    return sentences >= len(breaks) / 15


def _width_with_next_word(line: str, following: str) -> int:
    word = following.split(maxsplit=1)[0]
    return len(line) + 1 + min(len(word), LONGEST_WORD)


def paragraphs(lines: Iterable[str]) -> Iterator[str]:
    """The lines between blank ones, joined."""
    for has_text, group in groupby(map(str.strip, lines), bool):
        if has_text:
            paragraph = list(group)
            yield ("" if _is_unspaced(paragraph) else " ").join(paragraph)


def gap_between(before: str, after: str) -> str:
    """A space, but for the start of a text and for Chinese and Japanese, which have none."""
    if not before:
        return ""
    touching = before[-1], after[0]
    wide = all(unicodedata.east_asian_width(each) in {"W", "F"} for each in touching)
    korean = any(unicodedata.name(each, "").startswith("HANGUL") for each in touching)
    return "" if wide and not korean else " "


def _is_unspaced(paragraph: Sequence[str]) -> bool:
    """Chinese and Japanese prose has no spaces, so its line breaks stand for none."""
    first = paragraph[0]
    if len(first) <= LONGEST_WORD or " " in first:
        return False
    wide = sum(unicodedata.east_asian_width(character) in {"W", "F"} for character in first)
    return wide > len(first) / 2
