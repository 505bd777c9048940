"""One table in each output format, in all of which users' text stays text."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from lmbench.settings import Format

Cell = str | int | float | None

_CONTROL = re.compile("[\0-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_FORMULA = re.compile(r"(?![+-]?[\d.]+(?:[eE][+-]?\d+)?\Z)\s*[=+@-].", re.DOTALL)
_LATEX = str.maketrans(
    {mark: rf"\{mark}" for mark in "&%$#_{}"}
    | {mark: f"{{{mark}}}" for mark in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"|": r"\textbar{}", "<": r"\textless{}", ">": r"\textgreater{}", "-": "-{}"}
    | {"≥": r"$\geq$", "→": r"$\rightarrow$", "∞": r"$\infty$", "─": "--"}
)


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    notes: Sequence[str] = ()


def printable(text: str) -> str:
    """The text with anything that could steer a terminal spelt out."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def render(tables: Iterable[Table], style: Format) -> str:
    return "\n".join(_STYLES[style](table) for table in tables)


def _grid(table: Table, escape: Callable[[str], str], style: str) -> str:
    from tabulate import tabulate

    def text(cell: Cell) -> str:
        if isinstance(cell, float):
            return f"{cell:.4f}"
        return "" if cell is None else escape(printable(str(cell)))

    if not table.rows:
        return ""
    columns = zip(*table.rows, strict=True)
    return tabulate(
        [[text(cell) for cell in row] for row in table.rows],
        [text(name) for name in table.header],
        style,
        colalign=[
            "left" if any(isinstance(c, str) for c in cells) else "right" for cells in columns
        ],
        disable_numparse=True,
        preserve_whitespace=True,
    )


def _lines(*parts: str, gap: str = "\n") -> str:
    return gap.join(part for part in parts if part) + "\n"


def _terminal(table: Table) -> str:
    return _lines(printable(table.title), _grid(table, str, "simple"), *map(printable, table.notes))


def _markdown(table: Table) -> str:
    def escape(text: str) -> str:
        safe = re.sub(r"[\\`*_\[\]<>|&~$#@!]|(?<=:)/|(?<=www)\.", r"\\\g<0>", text)
        return re.sub("^  ", "&emsp;", safe)

    title = table.title and f"**{escape(printable(table.title))}**"
    notes = "\n".join(f"- {escape(printable(note))}" for note in table.notes)
    return _lines(title, _grid(table, escape, "pipe"), notes, gap="\n\n")


def _latex(table: Table) -> str:
    def escape(text: str) -> str:
        return re.sub("^  ", r"\\quad ", printable(text).translate(_LATEX))

    grid = _grid(table, escape, "latex_raw")
    return _lines(escape(table.title), grid, *map(escape, table.notes), gap="\n\n")


def _inert(cell: Cell) -> Cell:
    """Text that a spreadsheet would run as a formula gains a leading apostrophe."""
    if not isinstance(cell, str):
        return cell
    text = "\n".join(map(printable, cell.split("\n")))
    return f"'{text}" if _FORMULA.match(text) else text


def _csv(table: Table) -> str:
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows(
        map(_inert, row) for row in (table.header, *table.rows)
    )
    return out.getvalue()


_STYLES = {"table": _terminal, "markdown": _markdown, "latex": _latex, "csv": _csv}
