"""The ways in which a file can hold rows of cells, each row with its line number."""

import csv
import json
from collections.abc import Iterator
from pathlib import Path

from lmbench.errors import InputError
from lmbench.text.compression import suffix
from lmbench.text.quoting import is_as_typed
from lmbench.text.reading import cell_text, read_lines
from lmbench.text.workbooks import read_sheets

NumberedRows = Iterator[tuple[int, list[str]]]

AS_TYPED = " as typed"
SEPARATORS = ",\t;|"
OFTEN_UNQUOTED = "\t|"
"""Sentences do not hold these, so files that use them need no quoting."""


class QuotingError(InputError):
    """The quotes in a file make no sense with this separator."""


def layouts(path: Path, encoding: str | None, sheet: str | None) -> dict[str, NumberedRows]:
    """Each reading of a table, best first: a workbook's sheets, or a text under each separator."""
    if suffix(path) == ".xlsx":
        return {name: enumerate(rows, 1) for name, rows in read_sheets(path, sheet).items()}
    lines = list(read_lines(path, encoding))
    text = "".join(lines)
    usual = "\t" if suffix(path) in {".tsv", ".txt"} else ","
    readings = {}
    for mark in dict.fromkeys(usual + SEPARATORS):
        may_be_unquoted = mark in OFTEN_UNQUOTED and (mark == usual or mark in text)
        if may_be_unquoted and '"' in text and is_as_typed(text, mark):
            # This finds no header if the names are quoted too, as R's are.
            readings[mark + AS_TYPED] = _as_typed(lines, mark)
        rows = _quoted(path, lines, mark)
        is_one_column = may_be_unquoted and mark not in text
        readings[mark] = _one_line_each(path, rows) if is_one_column else rows
    return readings


def json_objects(path: Path, encoding: str | None) -> Iterator[tuple[int, dict[str, str]]]:
    decoder = json.JSONDecoder(parse_int=str, parse_float=str)
    names: dict[str, str] = {}  # So that all rows share one copy of each.
    for number, line in enumerate(read_lines(path, encoding), 1):
        if line.isspace():
            continue
        try:
            row = decoder.decode(line)
            cells = {names.setdefault(key, key): cell_text(value) for key, value in row.items()}
        except (ValueError, RecursionError, AttributeError) as error:
            cause = f" ({error.msg})" if isinstance(error, json.JSONDecodeError) else ""
            raise InputError(f"{path}:{number}: expected one JSON object a line{cause}") from None
        yield number, cells


def _as_typed(lines: list[str], separator: str) -> NumberedRows:
    for number, line in enumerate(lines, 1):
        yield number, [cell.strip() for cell in line.split(separator)]


def _quoted(path: Path, lines: list[str], separator: str) -> NumberedRows:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for row in reader:
            yield line, [cell.strip() for cell in row]
            line = reader.line_num + 1
    except csv.Error as error:
        advice = (
            "a cell that starts with a quotation mark must be enclosed in quotation marks, "
            "with its own ones doubled"
        )
        if "field limit" in str(error):
            advice += ", and a longer text needs a .jsonl file"
        raise QuotingError(f"{path}:{line}: {error}; {advice}") from None


def _one_line_each(path: Path, rows: NumberedRows) -> NumberedRows:
    """With one column, nothing tells a cell of several lines from a quotation of several rows."""
    for line, row in rows:
        if any("\n" in cell and '"' not in cell for cell in row):
            raise InputError(
                f"{path}:{line}: a quotation runs over several lines; save the file as .csv "
                "if they are one cell, or as .txt with no header if each is a text"
            )
        yield line, row
