"""The ARPA text format: base-10 log-probabilities and back-off weights, order by order."""

import math
import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from lmbench.api import InputError
from lmbench.text import END, UNKNOWN, Floats, Ints, Vocabulary, read_lines
from lmbench_models.ngram.model import MAX_ORDER, BackoffModel

START_MARK, END_MARK = "<s>", "</s>"
NEVER = -99
"""The log-probability by which the format means zero."""
MISSING_UNKNOWN = -100
"""The log-probability of the unknown word in a file that lists none, as in KenLM."""
LINES_AT_ONCE = 2**16

_Lines = Iterator[tuple[int, str]]


@dataclass(frozen=True, eq=False)
class _Section:
    words: Ints  # [n-gram, word]
    logprobs: Floats
    backoffs: Floats
    lines: Ints


def order_of(path: Path) -> int:
    return len(_header(path, _lines(path)))


def read(path: Path) -> BackoffModel:
    lines = _lines(path)
    sizes = _header(path, lines)
    ids = {END_MARK: Vocabulary.END_ID, UNKNOWN: Vocabulary.UNKNOWN_ID, START_MARK: -1}
    sections = []
    for order, size in enumerate(sizes, 1):
        sections.append(_section(path, lines, order, size, ids))
        following = f"\\{order + 1}-grams:" if order < len(sizes) else "\\end\\"
        number, line = next(lines, (sections[-1].lines.max(initial=0) + 1, ""))
        if line != following:
            raise InputError(f"{path}:{number}: expected {following} after {size} {order}-grams")
    vocabulary = Vocabulary(word for word in ids if word not in {START_MARK, END_MARK})
    return _tables(path, vocabulary, sections)


def _lines(path: Path) -> _Lines:
    numbered = enumerate((line.strip(" \t\n") for line in read_lines(path, compose=False)), 1)
    return (entry for entry in numbered if entry[1])


def _header(path: Path, lines: _Lines) -> list[int]:
    """How many n-grams each order has. It reads up to the first unigram."""
    if not any(line == "\\data\\" for _, line in islice(lines, 1000)):
        raise InputError(f"{path}:1: not an ARPA file: there is no \\data\\ line")
    sizes: list[int] = []
    number = 1
    for number, line in lines:
        if line == "\\1-grams:" and sizes:
            return sizes
        if not (match := re.fullmatch(rf"ngram\s+{len(sizes) + 1}\s*=\s*([0-9]{{1,18}})", line)):
            raise InputError(
                f"{path}:{number}: expected ngram {len(sizes) + 1}=COUNT or \\1-grams:"
            )
        if len(sizes) == MAX_ORDER:
            raise InputError(f"{path}:{number}: the order may be at most {MAX_ORDER}")
        sizes.append(int(match[1]))
    raise InputError(f"{path}:{number}: the file ends within its header")


def _section(path: Path, lines: _Lines, order: int, size: int, ids: dict[str, int]) -> _Section:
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
            if order == 1:
                ids.setdefault(fields[1], len(ids) - 1)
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
    if (wrong := ~(values < np.inf).all(0)).any():
        raise InputError(f"{path}:{numbers[int(wrong.argmax())]}: not a logarithm")
    values = np.where(values == NEVER, -np.inf, values * math.log(10))
    return _Section(np.asarray(words).reshape(-1, order), values[0], values[1], np.asarray(numbers))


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


def write(model: BackoffModel) -> Iterator[str]:
    for word in model.vocabulary.words:
        if word in {START_MARK, END_MARK} or word.isspace():
            raise InputError(f"ARPA cannot hold the word {word!r}; save to a folder instead")
    marked = [END_MARK if word == END else word for word in model.vocabulary.words]
    names = np.array([*marked, START_MARK], object)
    listed = [np.flatnonzero(~np.isnan(logprobs)) for logprobs in model.logprobs]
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
                _log10(model.logprobs[n][part]),
                map(" ".join, zip(*words[::-1], strict=True)),
            ]
            if n < len(model.backoffs):
                columns.append(_log10(model.backoffs[n][part]))
            yield "\n".join(map("\t".join, zip(*columns, strict=True))) + "\n"
    yield "\n\\end\\\n"


def _log10(nats: Floats) -> Iterator[str]:
    return map("{:.8g}".format, np.where(np.isneginf(nats), NEVER, nats / math.log(10)).tolist())
