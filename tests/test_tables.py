"""Tables as people save them."""

import bz2
import csv
import gzip
import io
import json
import lzma
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

import lmbench
from lmbench import InputError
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
