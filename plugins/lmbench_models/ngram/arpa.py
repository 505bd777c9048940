"""The ARPA text format: base-10 log-probabilities and back-off weights, order by order."""

import math
import re
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import count, islice
from pathlib import Path
from typing import cast, get_args

import numpy as np

from lmbench.api import InputError, unknown
from lmbench.text import END, UNKNOWN, Floats, Ints, Split, Vocabulary, read_lines
from lmbench_models.ngram.model import MAX_ORDER, BackoffModel

START_MARK, END_MARK = "<s>", "</s>"
NEVER = -99
"""The log-probability by which the format means zero."""
MISSING_UNKNOWN = -100
"""The log-probability of the unknown word in a file that lists none, as in KenLM."""
ROUNDING = 1e-9
"""How far above zero the logarithm of a certainty may have been written."""
SPLIT_COMMENT = "# lmbench --split "
"""KenLM allows comments before the header, and other toolkits any text."""
OTHER_FORMATS = {
    "mmap lm http://kheafield.com": "a KenLM binary; name the ARPA file that it was built from",
    "iARPA": "IRSTLM's iARPA; convert it with compile-lm --text=yes",
    "blmt": "an IRSTLM binary; convert it with compile-lm --text=yes",
}
"""By the start of their first line."""
LINES_AT_ONCE = 2**16

_Lines = Iterator[tuple[int, str]]


@dataclass(frozen=True, eq=False)
class _Section:
    words: Ints  # [n-gram, word]
    logprobs: Floats
    backoffs: Floats
    lines: Ints


@dataclass(frozen=True)
class Header:
    sizes: list[int]
    """How many n-grams each order has."""
    split: Split | None


def outline(path: Path) -> tuple[Header, list[str]]:
    """The header and the ordinary words, without reading the longer n-grams."""
    lines = _lines(path)
    header = _header(path, lines)
    _, spellings = _unigrams(path, lines, header.sizes[0])
    marks = {START_MARK, END_MARK, UNKNOWN, UNKNOWN.upper()}
    return header, [spelling for spelling in spellings if spelling not in marks]


def read(path: Path) -> BackoffModel:
    lines = _lines(path)
    sizes = _header(path, lines).sizes
    unigrams, spellings = _unigrams(path, lines, sizes[0])
    vocabulary, ids = _number(spellings)
    renumbered = np.array([ids[spelling] for spelling in spellings], np.int32)
    sections = [replace(unigrams, words=renumbered[unigrams.words])]
    for order, size in enumerate(sizes[1:], 2):
        _expect(path, lines, f"\\{order}-grams:", sections[-1])
        sections.append(_section(path, lines, order, size, ids))
    _expect(path, lines, "\\end\\", sections[-1])
    if trailing := next(lines, None):
        raise InputError(f"{path}:{trailing[0]}: expected nothing after \\end\\")
    highest = sections[-1]
    _refuse(path, highest.lines[highest.backoffs != 0], "the highest order has no back-off weights")
    model = _tables(path, vocabulary, sections)
    for mark in START_MARK, END_MARK:
        if mark not in spellings:
            raise InputError(
                f"{path}: {mark} is not among the 1-grams; make the model with sentence markers"
            )
    return model


def _unigrams(path: Path, lines: _Lines, size: int) -> tuple[_Section, list[str]]:
    """The first section, and the spellings that its words are indices into."""
    indices: dict[str, int] = defaultdict(count().__next__)
    section = _section(path, lines, 1, size, indices)
    return section, list(indices)


def _number(spellings: list[str]) -> tuple[Vocabulary, dict[str, int]]:
    """The vocabulary, and the id that each spelling in the file stands for."""
    ids = {END_MARK: Vocabulary.END_ID, UNKNOWN: Vocabulary.UNKNOWN_ID, START_MARK: -1}
    taken = set(spellings)
    if not {UNKNOWN, UNKNOWN.upper()} <= taken:  # Beside <unk>, <UNK> is a word of the text.
        ids[UNKNOWN.upper()] = Vocabulary.UNKNOWN_ID
    words = [END, UNKNOWN]
    for spelling in spellings:
        if spelling not in ids:
            # Accents are composed, as in text files. Of two spellings of a word, only one can be.
            composed = unicodedata.normalize("NFC", spelling)
            ids[spelling] = len(words)
            words.append(spelling if composed in taken else composed)
            taken.add(composed)
    return Vocabulary(words), ids


def _expect(path: Path, lines: _Lines, wanted: str, after: _Section) -> None:
    number, line = next(lines, (after.lines.max(initial=0) + 1, ""))
    if line != wanted:
        size, order = after.words.shape
        raise InputError(f"{path}:{number}: expected {wanted} after {size} {order}-grams")


def _refuse(path: Path, numbers: Ints, problem: str) -> None:
    """Stop at the first of these lines, if there is one."""
    if len(numbers):
        raise InputError(f"{path}:{numbers[0]}: {problem}")


def _lines(path: Path) -> _Lines:
    numbered = enumerate((line.strip(" \t\n") for line in read_lines(path, compose=False)), 1)
    return (entry for entry in numbered if entry[1])


def _preamble(path: Path, lines: _Lines) -> Split | None:
    """The split that the file records. It reads up to the header."""
    split = None
    for number, line in islice(lines, 1000):
        if line == "\\data\\":
            return split
        for start, description in OTHER_FORMATS.items():
            if line.startswith(start):
                raise InputError(f"{path}:{number}: not an ARPA file, but {description}")
        if line.startswith(SPLIT_COMMENT):
            split = cast(Split, line.removeprefix(SPLIT_COMMENT))
            if split not in get_args(Split):
                raise InputError(f"{path}:{number}: {unknown('split', split, get_args(Split))}")
    raise InputError(f"{path}:1: not an ARPA file: there is no \\data\\ line")


def _header(path: Path, lines: _Lines) -> Header:
    """It reads up to the first unigram."""
    split = _preamble(path, lines)
    sizes: list[int] = []
    number = 1
    for number, line in lines:
        if line == "\\1-grams:" and sizes:
            return Header(sizes, split)
        if not (match := re.fullmatch(rf"ngram\s+{len(sizes) + 1}\s*=\s*([0-9]{{1,18}})", line)):
            raise InputError(
                f"{path}:{number}: expected ngram {len(sizes) + 1}=COUNT or \\1-grams:"
            )
        if len(sizes) == MAX_ORDER:
            raise InputError(f"{path}:{number}: the order may be at most {MAX_ORDER}")
        sizes.append(int(match[1]))
    raise InputError(f"{path}:{number}: the file ends within its header")


def _section(path: Path, lines: _Lines, order: int, size: int, ids: Mapping[str, int]) -> _Section:
    words, logprobs, backoffs, numbers = array("i"), array("d"), array("d"), array("q")
    number = 0
    for number, line in islice(lines, size):
        fields = line.replace("\t", " ").split(" ")
        if "" in fields:
            fields = [field for field in fields if field]
        try:
            if not order < len(fields) <= order + 2:
                raise ValueError
            logprobs.append(float(fields[0]))
            backoffs.append(float(fields[-1]) if len(fields) > order + 1 else 0.0)
            words.extend(map(ids.__getitem__, fields[1 : order + 1]))
        except ValueError:
            wanted = f"{order}-gram {len(numbers) + 1} of {size}"
            raise InputError(f"{path}:{number}: expected {wanted}, found {line!r:.100}") from None
        except KeyError as word:
            raise InputError(f"{path}:{number}: {word} is not among the 1-grams") from None
        numbers.append(number)
    if len(numbers) < size:
        raise InputError(f"{path}:{number}: the file ends within its {order}-grams")
    values = np.array([logprobs, backoffs])
    at = np.asarray(numbers)
    _refuse(path, at[np.isnan(values[0]) | ~np.isfinite(values[1])], "not a logarithm")
    _refuse(path, at[values[0] > ROUNDING], "a log-probability cannot be positive")
    values = np.where(values == NEVER, -np.inf, values * math.log(10))
    return _Section(np.asarray(words).reshape(-1, order), values[0], values[1], at)


def _tables(path: Path, vocabulary: Vocabulary, sections: list[_Section]) -> BackoffModel:
    """Each order lists its own n-grams, and the contexts that longer ones need."""
    radix = len(vocabulary) + 1
    ranks = [np.zeros(len(section.words), np.int64) for section in sections]
    keys, logprobs, backoffs = [], [], []
    for n, section in enumerate(sections):
        wanted = [
            r * radix + s.words[:, n] % radix for r, s in zip(ranks, sections[n:], strict=True)
        ]
        listed = np.arange(radix if n == 0 else 0)
        table, inverse = np.unique(np.concatenate([*wanted, listed]), return_inverse=True)
        own, *ranks, _ = np.split(inverse, np.cumsum([len(part) for part in wanted]))
        if (repeated := np.bincount(own)[own] > 1).any():
            raise InputError(f"{path}:{section.lines[repeated][-1]}: this n-gram is listed twice")
        keys.append(table)
        logprobs.append(np.full(len(table), np.nan if n else MISSING_UNKNOWN * math.log(10)))
        backoffs.append(np.zeros(len(table)))
        logprobs[n][own], backoffs[n][own] = section.logprobs, section.backoffs
    return BackoffModel(vocabulary, keys, logprobs, backoffs[:-1], {})


def write(model: BackoffModel, split: Split | None = None) -> Iterator[str]:
    for word in model.vocabulary.words:
        if word in {START_MARK, END_MARK} or word.isspace():
            raise InputError(f"ARPA cannot hold the word {word!r}; save to a folder instead")
    marked = [END_MARK if word == END else word for word in model.vocabulary.words]
    names = np.array([*marked, START_MARK], object)
    listed = [np.flatnonzero(~np.isnan(logprobs)) for logprobs in model.logprobs]
    if split:
        yield f"{SPLIT_COMMENT}{split}\n"
    yield "\\data\\\n" + "".join(f"ngram {n}={len(ranks)}\n" for n, ranks in enumerate(listed, 1))
    for n, ranks in enumerate(listed):
        yield f"\n\\{n + 1}-grams:\n"
        for first in range(0, len(ranks), LINES_AT_ONCE):
            part = rank = ranks[first : first + LINES_AT_ONCE]
            words = []
            for keys in model.keys[n::-1]:
                rank, word = np.divmod(keys[rank], len(names))
                words.append(names[word].tolist())
            columns = [
                _log10(np.minimum(model.logprobs[n][part], 0)),  # KenLM refuses even 1e-16.
                map(" ".join, zip(*words[::-1], strict=True)),
            ]
            if n < len(model.backoffs):
                columns.append(_log10(model.backoffs[n][part]))
            yield "\n".join(map("\t".join, zip(*columns, strict=True))) + "\n"
    yield "\n\\end\\\n"


def _log10(nats: Floats) -> Iterator[str]:
    return map("{:.8g}".format, np.where(np.isneginf(nats), NEVER, nats / math.log(10)).tolist())
