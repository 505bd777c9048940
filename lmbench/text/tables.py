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
from lmbench.text.layouts import AS_TYPED, QuotingError, Rows, json_objects, layouts
from lmbench.text.places import Place
from lmbench.text.workbooks import ERROR_VALUES, Uncomputed, cell_name

TABLE_SUFFIXES = (".jsonl", ".csv", ".tsv", ".xlsx")
HEADER_WITHIN = 50
"""Rows in which the header is sought, since a title or notes may stand above it."""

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
    rows: Rows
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
        rows = (row for row in source.rows(header=header) if any(row[1].values()))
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
    return {
        role: present[_plain(name)]
        for role, known in columns.items()
        for name in reversed(known)
        if _plain(name) in present
    }


def _table(path: Path, readings: dict[str, Rows], required: Columns, hint: str) -> _Table:
    """The right reading is the one in which the earliest row names the required columns."""
    tops, tables = [], {}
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
    line, header = min(tops, key=lambda top: (top[0], -len(top[1])))
    raise _missing(f"{path}:{line}", required, header, hint)


def _numbered(path: Path, readings: dict[str, Rows]) -> _Table:
    """With no header, the right reading is the first whose top rows have one width above 1."""
    for name, rows in readings.items():
        with suppress(QuotingError):
            top = list(islice(rows, HEADER_WITHIN))
            widths = {len(cells) for _, cells in top if any(cells)}
            columns = zip(*(cells for _, cells in top if any(cells)), strict=False)
            quoted = any(all(cell[:1] == cell[-1:] == '"' for cell in column) for column in columns)
            if name.endswith(AS_TYPED) and quoted:
                continue
            if len(widths) == 1 and (width := widths.pop()) > 1:
                return _Table(-1, [str(column + 1) for column in range(width)], chain(top, rows))
    raise InputError(
        f"{path}:1: no separator gives all of the first rows the same two or more cells"
    )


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
        if not any(row) or (row == header and header_line > 0):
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
