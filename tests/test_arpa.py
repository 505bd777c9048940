import bz2
import csv
import gzip
import lzma
import math
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lmbench
from lmbench import InputError
from lmbench.text import reading
from lmbench_models.ngram import arpa
from support import NGRAMS, build, logprobs
from test_ngram import contexts, corpora, zipf_lines

# A blank first line, a positive back-off, no <unk>, and a trigram whose bigrams are both missing.
ODD = r"""
\data\
ngram 1=4
ngram 2=1
ngram 3=1

\1-grams:
-99	<s>	-0.5
-1	</s>
-0.25	a	0.125
-2	b

\2-grams:
-0.75	<s> a	-3

\3-grams:
-0.0625	a b a

\end\
"""


def log10(path, text):
    return logprobs(build(f"arpa:{path}"), text, end=True) / math.log(10)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("m.arpa", ODD),
        ("m.arpa.gz", gzip.compress(ODD.encode(), mtime=0)),
        ("m.arpa.bz2", bz2.compress(ODD.encode())),
        ("m.arpa.xz", lzma.compress(ODD.encode())),
        ("m.arpa", "\ufeffMade by hand" + ODD.replace("\n", " \r\n").replace("\t", "  ")),
    ],
)
def test_back_off_by_hand(write, name, content):
    expected = [-0.75, -3 + 0.125 - 2, -0.0625, 0.125 - 100, -1]
    assert log10(write(name, content), "a b a z") == pytest.approx(expected)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\\data\\", "data", ":1: not an ARPA file"),
        ("ngram 2=1", "ngram 2=one", ":4: expected ngram 2=COUNT"),
        ("ngram 1=4", "ngram 1=5", ":13: expected 1-gram 5 of 5"),
        ("ngram 1=4", "ngram 1=3", r":11: expected \\2-grams:"),
        ("-2\tb", "x\tb", ":11: expected 1-gram 4"),
        ("-2\tb", "nan\tb", ":11: not a logarithm"),
        ("a b a", "a c a", ":17: 'c' is not among"),
        ("-1\t</s>", "-1\tb", ":11: this n-gram is listed twice"),
        ("\\end\\", "", r":18: expected \\end"),
        ("\\end\\", "\\end\\\n\\data\\", ":20: expected nothing after"),
        ("-2\tb", "2\tb", ":11: a log-probability cannot be positive"),
        ("0.125", "-inf", ":10: not a logarithm"),
        ("a b a", "a b a\t-1", ":17: the highest order has no back-off"),
        ("<s>", "c", ": <s> is not among the 1-grams"),
        ("</s>", "c", ": </s> is not among the 1-grams"),
        ("\n\\data", "iARPA\n\\data", ":1: .* IRSTLM's iARPA; .* compile-lm"),
        (
            "\n\\data",
            "mmap lm http://kheafield.com/code format version 5\n\0",
            ":1: .* KenLM binary",
        ),
        ("\n\\data", "# lmbench --split bytes\n\\data", ":1: unknown split 'bytes'"),
    ],
)
def test_damage_is_named_with_its_line(write, cli, old, new, message):
    path = write("m.arpa", ODD.replace(old, new))
    with pytest.raises(InputError, match=f"m.arpa{message}"):
        arpa.read(path)
    assert cli("run", "-m", "arpa:m.arpa", "-t", "agreement:1,steps=1").status == 2


@given(st.integers(0, len(ODD)), st.integers(0, 9), st.text("\\\n\t -=19ab<s>", max_size=4))
def test_any_damage_gives_a_model_or_an_input_error(tmp_path_factory, at, removed, added):
    path = tmp_path_factory.mktemp("arpa") / "m.arpa"
    path.write_text(ODD[:at] + added + ODD[at + removed :])
    with suppress(InputError):
        assert len(log10(path, "a b a z")) == 5


@pytest.mark.parametrize("name", NGRAMS)
@given(corpus=corpora, text=contexts.filter(bool))
def test_an_export_reads_back_as_the_same_model(tmp_path_factory, name, corpus, text):
    model, path = build(name, corpus), tmp_path_factory.mktemp("arpa") / "m.arpa"
    path.write_bytes(b"".join(arpa.write(model.instance)))
    assert log10(path, text) * math.log(10) == pytest.approx(
        logprobs(model, text, end=True), abs=1e-6
    )


@pytest.mark.parametrize("name", [name for name in NGRAMS if "mle" not in name])
def test_kenlm_scores_an_export_as_we_do(write, tmp_path, name):
    kenlm = pytest.importorskip("kenlm")
    lines = zipf_lines()
    lmbench.train(name, write("train.txt", "\n".join(lines[50:])), out=tmp_path / "m.arpa")
    theirs, ours = kenlm.Model(str(tmp_path / "m.arpa")), build(name, lines[50:])
    expected = [score for line in lines[:50] for score, *_ in theirs.full_scores(line)]
    assert logprobs(ours, *lines[:50], end=True) / math.log(10) == pytest.approx(expected, abs=1e-5)


def with_words(*words):
    """`ODD` with more unigrams, of log10 probability -3, -4 and so on."""
    lines = "".join(f"-{n}\t{word}\n" for n, word in enumerate(words, 3))
    return ODD.replace("1=4", f"1={4 + len(words)}").replace("-2\tb\n", f"-2\tb\n{lines}")


def test_the_unknown_word_may_be_in_capitals(write):
    assert log10(write("m.arpa", with_words("<UNK>")), "b z <UNK>")[1:3] == pytest.approx([-3, -3])
    both = write("m.arpa", with_words("<unk>", "<UNK>"))
    assert log10(both, "b z <UNK>")[1:3] == pytest.approx([-3, -4])


def test_capital_unk_scores_as_in_kenlm(shared):
    assert log10(shared / "faults/capital-unk.arpa", "b zz a").sum() == pytest.approx(-3.55)


def test_accents_match_however_the_file_spells_them(write):
    path = write("m.arpa", with_words("e\u0301", "o\u0308", "ö").replace("a b a", "a b e\u0301"))
    assert log10(path, "a b é é ö")[2:5] == pytest.approx([-0.0625, -3, -5])


@pytest.mark.parametrize("name", ["m.arpa", "m.arpa.xz"])
def test_an_export_records_its_split(write, cli, name):
    text = write("t.txt", "a well-known cat.\nthe cat, too\n")
    cli("train", "-m", "ngram", "--train", text, "--split", "whitespace", "-o", name)
    [trained, _] = lmbench.score("ngram", text, train=text, split="whitespace")
    [read, _] = lmbench.score(f"arpa:{name}", text)
    assert [word.word for word in read.words] == ["a", " well-known", " cat."]
    assert read.logprob == pytest.approx(trained.logprob)
    with pytest.raises(InputError, match="trained with --split whitespace, not words"):
        lmbench.score(f"arpa:{name}", text, split="words")
    with pytest.raises(InputError, match="made with --split whitespace, not words"):
        lmbench.score(f"arpa:{name},split=words", text)


def test_foreign_words_that_the_split_cannot_produce_stop_only_real_text(write, cli):
    write("m.arpa", with_words("<UNK>", "no\u00a0break", "well-known"))
    write("t.txt", "a well-known b")

    def run(model, *options, task="perplexity:t.txt"):
        return cli("run", "-m", model, "-t", task, *options)

    for stopped in run("arpa:m.arpa"), cli("score", "-m", "arpa:m.arpa", "t.txt"):
        assert stopped.status == 2
        assert "'well-known'. Give --split whitespace" in stopped.err
    assert run("arpa:m.arpa", "--split=whitespace").status == 0
    assert run("arpa:m.arpa,split=words").status == 0
    assert run("arpa:m.arpa", task="agreement:1,steps=1").status == 0


def test_text_that_spells_a_marker_is_not_exported_as_one(write, cli):
    write("train.txt", "a </s> b")
    result = cli(
        "train", "-m", "ngram", "--train", "train.txt", "--split", "whitespace", "-o", "m.arpa"
    )
    assert result.status == 2
    assert "'</s>'" in result.err


def test_the_scores_that_kenlm_expects_of_its_test_model(shared):
    model = arpa.read(shared / "data/arpa/test.arpa")
    marks = {"<s>": model.start, "</s>": 0}
    with (shared / "reference/arpa_scores.tsv").open() as file:
        rows = list(csv.reader(file, delimiter="\t"))[1:]
    assert len(rows) == 42
    for context, word, expected in rows:
        ids = [marks.get(w, model.vocabulary.ids([w])[0]) for w in [*context.split(), word]]
        # With no start marker, which the scoring hook would add.
        contexts, ngrams = model._ranks(np.array(ids), np.arange(len(ids)))
        for ranks in contexts:
            ranks[0] = -1
        found = model._back_off(contexts, ngrams)[-1] / math.log(10)
        assert found == pytest.approx(float(expected), rel=1e-5)


def test_lines_keep_their_numbers_across_blocks(write, monkeypatch):
    monkeypatch.setattr(reading, "FIRST_BLOCK", 7)
    monkeypatch.setattr(reading, "LARGEST_BLOCK", 7)
    spaced = ODD.replace("\n", "\r\n \r\n")
    assert log10(write("m.arpa", spaced), "a b a")[2] == pytest.approx(-0.0625)
    with pytest.raises(InputError, match=r"m\.arpa:33: 'c' is not among"):
        arpa.read(write("m.arpa", spaced.replace("a b a", "a c a")))
    with pytest.raises(InputError, match=r"m\.arpa:17: not UTF-8"):
        arpa.read(write("m.arpa", ODD.encode().replace(b"a b a", b"a \xe9 a")))


def test_words_that_mean_something_in_csv_stay_words(write, tmp_path):
    text = write("t.txt", '"a b" "" null NaN # , \\ 1e5 \u00e9\n' * 2)
    lmbench.train("ngram", text, split="whitespace", out=tmp_path / "m.arpa")
    [trained, _] = lmbench.score("ngram", text, train=text, split="whitespace")
    [read, _] = lmbench.score(f"arpa:{tmp_path}/m.arpa", text)
    assert read.logprob == pytest.approx(trained.logprob, abs=1e-6)
