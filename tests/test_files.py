"""Files as people save them."""

import gzip
import json
import unicodedata

import openpyxl
import pytest

from lmbench import InputError
from lmbench.text import read_corpus
from lmbench.text.reading import MAX_LINE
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
        ("p.jsonl", '{"good": "a"}\n', "p.jsonl:1: expected 'sentence_good' and"),
        ("p.xlsx", "good,bad\n", "p.xlsx: not a readable"),
        ("p.csv.gz", gzip.compress(CSV.encode(), mtime=0)[:-12], "damaged gzip"),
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


def test_a_line_past_the_limit_is_refused(write):
    assert len(read_corpus(write("c.txt", "a" * MAX_LINE + "\n"), "whitespace")) == 1
    with pytest.raises(InputError, match=r"c\.txt:2: a line may hold"):
        read_corpus(write("c.txt", "a\n" + "a" * (MAX_LINE + 1)), "whitespace")
