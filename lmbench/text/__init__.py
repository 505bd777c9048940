"""Words, vocabularies and the files that they come from."""

from lmbench.settings import Split
from lmbench.text.compression import open_bytes, suffix, uncompressed
from lmbench.text.corpora import TextUnit, read_corpus, read_texts
from lmbench.text.counting import NgramCounts, NgramTable
from lmbench.text.frames import Frame
from lmbench.text.frequencies import Unigram
from lmbench.text.groups import adjacent_groups, groups_of_rows, read_numbers, role_columns
from lmbench.text.joining import Joined
from lmbench.text.labels import check_labels
from lmbench.text.ngrams import find_ngrams, rank_keys, stream
from lmbench.text.places import Place
from lmbench.text.prefixes import PrefixTree
from lmbench.text.ragged import (
    Flags,
    Floats,
    Ints,
    Places,
    Ragged,
    batches_by_length,
    spans,
    starts_run,
)
from lmbench.text.reading import files_in, read_blocks, read_lines, require_text
from lmbench.text.tables import TABLE_SUFFIXES, Record, read_records
from lmbench.text.vocabulary import Vocabulary
from lmbench.text.windows import Windows
from lmbench.text.words import END, UNKNOWN, Texts, Words, open_ended, spell, split_words

__all__ = [
    "END",
    "TABLE_SUFFIXES",
    "UNKNOWN",
    "Flags",
    "Floats",
    "Frame",
    "Ints",
    "Joined",
    "NgramCounts",
    "NgramTable",
    "Place",
    "Places",
    "PrefixTree",
    "Ragged",
    "Record",
    "Split",
    "TextUnit",
    "Texts",
    "Unigram",
    "Vocabulary",
    "Windows",
    "Words",
    "adjacent_groups",
    "batches_by_length",
    "check_labels",
    "files_in",
    "find_ngrams",
    "groups_of_rows",
    "open_bytes",
    "open_ended",
    "rank_keys",
    "read_blocks",
    "read_corpus",
    "read_lines",
    "read_numbers",
    "read_records",
    "read_texts",
    "require_text",
    "role_columns",
    "spans",
    "spell",
    "split_words",
    "starts_run",
    "stream",
    "suffix",
    "uncompressed",
]
