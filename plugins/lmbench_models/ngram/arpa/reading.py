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
    ranks = [ids[section.words[0]] for section in sections]  # For this order and each higher one.
    keys, logprobs, backoffs = [], [], []
    for n, section in enumerate(sections):
        if n:
            wanted = [
                contexts.astype(np.int64) * radix + ids[longer.words[n]]
                for contexts, longer in zip(ranks[1:], sections[n:], strict=True)
            ]
            table, found = rank_keys(np.concatenate(wanted))
            ranks = np.split(found, np.cumsum([len(part) for part in wanted[:-1]], dtype=int))
        own = ranks[0]
        counts = np.bincount(own)
        if counts.max(initial=0) > 1:
            line = section.lines[counts[own] > 1][-1]
            raise InputError(f"{path}:{line}: this n-gram is listed twice")
        keys.append(table)
        logprobs.append(np.full(len(table), np.nan if n else MISSING_UNKNOWN * math.log(10)))
        backoffs.append(np.zeros(len(table)))
        logprobs[n][own] = section.logprobs
        backoffs[n][own] = section.backoffs
    return BackoffModel(vocabulary, keys, logprobs, backoffs[:-1], {})
