"""Reading tables as people save them, by the names of their columns."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path

from lmbench.errors import InputError
from lmbench.text.layouts import QuotingError, Rows, json_objects, layouts
from lmbench.text.places import Place
from lmbench.text.reading import suffix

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


def read_records(
    path: Path,
    required: Columns,
    optional: Columns | None = None,
    *,
    hint: str,
    encoding: str | None = None,
    sheet: str | None = None,
) -> list[Record]:
    """Every row that is not empty, as trimmed text. `hint` says how to name other columns."""
    if sheet is not None and suffix(path) != ".xlsx":
        raise InputError(f"{path}: only an .xlsx workbook has sheets")
    if suffix(path) == ".jsonl":
        rows = json_objects(path, encoding)
    else:
        rows = _table(path, layouts(path, encoding, sheet), required, hint)
    records = []
    found: dict[tuple[str, ...], dict[str, str]] = {}
    for line, cells in rows:
        names = tuple(cells)
        if names not in found:
            found[names] = _find(names, {**(optional or {}), **required})
        record = Record(cells, found[names], Place(path, line))
        for role in required:
            if role not in record.columns:
                raise _missing(f"{path}:{line}", required, names, hint)
            if not record[role]:
                raise InputError(f"{path}:{line}: {record.columns[role]!r} is empty")
        records.append(record)
    if not records:
        raise InputError(f"{path}:1: there are no rows of data")
    return records


def _missing(place: str, required: Columns, names: Sequence[str], hint: str) -> InputError:
    wanted = " and ".join(repr(known[0]) for known in required.values())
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


def _table(path: Path, readings: dict[str, Rows], required: Columns, hint: str) -> _Cells:
    """The right reading is the one in which the earliest row names the required columns."""
    tops, tables = [], {}
    for name, rows in readings.items():
        with suppress(QuotingError):
            for line, header in islice(rows, HEADER_WITHIN):
                if len(_find(header, required)) == len(required):
                    tables[name] = line, header, rows
                    break
                if any(header):
                    tops.append((line, header))
    if len(tables) > 1 and suffix(path) == ".xlsx":
        raise InputError(
            f"{path}: the sheets {', '.join(map(repr, tables))} each hold such a table; "
            "name one (--sheet NAME; in a task, sheet=NAME)"
        )
    if tables:
        return _below(path, *min(tables.values(), key=lambda table: table[0]))
    if not tops:
        raise InputError(f"{path}:1: there is no header row")
    line, header = min(tops, key=lambda top: (top[0], -len(top[1])))
    raise _missing(f"{path}:{line}", required, header, hint)


def _below(path: Path, header_line: int, header: list[str], rows: Rows) -> _Cells:
    names = Counter(_plain(name) for name in header if name)
    if repeated := [name for name in header if names[_plain(name)] > 1]:
        raise InputError(f"{path}:{header_line}: two columns are called {repeated[0]!r}")
    width = max(column for column, name in enumerate(header, 1) if name)
    keys = [name or f"column {column}" for column, name in enumerate(header[:width], 1)]
    for line, row in rows:
        if any(row[width:]):
            raise InputError(
                f"{path}:{line}: more cells than the header has names; "
                "quote each cell that holds the separator, or name every column"
            )
        if any(row) and row != header:
            yield line, dict(zip_longest(keys, row[:width], fillvalue=""))
