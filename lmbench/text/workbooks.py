"""Excel workbooks, read as they look on the screen."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from lmbench.errors import InputError, file_errors, unknown
from lmbench.text.reading import cell_text

ERROR_VALUES = frozenset(
    {"#N/A", "#NAME?", "#VALUE!", "#REF!", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"}
)
"""What a failed formula leaves in a cell, and in a CSV saved from it."""

# How the format spells control characters, and an underscore that only looks like an escape.
_ESCAPE = re.compile("_x(00[01][0-9A-F]|005F)_", re.IGNORECASE)
_FORMULA_OR_MERGE = re.compile(rb"[<:](?:f|mergeCell)[\s/>]")
# XlsxWriter, which pandas uses, stores 0 for each formula and asks Excel to calculate.
_AWAITS_CALCULATION = re.compile(b'fullCalcOnLoad="1"')


class Uncomputed(str):
    """A cell whose formula has no stored value. It has no text, yet its row is not empty."""

    def __bool__(self) -> bool:
        return True


def read_sheets(path: Path, wanted: str | None) -> dict[str, list[list[str]]]:
    """The rows of the wanted sheet, or of every sheet, by its name."""
    import openpyxl

    with file_errors(path), path.open("rb") as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # On what it would lose in saving.
        try:
            values = openpyxl.load_workbook(file, read_only=True, data_only=True)
            # Formulas and merged cells show only in a second, slower way of loading.
            design = None
            if _contains(file, ".xml", _FORMULA_OR_MERGE):
                design = openpyxl.load_workbook(file, keep_links=False)
            awaits_calculation = _contains(file, "workbook.xml", _AWAITS_CALCULATION)
            placeholders = (None, 0) if awaits_calculation else (None,)
            sheets = {
                sheet.title: _rows(sheet, design and design[sheet.title], placeholders)
                for sheet in values.worksheets
                # Excel keeps the names of sheets distinct in any letter case.
                if wanted is None or sheet.title.lower() == wanted.lower()
            }
        except Exception as error:  # A damaged workbook can raise nearly anything.
            raise InputError(f"{path}: not a readable Excel workbook ({error})") from None
    if wanted is not None and not sheets:
        raise InputError(f"{path}: {unknown('sheet', wanted, values.sheetnames)}")
    return sheets


def cell_name(row: int, column: int) -> str:
    """Such as `B7`. Both numbers count from 1."""
    from openpyxl.utils import get_column_letter

    return f"{get_column_letter(column)}{row}"


def _contains(file: BinaryIO, ending: str, pattern: re.Pattern[bytes]) -> bool:
    """Whether it is found in a part of the workbook whose name ends so."""
    with zipfile.ZipFile(file) as archive:
        parts = [name for name in archive.namelist() if name.endswith(ending)]
        return any(pattern.search(archive.read(name)) for name in parts)


def _rows(sheet: Any, design: Any, placeholders: tuple[object, ...]) -> list[list[str]]:
    """`design` is None if the workbook has no formula or merged cell."""
    sheet.reset_dimensions()  # One stray cell would otherwise make every row as wide as it.
    if design is None:
        return [list(map(_text, values)) for values in sheet.values]
    rows = [list(_texts(cells, design, placeholders)) for cells in sheet.rows]
    for merged in design.merged_cells.ranges:
        _fill_down(rows[merged.min_row - 1 : merged.max_row], merged.min_col - 1)
    return rows


def _texts(cells: Any, design: Any, placeholders: tuple[object, ...]) -> Iterator[str]:
    from openpyxl.cell.read_only import EMPTY_CELL

    for cell in cells:
        # The type `str` with no value is a formula that gave the empty text.
        lacks_value = cell.value in placeholders and cell.data_type == "n"
        if lacks_value and cell is not EMPTY_CELL and design[cell.coordinate].data_type == "f":
            yield Uncomputed()
        else:
            yield _text(cell.value)


def _text(value: object) -> str:
    if isinstance(value, str):
        unescaped = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), value)
        value = unescaped.replace("\r\n", "\n").replace("\r", "\n")
    return cell_text(value)


def _fill_down(rows: list[list[str]], column: int) -> None:
    """A merged cell is stored in its first row, and belongs to each of its rows that is in use."""
    if not rows or column >= len(rows[0]):
        return
    for row in rows[1:]:
        if any(row):
            row.extend([""] * (column + 1 - len(row)))
            row[column] = rows[0][column]
