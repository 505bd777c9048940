from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lmbench.text import (
    END,
    PrefixTree,
    Ragged,
    Texts,
    Vocabulary,
    Windows,
    find_ngrams,
    split_words,
)
from lmbench.text.counting import count_ngrams

rows = st.lists(st.lists(st.integers(1, 3), min_size=1, max_size=12), min_size=1, max_size=12)


@pytest.mark.parametrize("split", ["words", "whitespace", "chars"])
@given(text=st.text() | st.text(" \t\x1c\u00a0\u0301a.'中"))
def test_words_join_back_to_the_text(split, text):
    words = split_words(text, split)
    assert "".join(words) == text.strip()
    assert END not in words


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Cats didn't sleep.", ["Cats", " didn't", " sleep", "."]),
        ("3.14, or 1,000", ["3.14", ",", " or", " 1,000"]),
        ("他们在 run了。", ["他", "们", "在", " run", "了", "。"]),
        ("a <unk> b", ["a", " <unk>", " b"]),
        ("हिन्दी भाषा", ["हिन्दी", " भाषा"]),
    ],
)
def test_unicode_words(text, words):
    assert split_words(text) == words


def test_markers_are_out_of_band_but_unk_is_the_unknown_word():
    texts = Texts.split(["<s> </s> <unk>"], "whitespace", end=True)
    start, stop, unknown, end = Vocabulary.of(texts).encode(texts).values
    assert (unknown, end) == (Vocabulary.UNKNOWN_ID, Vocabulary.END_ID)
    assert len({start, stop, unknown, end}) == 4


@given(rows)
def test_a_prefix_tree_has_one_node_for_each_distinct_prefix(rows):
    tree = PrefixTree.of(Ragged.of(rows))
    prefixes = [tuple(row[: n + 1]) for row in rows for n in range(len(row))]
    of_sorted = [tuple(row[: n + 1]) for row in tree.rows.tolist() for n in range(len(row))]
    assert [of_sorted[node] for node in tree.nodes] == prefixes
    assert len(set(tree.nodes)) == len(set(prefixes)) == (tree.rows.lengths - tree.shared).sum()


@given(rows, st.integers(1, 6), st.data())
def test_a_window_shows_each_value_the_words_just_before_it(rows, size, data):
    lengths = np.array([len(row) for row in rows])
    numbered = Ragged(np.arange(lengths.sum()), lengths)
    wanted = np.array(sorted(data.draw(st.sets(st.integers(0, lengths.sum() - 1), min_size=1))))
    windows = Windows.slide(numbered, wanted, size)
    assert (windows.rows.values[windows.wanted] == wanted).all()
    assert windows.rows.lengths.max() <= size
    seen, available = windows.rows.positions[windows.wanted], numbered.positions[wanted]
    assert (np.minimum(available, size // 2) <= seen).all()
    assert (seen <= available).all()


@given(rows, rows, st.sampled_from([5, 2**20]), st.integers(1, 50))
def test_ngram_tables_agree_with_a_counter(train, test, radix, block):
    def ngrams(rows, n):
        padded = ([radix - 1, *row, 0] for row in rows)
        return [
            tuple(r[i - n : i]) if i >= n else None for r in padded for i in range(1, len(r) + 1)
        ]

    def stream(rows):
        return np.array([word for [word] in ngrams(rows, 1)])

    levels = list(count_ngrams(stream(train), radix, 4, block))
    ranks = find_ngrams([level.keys for level in levels], stream(test), radix)
    for n, (level, rank) in enumerate(zip(levels, ranks, strict=True), 1):
        expected = Counter(filter(None, ngrams(train, n)))
        found = [level.counts[r] if r >= 0 else 0 for r in rank]
        assert found == [expected[ngram] for ngram in ngrams(test, n)]


@pytest.mark.parametrize("split", ["words", "whitespace", "chars"])
@given(texts=st.lists(st.text("ab1.,'  \t\u00a0\u06dd\u0301\u200c\x1c<unk>猫"), max_size=5))
def test_splitting_many_texts_gives_the_words_of_each(split, texts):
    one_by_one = Texts.of((split_words(text, split) for text in texts), end=True)
    assert Texts.split(texts, split, end=True).fingerprint == one_by_one.fingerprint
