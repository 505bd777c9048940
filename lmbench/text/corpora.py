"""Files of running text: which lines make a text, and what in a line is not text."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Literal

from lmbench.errors import InputError
from lmbench.settings import Split
from lmbench.text.reading import files_in, read_lines
from lmbench.text.words import Texts
from lmbench.text.wrapping import SAMPLE, is_wrapped, paragraphs

TextUnit = Literal["line", "paragraph", "file"]
"""What counts as one text of a corpus. Blank lines part paragraphs."""

_START, _END = ("<s>", "<S>"), ("</s>", "</S>")
_MARKER = re.compile("</?s>", re.IGNORECASE)


def read_texts(path: Path, encoding: str | None = None) -> Iterator[tuple[int, str]]:
    """Each line that holds text, with its number: trimmed, and without `<s> … </s>` around it."""
    for number, line in enumerate(_bare_lines(path, encoding), 1):
        if text := line.strip():
            yield number, text


def read_corpus(
    path: Path, split: Split, encoding: str | None = None, *, unit: TextUnit | None = None
) -> Texts:
    """A file or a folder of `.txt` files. Each text gains an end word.

    With no `unit`, each line is a text, and a file that is plainly hard-wrapped is refused.
    """
    parts = chain.from_iterable(_parts(file, encoding, unit) for file in files_in(path, [".txt"]))
    texts = Texts.split(filter(None, map(str.strip, parts)), split, end=True)
    if not len(texts):
        raise InputError(f"{path}:1: there is no text")
    return texts


def _parts(file: Path, encoding: str | None, unit: TextUnit | None) -> Iterable[str]:
    lines = _bare_lines(file, encoding)
    if unit == "file":
        return ["".join(lines)]
    if unit == "paragraph":
        return paragraphs(lines)
    if unit == "line":
        return lines
    sample = list(islice(lines, SAMPLE))
    if is_wrapped(sample):
        raise InputError(
            f"{file}: its lines are wrapped in mid-sentence. Give --unwrap to join each "
            "paragraph, or --keep-lines if each line is a text (for the file of a task, "
            "text=paragraph or text=line)"
        )
    return chain(sample, lines)


def _bare_lines(path: Path, encoding: str | None) -> Iterator[str]:
    """Every line, less the sentence markers that other toolkits want. Models add their own."""
    lines = read_lines(path, encoding, any_length=True)
    opening = []  # Up to the first line that rules out a single marker on every line.
    all_are_marked = True
    for line in lines:
        opening.append(line)
        if line.strip() and not _has_single_marker(line):
            all_are_marked = False
            break
    if all_are_marked and sum(1 for line in opening if line.strip()) > 1:
        opening = [_MARKER.sub("", line).strip() + "\n" for line in opening]
    for line in chain(opening, lines):
        yield _unenclosed(line) if "<" in line else line


def _has_single_marker(line: str) -> bool:
    text = line.strip()
    return (text.startswith(_START) or text.endswith(_END)) and len(_MARKER.findall(text)) == 1


def _unenclosed(line: str) -> str:
    text = line.strip()
    if not (text.startswith(_START) and text.endswith(_END)):
        return line
    while text.startswith(_START):  # Padding for longer n-grams repeats the markers.
        text = text[len("<s>") :].lstrip()
    while text.endswith(_END):
        text = text[: -len("</s>")].rstrip()
    return text + "\n"
