"""Files of running text."""

import gzip
import textwrap
from random import Random

import pytest

from lmbench import InputError
from lmbench.api import Rows, Training
from lmbench.text import END, read_corpus, read_texts
from lmbench.text.reading import MAX_LINE
from test_tables import pairs


def test_corpora_in_every_form(write):
    clean = list(read_corpus(write("clean.txt", "a é .\nb\n"), "words"))
    write("books/1.txt", "a é .")
    forms = [
        write("messy.txt", "\ufeff\r\n  a e\u0301 . \r\n \r\nb"),
        write("packed.txt.gz", gzip.compress("a é .\nb\n".encode())),
        write("books/2.TXT.gz", gzip.compress(b"b")).parent,
    ]
    assert [list(read_corpus(path, "words")) for path in forms] == [clean] * 3


def test_wrapped_books_can_be_read_by_paragraph(write, cli):
    write("clean.txt", "a b c .\nb a\nc\n")
    write("books/1.txt", "\r\n a b \r\nc .\r\n \r\n\r\nb\r\na")
    write("books/2.txt", "c")
    write("s.toml", 'train = "books"\nunwrap = true')

    def perplexity(test, *training):
        document = cli("run", "-m", "ngram", "-t", f"perplexity:{test}", *training, "-fjson").json
        return document["runs"][0]["metrics"]["perplexity"]

    clean = perplexity("clean.txt", "--train", "clean.txt")
    assert perplexity("books,text=paragraph", "--train", "books", "--unwrap") == clean
    assert perplexity("clean.txt", "--suite", "s.toml") == clean
    assert perplexity("clean.txt", "--train", "books") > clean
    cli("train", "-m", "ngram", "--train", "books", "--unwrap", "-o", "m")
    models = ["saved:m"], ["ngram", "--train=books", "--unwrap"], ["ngram", "--train=clean.txt"]
    assert (
        len({cli("score", "clean.txt", "-fjson", "-m", *m).json[0]["logprob"] for m in models}) == 1
    )


def test_files_that_a_folder_holds_in_vain_are_named(write, cli):
    for name in "one.txt", "two.docx", ".DS_Store":
        write(f"books/{name}", "a b")
    result = cli("score", "-m", "ngram", "--train", "books", "books/one.txt")
    assert result.status == 0
    assert "only .txt files are read, not two.docx (1 in all)" in result.err


def test_only_running_text_may_have_lines_of_any_length(write):
    corpus = read_corpus(write("text8", " one two" * MAX_LINE), "whitespace")
    assert corpus.ids.lengths.tolist() == [2 * MAX_LINE + 1]
    assert corpus.lexicon == [END, "one", " two", " one"]
    with pytest.raises(InputError, match=r"p\.csv:2: a line may hold"):
        pairs(write("p.csv", "good,bad\n" + "a" * (MAX_LINE + 1)))


def test_a_corpus_on_one_line_spares_its_tail_for_development(write):
    words = [f"w{n}" for n in range(3000)]
    texts = read_corpus(write("c.txt", " ".join(words) + "\nshort"), "whitespace")
    fit, dev = Training(Rows(texts)).held_out()
    assert ["".join(text).split() for text in fit.texts] == [words[:2850], ["short"]]
    assert ["".join(text).split() for text in dev.texts] == [words[2850:]]
    assert {text[-1] for text in [*fit.texts, *dev.texts]} == {END}


@pytest.mark.parametrize("unit", [None, "line", "paragraph", "file"])
@pytest.mark.parametrize(
    "form", ["<s> {} </s>", "<s>{}</s> ", "<S> {} </S>", "<s> <s> {} </s>", "{} </s>", "<s> {}"]
)
def test_markers_around_each_line_are_not_text(write, form, unit):
    lines = ["it rains", "we stay in", "", "it stops"]
    bare = read_corpus(write("bare.txt", "\n".join(lines)), "words", unit=unit)
    marked = write("marked.txt", "\n".join(line and form.format(line) for line in lines))
    assert read_corpus(marked, "words", unit=unit).fingerprint == bare.fingerprint
    assert list(read_texts(marked)) == [(1, "it rains"), (2, "we stay in"), (4, "it stops")]


def test_markers_inside_a_line_are_text(write):
    lines = ["close it with </s>", "a <s> b </s>", "<s> a </s> b"]
    path = write("c.txt", "\n".join([*lines, "<s> </s>", "<s> a </s> <s> b </s>"]))
    assert [text for _, text in read_texts(path)] == [*lines, "a </s> <s> b"]


def sentences(count):
    rng = Random(0)
    words = ["a", "of", "the", "was", "door", "house", "little", "morning", "remembered"]
    return [
        " ".join(rng.choices(words, k=rng.randint(4, 25))).capitalize() + rng.choice("..?")
        for _ in range(count)
    ]


def book(width):
    prose = sentences(60)
    return "\n\n".join(textwrap.fill(" ".join(prose[n : n + 5]), width) for n in range(0, 60, 5))


@pytest.mark.parametrize("width", [40, 72, 120])
def test_a_wrapped_book_stops_until_it_is_said_what_a_text_is(write, cli, width):
    write("books/1.txt", "\n".join(sentences(3000)))
    contents = "".join(f"Chapter {n}\n" for n in range(500))
    wrapped = write("books/2.txt", contents + book(width))
    command = "score", "-m", "ngram:1", "--train", "books", write("t.txt", "The door.")
    stopped = cli(*command)
    assert stopped.status == 2
    assert all(part in stopped.err for part in ("2.txt", "--unwrap", "--keep-lines"))
    assert (cli(*command, "--unwrap").status, cli(*command, "--keep-lines").status) == (0, 0)
    lines = [line for line in wrapped.read_text().splitlines() if line]
    assert len(read_corpus(wrapped, "words", unit="line")) == len(lines)


LINE_BY_LINE = {
    "sentences": sentences(300),
    "sorted by length": sorted(sentences(3000), key=len, reverse=True),
    "no last stop": [f"mr. {line[:-1].lower()}" for line in sentences(300)],
    "a word list": " ".join(sentences(50)).split(),
    "templates": [f"the {n} dogs near the old house sleep{' a' * (n % 2)}" for n in range(300)],
    "so many words": [" ".join(["ab", "cd", ".", "ef"] * 5)] * 300,
}


@pytest.mark.parametrize("name", LINE_BY_LINE)
def test_one_text_a_line_is_not_taken_for_a_wrapped_book(write, name):
    lines = LINE_BY_LINE[name]
    assert len(read_corpus(write("c.txt", "\n".join(lines)), "words")) == len(lines)


def test_public_corpora_are_not_taken_for_wrapped_books(shared):
    for name, lines in ("wikitext-2/valid.txt", 2461), ("scan/tasks.txt", 20_910):
        assert len(read_corpus(shared / "data" / name, "whitespace")) == lines


def test_wrapped_chinese_is_joined_without_spaces(write):
    paragraph = "他们每天早上都在图书馆学习语言学。" * 30
    path = write("c.txt", textwrap.fill(paragraph, 35))
    with pytest.raises(InputError, match="--unwrap"):
        read_corpus(path, "words")
    assert read_corpus(path, "words", unit="paragraph").text(0) == paragraph
