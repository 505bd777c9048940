"""Excel workbooks."""

import io
import zipfile

import openpyxl
import pytest

from lmbench import InputError
from lmbench_tasks.pairs import Options, read_pairs
from test_tables import PAIRS, pairs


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
