"""The ways in which a file can hold rows of cells, each row with its line number."""

import csv
import json
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lmbench.errors import InputError, file_errors, unknown
from lmbench.text.reading import read_lines, suffix

Rows = Iterator[tuple[int, list[str]]]

SEPARATORS = ",\t;|"


class QuotingError(InputError):
    """The quotes in a file make no sense with this separator."""


def layouts(path: Path, encoding: str | None, sheet: str | None) -> dict[str, Rows]:
    """Each reading of a table: a workbook's sheets by name, or a text file under each separator."""
    if suffix(path) == ".xlsx":
        return _sheets(path, sheet)
    lines = list(read_lines(path, encoding))
    usual = "\t" if suffix(path) == ".tsv" else ","
    return {mark: _separated(path, lines, mark) for mark in usual + SEPARATORS}


def json_objects(path: Path, encoding: str | None) -> Iterator[tuple[int, dict[str, str]]]:
    decoder = json.JSONDecoder(parse_int=str, parse_float=str)
    for number, line in enumerate(read_lines(path, encoding), 1):
        if line.isspace():
            continue
        try:
            row = decoder.decode(line)
            cells = {key: _cell(value) for key, value in row.items()}
        except (ValueError, RecursionError, AttributeError) as error:
            cause = f" ({error.msg})" if isinstance(error, json.JSONDecodeError) else ""
            raise InputError(f"{path}:{number}: expected one JSON object a line{cause}") from None
        yield number, cells


def _cell(value: object) -> str:
    text = "" if value is None or isinstance(value, list | dict) else str(value)
    text.encode()  # JSON can spell half a surrogate pair, which is not text.
    return unicodedata.normalize("NFC", text.strip())


def _separated(path: Path, lines: list[str], separator: str) -> Rows:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for row in reader:
            yield line, [cell.strip() for cell in row]
            line = reader.line_num + 1
    except csv.Error as error:
        raise QuotingError(
            f"{path}:{line}: {error}; a cell that starts with a quotation mark must be "
            "enclosed in quotation marks, with its own ones doubled"
        ) from None


def _sheets(path: Path, wanted: str | None) -> dict[str, Rows]:
    import openpyxl

    def cells(sheet: Any) -> list[list[str]]:
        sheet.reset_dimensions()  # One stray cell would otherwise make every row as wide as it.
        return [[_cell(value) for value in row] for row in sheet.values]

    with file_errors(path), path.open("rb") as file:
        try:
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheets: dict[str, Rows] = {
                sheet.title: enumerate(cells(sheet), 1)
                for sheet in book.worksheets
                # Excel keeps the names of sheets distinct in any letter case.
                if wanted is None or sheet.title.lower() == wanted.lower()
            }
        except Exception as error:  # A damaged workbook can raise nearly anything.
            raise InputError(f"{path}: not a readable Excel workbook ({error})") from None
    if wanted is not None and not sheets:
        raise InputError(f"{path}: {unknown('sheet', wanted, book.sheetnames)}")
    return sheets
