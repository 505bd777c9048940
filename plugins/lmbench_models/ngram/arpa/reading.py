"""From an ARPA file to back-off tables."""

import math
import unicodedata
from pathlib import Path

import numpy as np

from lmbench.api import InputError
from lmbench.text import END, UNKNOWN, Ints, Vocabulary, rank_keys
from lmbench_models.ngram.arpa.header import END_MARK, START_MARK, Header, read_header
from lmbench_models.ngram.arpa.sections import Section, SectionReader, refuse
from lmbench_models.ngram.model import BackoffModel

MISSING_UNKNOWN = -100
"""The log-probability of the unknown word in a file that lists none, as in KenLM."""


def outline(path: Path) -> tuple[Header, list[str]]:
    """The header and the ordinary words, without reading the longer n-grams."""
    header = read_header(path)
    reader = SectionReader(path, header)
    reader.section(1)
    marks = {START_MARK, END_MARK, UNKNOWN, UNKNOWN.upper()}
    return header, [spelling for spelling in reader.spellings if spelling not in marks]


def read(path: Path) -> BackoffModel:
    header = read_header(path)
    reader = SectionReader(path, header)
    sections = [reader.section(1)]
    for order in range(2, len(header.sizes) + 1):
        reader.expect(f"\\{order}-grams:", order - 1)
        sections.append(reader.section(order))
    reader.expect("\\end\\", len(sections))
    reader.expect_nothing()
    highest = sections[-1]
    refuse(path, highest.lines[highest.backoffs != 0], "the highest order has no back-off weights")
    vocabulary, ids = _number(reader.spellings)
    model = _tables(path, vocabulary, ids, sections)
    for mark in START_MARK, END_MARK:
        if mark not in reader.spellings:
            raise InputError(
                f"{path}: {mark} is not among the 1-grams; make the model with sentence markers"
            )
    return model


def _number(spellings: list[str]) -> tuple[Vocabulary, Ints]:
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
    ids[START_MARK] = len(words)
    return Vocabulary(words), np.array([ids[spelling] for spelling in spellings], np.int32)


def _tables(path: Path, vocabulary: Vocabulary, ids: Ints, sections: list[Section]) -> BackoffModel:
    """Each order lists its own n-grams, and the contexts that longer ones need.

    For the trigram `a b c`, the rank of `a` gives the key of `a b`, whose rank gives the last key.
    """
    radix = len(vocabulary) + 1
    table = np.arange(radix)
    # For each section from this order up: the rank of each n-gram's first `order` words.
    ranks = [ids.take(section.words[0]) for section in sections]
    keys, logprobs, backoffs = [], [], []
    for order, section in enumerate(sections, 1):
        if order > 1:
            next_words = [ids.take(longer.words[order - 1]) for longer in sections[order - 1 :]]
            table, ranks = _extended(ranks[1:], next_words, radix)
        listed = ranks[0]
        _refuse_repeats(path, section, listed)
        unlisted = MISSING_UNKNOWN * math.log(10) if order == 1 else np.nan
        keys.append(table)
        logprobs.append(np.full(len(table), unlisted))
        logprobs[-1][listed] = section.logprobs
        if order < len(sections):
            backoffs.append(np.zeros(len(table)))
            backoffs[-1][listed] = section.backoffs
    return BackoffModel(vocabulary, keys, logprobs, backoffs, {})


def _extended(contexts: list[Ints], words: list[Ints], radix: int) -> tuple[Ints, list[Ints]]:
    """The keys of all these contexts with their words, and the ranks, section by section."""
    wanted = np.concatenate(contexts, dtype=np.int64)
    wanted *= radix
    wanted += np.concatenate(words)
    keys, ranks = rank_keys(wanted)
    ends = np.cumsum([len(section) for section in words])
    return keys, np.split(ranks, ends[:-1])


def _refuse_repeats(path: Path, section: Section, ranks: Ints) -> None:
    counts = np.bincount(ranks)
    if counts.max(initial=0) > 1:
        line = section.lines[counts[ranks] > 1][-1]
        raise InputError(f"{path}:{line}: this n-gram is listed twice")
