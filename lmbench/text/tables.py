"""Reading tables as people save them, by the names of their columns."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from lmbench.errors import InputError
from lmbench.text.compression import suffix
from lmbench.text.frames import Frame
from lmbench.text.layouts import AS_TYPED, NumberedRows, QuotingError, json_objects, layouts
from lmbench.text.places import Place
from lmbench.text.workbooks import ERROR_VALUES, Uncomputed, cell_name

TABLE_SUFFIXES = (".jsonl", ".csv", ".tsv", ".xlsx")
HEADER_WITHIN = 50
"""Rows in which the header is sought, since a title or notes may stand above it."""
NO_HEADER = -1

Columns = Mapping[str, Sequence[str]]
"""For each role, such as `good`, the names that its column may have, best first."""
_Cells = Iterator[tuple[int, dict[str, str]]]


@dataclass(frozen=True)
class Record:
    cells: Mapping[str, str]
    """Every column, under the file's own name for it."""
    columns: Mapping[str, str]
    """The column in which each role was found."""
    place: Place

    def __getitem__(self, role: str) -> str:
        return self.cells[self.columns[role]] if role in self.columns else ""

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.place.file}:{self.place.line}: {problem}")

    def others(self, *roles: str) -> dict[str, str]:
        """The cells of all columns but those of these roles."""
        taken = {self.columns.get(role) for role in roles}
        return {name: cell for name, cell in self.cells.items() if name not in taken}


class _Table(NamedTuple):
    header_line: int
    header: list[str]
    rows: NumberedRows
    """Those below the header."""


def read_records(
    source: Path | Frame,
    required: Columns,
    optional: Columns | None = None,
    *,
    hint: str,
    encoding: str | None = None,
    sheet: str | None = None,
    header: bool = True,
    may_be_empty: Collection[str] = (),
) -> list[Record]:
    """Every row that is not empty, as trimmed text. `hint` says how to name other columns.

    With no `header`, the columns are called 1, 2 and so on. A required role must have a column
    and, unless it `may_be_empty`, a value in every row.
    """
    path = Path(str(source))
    if sheet is not None and suffix(path) != ".xlsx":
        raise InputError(f"{path}: only an .xlsx workbook has sheets")
    roles = {**(optional or {}), **required}
    rows: _Cells
    if isinstance(source, Frame):
        rows = ((line, cells) for line, cells in source.rows(header=header) if any(cells.values()))
    elif suffix(path) == ".jsonl":
        rows = json_objects(path, encoding)
    else:
        readings = layouts(path, encoding, sheet)
        table = _table(path, readings, required, hint) if header else _numbered(path, readings)
        rows = _below(path, table, roles)
    records = []
    found: dict[tuple[str, ...], dict[str, str]] = {}
    for line, cells in rows:
        names = tuple(cells)
        if names not in found:
            found[names] = _find(names, roles)
        record = Record(cells, found[names], Place(path, line))
        for role in required:
            if role not in record.columns:
                raise _missing(f"{path}:{line}", required, names, hint)
            if not record[role] and role not in may_be_empty:
                raise InputError(f"{path}:{line}: {record.columns[role]!r} is empty")
        records.append(record)
    if not records:
        raise InputError(f"{path}:1: there are no rows of data")
    return records


def _missing(place: str, required: Columns, names: Sequence[str], hint: str) -> InputError:
    found = _find(names, required)
    wanted = " and ".join(repr(known[0]) for role, known in required.items() if role not in found)
    return InputError(f"{place}: expected {wanted}, found {list(names)!r:.300}; {hint}")


def _plain(name: str) -> str:
    return re.sub(r"[\s_.-]+", "", name.casefold())


def _find(names: Iterable[str], columns: Columns) -> dict[str, str]:
    present = {_plain(name): name for name in names}
    found = {}
    for role, known in columns.items():
        matches = [present[name] for name in map(_plain, known) if name in present]
        if matches:
            found[role] = matches[0]
    return found


def _table(path: Path, readings: dict[str, NumberedRows], required: Columns, hint: str) -> _Table:
    """The right reading is the one in which the earliest row names the required columns."""
    tops = []
    tables = {}
    for name, rows in readings.items():
        with suppress(QuotingError):
            for line, header in islice(rows, HEADER_WITHIN):
                if len(_find(header, required)) == len(required):
                    tables[name] = _Table(line, header, rows)
                    break
                if any(header):
                    tops.append((line, header))
    if len(tables) > 1 and suffix(path) == ".xlsx":
        raise InputError(
            f"{path}: the sheets {', '.join(map(repr, tables))} each hold such a table; "
            "name one (--sheet NAME; in a task, sheet=NAME)"
        )
    if tables:
        return min(tables.values(), key=lambda table: table.header_line)
    if not tops:
        raise InputError(f"{path}:1: there is no header row")
    first_line = min(line for line, _ in tops)
    header = max((cells for line, cells in tops if line == first_line), key=len)
    raise _missing(f"{path}:{first_line}", required, header, hint)


def _numbered(path: Path, readings: dict[str, NumberedRows]) -> _Table:
    """With no header, the right reading is the first whose top rows have one width above 1."""
    for name, rows in readings.items():
        with suppress(QuotingError):
            top = list(islice(rows, HEADER_WITHIN))
            filled = [cells for _, cells in top if any(cells)]
            if name.endswith(AS_TYPED) and _has_quoted_column(filled):
                continue
            widths = set(map(len, filled))
            if len(widths) == 1 and widths != {1}:
                numbers = [str(column + 1) for column in range(widths.pop())]
                return _Table(NO_HEADER, numbers, chain(top, rows))
    raise InputError(
        f"{path}:1: no separator gives all of the first rows the same two or more cells"
    )


def _has_quoted_column(rows: list[list[str]]) -> bool:
    columns = zip(*rows, strict=False)
    return any(all(cell[:1] == cell[-1:] == '"' for cell in column) for column in columns)


def _below(path: Path, table: _Table, roles: Columns) -> _Cells:
    header_line, header, rows = table
    names = Counter(_plain(name) for name in header if name)
    if repeated := [name for name in header if names[_plain(name)] > 1]:
        raise InputError(f"{path}:{header_line}: two columns are called {repeated[0]!r}")
    width = max(column for column, name in enumerate(header, 1) if name)
    keys = [name or f"column {column}" for column, name in enumerate(header[:width], 1)]
    used = sorted(keys.index(name) for name in _find(keys, roles).values())
    for line, row in rows:
        if any(row[width:]):
            raise InputError(
                f"{path}:{line}: more cells than the header has names; "
                "quote each cell that holds the separator, or name every column"
            )
        if not any(row) or (row == header and header_line != NO_HEADER):
            continue
        cells = row[:width] + [""] * (width - len(row))
        if _continues_header(path, table, line, cells, used):
            continue
        for column in used:
            _check_value(path, line, column, cells[column])
        yield line, dict(zip(keys, map(str, cells), strict=True))


def _continues_header(
    path: Path, table: _Table, line: int, cells: list[str], used: list[int]
) -> bool:
    """In a header of two rows, a name that is merged over both stands in the second too."""
    if line != table.header_line + 1 or suffix(path) != ".xlsx":
        return False
    return all(cells[column] == table.header[column] for column in used)


def _check_value(path: Path, line: int, column: int, cell: str) -> None:
    if isinstance(cell, Uncomputed):
        problem = "a formula with no stored value; open the workbook in a spreadsheet, and save it"
    elif cell in ERROR_VALUES:
        problem = f"the error {cell}; correct it, or remove the row"
    else:
        return
    raise InputError(f"{path}:{line}: cell {cell_name(line, column + 1)} holds {problem}")
