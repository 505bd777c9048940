"""Rows of a table that belong together, as the words of a story or the candidates of an item."""

import math
import re
from collections.abc import Hashable, Sequence
from itertools import groupby, pairwise

import numpy as np

from lmbench.errors import InputError
from lmbench.text.ragged import Floats
from lmbench.text.tables import Record

EMPTY = frozenset({"", "NA", "NaN", "nan", "n/a", "N/A", "."})
"""How a spreadsheet, R, pandas or SPSS writes a number that is missing."""
_DECIMAL_COMMA = re.compile(r"[+-]?\d*,(\d{1,2}|\d{4,})")
_SWAP_MARKS = str.maketrans(",.", ".,")


def role_columns(role: str, names: Sequence[str]) -> dict[str, list[str]]:
    """For a role that several columns fill together, one required role for each."""
    return {f"{role} {name}": [name] for name in names}


def groups_of_rows(records: Sequence[Record], text: str, hint: str) -> list[list[int]]:
    """The rows of each text, by the columns of the role `group` and, if there is one, `order`.

    `text` is the role of the words.
    """
    roles = [role for role in records[0].columns if role.startswith("group ")]
    keys = [tuple(record[role] for role in roles) for record in records]
    if "order" in records[0].columns:
        groups = _ordered_groups(records, keys, "order")
    else:
        groups = adjacent_groups(records, keys, hint)
    neighbours = [(records[a], records[b]) for rows in groups for a, b in pairwise(rows)]
    repeats = [row for above, row in neighbours if row[text] and row[text] == above[text]]
    if len(repeats) > 1 and len(repeats) >= len(neighbours) / 2:
        problem = (
            "is as in the row before, like most; the table needs one row for each word or region"
        )
        raise _error(repeats[0], text, problem)
    return groups


def adjacent_groups(
    records: Sequence[Record], keys: Sequence[Hashable], hint: str
) -> list[list[int]]:
    """The numbers of the rows of each key. Those of one key must stand together."""
    groups: dict[Hashable, list[int]] = {}
    for key, members in groupby(range(len(records)), keys.__getitem__):
        rows = list(members)
        if key in groups:
            earlier = records[groups[key][-1]].place.line
            raise records[rows[0]].error(
                f"this row is of one group with line {earlier}, "
                f"but other rows stand between them; {hint}"
            )
        groups[key] = rows
    return list(groups.values())


def _ordered_groups(
    records: Sequence[Record], keys: Sequence[Hashable], role: str
) -> list[list[int]]:
    """The numbers of the rows of each key, wherever they stand, in the order of a column."""
    positions = read_numbers(records, role).tolist()
    groups: dict[Hashable, list[int]] = {}
    for row, key in enumerate(keys):
        if math.isnan(positions[row]):
            raise _error(records[row], role, "is empty")
        groups.setdefault(key, []).append(row)
    for rows in groups.values():
        rows.sort(key=positions.__getitem__)
    neighbours = [pair for rows in groups.values() for pair in pairwise(rows)]
    steps = [positions[row] - positions[earlier] for earlier, row in neighbours]
    counts_rows = steps.count(1) > len(steps) / 2
    for (earlier, row), step in zip(neighbours, steps, strict=True):
        line = records[earlier].place.line
        if step == 0:
            advice = "take the mean over readers or, if they are other texts, group by more columns"
            raise _error(records[row], role, f"is as on line {line}; {advice}")
        if counts_rows and step > 1:
            advice = "keep every word of a text, even one with no measurement"
            raise _error(records[row], role, f"skips a position after line {line}; {advice}")
    return list(groups.values())


def read_numbers(records: Sequence[Record], role: str) -> Floats:
    """NaN stands for an empty cell. Commas are decimal if some cell shows that they are."""
    cells = [record[role] for record in records]
    if any(map(_DECIMAL_COMMA.fullmatch, cells)):
        cells = [cell.translate(_SWAP_MARKS) for cell in cells]
    numbers = np.full(len(cells), np.nan)
    for row, cell in enumerate(cells):
        if cell not in EMPTY:
            try:
                numbers[row] = float(cell)
            except ValueError:
                numbers[row] = np.inf
    if (wrong := np.isinf(numbers)).any():
        record = records[int(wrong.argmax())]
        raise _error(record, role, f"is {record[role]!r}, which is not a number")
    return numbers


def _error(record: Record, role: str, problem: str) -> InputError:
    return record.error(f"{record.columns[role]!r} {problem}")
