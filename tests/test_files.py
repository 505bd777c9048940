"""Files as people save them."""

import bz2
import csv
import gzip
import io
import json
import lzma
import textwrap
import unicodedata
import zipfile
from random import Random

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lmbench
from lmbench import InputError
from lmbench.api import Rows, Training
from lmbench.text import END, read_corpus, read_texts
from lmbench.text.reading import MAX_LINE
from lmbench_tasks.analogy.questions import Questions
from lmbench_tasks.pairs import Options, read_pairs

PAIRS = [("The café, alas, is shut.", "The café, alas, are shut."), ("NA", "007"), ("null", "他们")]
CSV = "good,bad\n" + '"{}","{}"\n'.format(*PAIRS[0]) + "NA,007\nnull,他们\n"
FORMS = {
    "clean.csv": CSV,
    "bom.csv": "\ufeff" + CSV,
    "crlf.csv": CSV.replace("\n", "\r\n"),
    "cr.csv": CSV.replace("\n", "\r"),
    "upper.CSV": CSV.replace("good,bad", " Sentence Good , SENTENCE_BAD"),
    "gaps.csv": "\n" + CSV.replace("\n", "\n\n,\n"),
    "title.csv": 'My "good" stimuli, 2nd go\n\n' + CSV,
    "trailing.csv": CSV.replace("\n", ",,\n"),
    "decomposed.csv": unicodedata.normalize("NFD", CSV),
    "semicolons.csv": "good;bad\n" + "".join(f"{a};{b}\n" for a, b in PAIRS),
    "quoted.csv": 'sep=;\n"good";"bad"\n' + "".join(f'"{a}"; "{b}"\n' for a, b in PAIRS),
    "extra.tsv": "\tbad\tnote\tgood\n" + "".join(f"1\t{b}\t\t{a} \n" for a, b in PAIRS),
    "lines.jsonl": "\n\n".join(json.dumps({"Sentence_good": a, "bad": b}) for a, b in PAIRS),
    "packed.csv.gz": gzip.compress(CSV.encode()),
    "packed.csv.bz2": bz2.compress(CSV.encode()),
    "packed.CSV.XZ": lzma.compress(CSV.encode()),
}


def pairs(path, **columns):
    return [(row["good"], row["bad"]) for _, row in read_pairs(Options(path, **columns))]


@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_the_clean_pairs(write, name):
    assert pairs(write(name, FORMS[name])) == PAIRS


def test_a_workbook_gives_the_clean_pairs(tmp_path, cli):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in [["Title"], [], ["Good", "Bad"], *PAIRS]:
        sheet.append(row)
    book.save(path := tmp_path / "pairs.xlsx")
    assert pairs(path) == PAIRS
    other = book.create_sheet("Second Go")
    for row in ["good", "bad"], ["a", "b"]:
        other.append(row)
    book.save(path)
    with pytest.raises(InputError, match=r"'Second Go' each hold .* sheet=NAME"):
        pairs(path)
    with pytest.raises(InputError, match="Did you mean Second Go"):
        pairs(path, sheet="secnd go")
    assert pairs(path, sheet="second go") == [("a", "b")]
    scored = cli("score", path, "-muniform", "--column=bad", "--sheet=Second Go", "-fjson").json
    assert [row["text"] for row in scored] == ["b"]


def test_columns_can_be_named(write):
    path = write("p.csv", CSV.replace("good,bad", "richtig,falsch"))
    assert pairs(path, good="richtig", bad="falsch") == PAIRS
    with pytest.raises(InputError, match=r"p.csv:1: .*'richtig', 'falsch'.*good=NAME"):
        pairs(path)


@pytest.mark.parametrize("encoding", ["utf-16", "gb18030"])
def test_another_encoding_can_be_named(write, cli, encoding):
    assert pairs(write("p.csv", CSV.encode(encoding)), encoding=encoding) == PAIRS
    write("t.txt", "他们".encode(encoding))
    command = "score", "-m", "ngram", "--train", "t.txt", "t.txt", "-fjson"
    assert "--encoding" in cli(*command).err
    assert cli(*command, "--encoding", encoding).json[0]["text"] == "他们"
    assert "cannot be read as klingon" in cli(*command, "--encoding", "klingon").err


def test_a_row_of_data_is_not_taken_for_the_header(write):
    assert pairs(write("p.csv", "good;bad\nx,good,bad,y;z\n")) == [("x,good,bad,y", "z")]


def test_paradigms_come_from_a_column_or_the_file_name(write):
    write("set/one.csv", "good,bad\na,b\n")
    write("set/.hidden/x.csv", "junk")
    folder = write("set/two.csv", "good,bad,Paradigm\na,b,islands\n").parent
    assert [paradigm for paradigm, _ in read_pairs(Options(folder))] == ["one", "islands"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("p.csv", "", "p.csv:1: there is no header"),
        ("p.csv", "good,bad\n", "p.csv:1: there are no rows"),
        ("p.csv", "good,bad\na,b\nc,\n", "p.csv:3: 'bad' is empty"),
        ("p.csv", "good,bad\nwell, yes,no\n", "p.csv:2: more cells"),
        ("p.csv", 'good,bad\na,b\n"open,c\nd,e\n', "p.csv:3: .*quotation mark"),
        ("p.csv", "good,bad,Good\na,b,c\n", "p.csv:1: two columns"),
        ("p.csv", "good,bad\ncafé,b\n".encode("cp1252"), "p.csv:2: not UTF-8"),
        ("p.csv", CSV.encode("utf-16"), "p.csv:1: not UTF-8"),
        ("p.jsonl", '{"good": "a", "bad": "b"}\n{"good": ', "p.jsonl:2: expected one JSON"),
        ("p.jsonl", "[1]\n", "p.jsonl:1: expected one JSON"),
        ("p.jsonl", '{"good": "a"}\n', "p.jsonl:1: expected 'sentence_bad',"),
        ("p.xlsx", "good,bad\n", "p.xlsx: not a readable"),
        ("p.csv.gz", gzip.compress(CSV.encode(), mtime=0)[:-12], "damaged gzip"),
        ("p.csv.bz2", bz2.compress(CSV.encode())[:-12], "damaged bz2"),
        ("p.csv.xz", CSV, "damaged lzma"),
        ("p.csv", gzip.compress(CSV.encode(), mtime=0), "p.csv:1: .* gzip data; .* in .gz"),
        ("p.csv", lzma.compress(CSV.encode()), "p.csv:1: .* xz data"),
        ("p.csv", "good,bad\na,b\nc,#NAME?\n", r"p.csv:3: cell B3 holds the error #NAME\?"),
        ("p.csv", "good,bad,paradigm\na,b,x\nc,d,\ne,f,y\ng,h,\n", "p.csv:3: .* repeat each label"),
    ],
)
def test_a_malformed_file_is_named_with_its_line(write, name, content, message):
    with pytest.raises(InputError, match=message):
        pairs(write(name, content))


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


TYPED = {
    "speech": [('"Stop, it is late.', '"Stop, it are late.'), ('It rains."', 'It rain."')],
    "a quotation over rows": [
        ("He runs.", '"He run.'),
        ("We go.", "We goes."),
        ("I do.", 'I is."'),
    ],
    "a quotation over cells": [('"Wait for', 'me."'), ("a", "b")],
    "whole sentences": [('"He runs."', '"He run."')],
    "a tag": [('"Go," he says.', '"Go," he say.')],
    "some commas": [('"Yes, he runs."', '"Yes, he run."'), ("No, we go.", "No, we goes.")],
}


@pytest.mark.parametrize("separator", "\t|")
@pytest.mark.parametrize("name", TYPED)
def test_quotation_marks_in_an_unquoted_table_stay_as_typed(write, name, separator):
    rows = [("good", "bad"), *TYPED[name]]
    path = write("p.tsv", "".join(separator.join(row) + "\n" for row in rows))
    assert pairs(path) == TYPED[name]
    assert [row.place.line for _, row in read_pairs(Options(path))] == [*range(2, len(rows) + 1)]


def as_excel_quotes(rows):
    def cell(text):
        return '"' + text.replace('"', '""') + '"' if set(text) & set('",\n') else text

    return "".join("\t".join(map(cell, row)) + "\r\n" for row in rows)


def as_python_quotes(rows, quoting=csv.QUOTE_MINIMAL):
    csv.writer(text := io.StringIO(), "excel-tab", quoting=quoting).writerows(rows)
    return text.getvalue()


cells = st.text('ab ",;\n', min_size=1, max_size=6).map(str.strip).filter(bool)


@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=4))
def test_a_quoted_tsv_reads_as_it_was_written(tmp_path_factory, written):
    rows, path = [("good", "bad"), *written], tmp_path_factory.mktemp("tsv") / "p.tsv"
    for text in (
        as_excel_quotes(rows),
        as_python_quotes(rows),
        as_python_quotes(rows, csv.QUOTE_ALL),
    ):
        path.write_bytes(text.encode())
        assert pairs(path) == written


def test_a_quotation_over_the_rows_of_one_column_is_ambiguous(write):
    with pytest.raises(InputError, match=r"s\.tsv:2: a quotation runs over several lines"):
        lmbench.score("uniform", write("s.tsv", 'text\n"Stop.\nIt is late."\n'))


@pytest.fixture
def workbook(tmp_path):
    def of(*rows, merged=(), xml=None):
        """`xml` maps what openpyxl writes to what another program would."""
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for cells in merged:
            book.active.merge_cells(cells)
        book.save(draft := io.BytesIO())
        with zipfile.ZipFile(draft) as old, zipfile.ZipFile(tmp_path / "p.xlsx", "w") as new:
            for name in old.namelist():
                content = old.read(name).decode().replace("<v></v>", "<v />")
                for theirs, ours in (xml or {}).items():
                    content = content.replace(theirs, ours)
                new.writestr(name, content)
        return tmp_path / "p.xlsx"

    return of


def test_a_merged_label_belongs_to_each_of_its_rows(workbook):
    path = workbook(
        ["good", "bad", "paradigm", "ratings"],
        [None, None, None, None, None],
        ["a", "b", "x"],
        [],
        ["c", "d"],
        ["e", "f", "y"],
        ["g", "h"],
        merged=["D1:E1", "C3:C5", "C6:C9"],
    )
    found = [(name, row["good"], row.place.line) for name, row in read_pairs(Options(path))]
    assert found == [("x", "a", 3), ("x", "c", 5), ("y", "e", 6), ("y", "g", 7)]


def test_merged_headings_are_not_taken_for_pairs(workbook):
    two_tiers = ["good", "bad", "rating"], [None, None, "mean"], ["a", "b", 5]
    assert pairs(workbook(*two_tiers, merged=["A1:A2", "B1:B2"])) == [("a", "b")]
    with pytest.raises(InputError, match=r"p\.xlsx:2: 'bad' is empty"):
        pairs(workbook(["good", "bad"], ["Block 1"], ["a", "b"], merged=["A2:B2"]))


@pytest.mark.parametrize(
    ("row", "xml", "message"),
    [
        (["=A2", "=B2"], {}, "cell A3 holds a formula with no stored value"),
        (["c", "=B2"], {"<v />": "<v>0</v>"}, "cell B3 holds a formula with no stored value"),
        (["c", "#N/A"], {}, "cell B3 holds the error #N/A"),
        (["c", "d", "#REF!"], {}, "cell C3 holds the error #REF!"),
    ],
)
def test_a_cell_with_no_value_is_named(workbook, row, xml, message):
    with pytest.raises(InputError, match=f"p.xlsx:3: {message}"):
        pairs(workbook(["good", "bad", "paradigm"], ["a", "b", "x"], row, xml=xml))


def test_formulas_are_read_by_their_values_and_only_where_they_are_used(workbook, cli):
    rows = ["good", "bad", "mean", "sd"], ["a", "=A2", "#DIV/0!", "=1/0"], ["=T(1)", "=T(1)"]
    stored = {f'r="{name}"': f'r="{name}" t="str"' for name in ("B2", "A3", "B3")}
    path = workbook(*rows, xml=stored | {"A2</f><v />": "A2</f><v>b</v>"})
    assert pairs(path) == [("a", "b")]
    [text] = cli("score", path, "-muniform", "--column=good", "-fjson").json
    assert text["columns"] == {"bad": "b", "mean": "#DIV/0!", "sd": ""}


def test_escaped_line_breaks_in_a_workbook(workbook):
    path = workbook(["good", "bad"], ["a_x000D_\nb_x000D_", "a_x000d_b id_x1234_"])
    assert pairs(path) == [("a\nb", "a\nb id_x1234_")]


@pytest.mark.parametrize("other", ["Wh island", "wh  island", "wh\u00a0island", "whisland"])
def test_labels_that_differ_only_in_case_or_spacing_are_refused(write, cli, other):
    write("set/1.jsonl", json.dumps({"good": "a", "bad": "b", "UID": "wh island"}))
    write("set/2.jsonl", json.dumps({"good": "a", "bad": "b", "UID": other}))
    for task in "pairs:set", "blimp:set":
        result = cli("run", "-muniform", "-t", task)
        assert result.status == 2
        assert all(part in result.err for part in (repr(other), "'wh island'", "1.jsonl:1"))
    with pytest.raises(InputError, match=r"q\.txt:3: the section .* 'wh island' at .*q\.txt:1"):
        Questions.read(write("q.txt", f": wh island\na b c d\n: {other}\na b c d"))


def test_labels_that_differ_in_a_sign_are_two_slices(write):
    path = write("p.csv", "good,bad,paradigm\na,b,+wh\na,b,-wh\na,b,+wh\n")
    [run] = lmbench.run("uniform", f"pairs:{path}").runs
    assert [part.by["paradigm"] for part in run.slices] == ["+wh", "-wh"]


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
