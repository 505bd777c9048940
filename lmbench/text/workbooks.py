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
            # One way of loading gives the values, and the other the formulas and merged cells.
            values = openpyxl.load_workbook(file, read_only=True, data_only=True)
            design = openpyxl.load_workbook(file, keep_links=False)
            placeholders = (None, 0) if _awaits_calculation(file) else (None,)
            sheets = {
                sheet.title: _rows(sheet, design[sheet.title], placeholders)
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


def _awaits_calculation(file: BinaryIO) -> bool:
    """XlsxWriter, which pandas uses, stores 0 for each formula and asks Excel to calculate."""
    with zipfile.ZipFile(file) as archive:
        books = [name for name in archive.namelist() if name.endswith("workbook.xml")]
        return any(b'fullCalcOnLoad="1"' in archive.read(name) for name in books)


def _rows(sheet: Any, design: Any, placeholders: tuple[object, ...]) -> list[list[str]]:
    sheet.reset_dimensions()  # One stray cell would otherwise make every row as wide as it.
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
        elif isinstance(cell.value, str):
            unescaped = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), cell.value)
            yield cell_text(re.sub(r"\r\n?", "\n", unescaped))
        else:
            yield cell_text(cell.value)


def _fill_down(rows: list[list[str]], column: int) -> None:
    """A merged cell is stored in its first row, and belongs to each of its rows that is in use."""
    if not rows or column >= len(rows[0]):
        return
    for row in rows[1:]:
        if any(row):
            row.extend([""] * (column + 1 - len(row)))
            row[column] = rows[0][column]
