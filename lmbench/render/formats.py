"""One table in each output format, in all of which users' text stays text."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from html import escape as escape_html
from typing import NamedTuple

from lmbench.escaping import inert, printable
from lmbench.settings import Format

Cell = str | int | float | None

RULE = r"\hline"
GAP = "  "
PAGE_WIDTH, SIDEWAYS_WIDTH, SIDEWAYS_ROWS = 100, 135, 35
"""About how many characters, and rows, of a LaTeX table fit on a page with margins of an inch."""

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


class _Column(NamedTuple):
    texts: list[str]
    width: int
    is_text: bool


def render(tables: Iterable[Table], style: Format) -> str:
    return "\n".join(_STYLES[style](table) for table in tables)


def fitted(table: Table, width: int) -> list[Table]:
    """The table in parts of at most this width, where that can be. Each has the first column."""
    if not table.rows:
        return [table]
    first, *others = (column.width for column in _aligned(table, str))
    groups: list[list[int]] = []
    used = width
    for number, own in enumerate(others, 1):
        if used + len(GAP) + own > width:
            groups.append([0])
            used = first
        groups[-1].append(number)
        used += len(GAP) + own
    parts = [
        Table("", [table.header[n] for n in group], [[row[n] for n in group] for row in table.rows])
        for group in groups
    ]
    parts[0] = replace(parts[0], title=table.title)
    parts[-1] = replace(parts[-1], notes=table.notes)
    return parts


def _aligned(table: Table, escape: Callable[[str], str]) -> list[_Column]:
    """Each column's name and cells, padded to one width."""
    columns = zip(table.header, zip(*table.rows, strict=True), strict=True)
    return [_column(name, cells, escape) for name, cells in columns]


def _column(name: str, cells: Sequence[Cell], escape: Callable[[str], str]) -> _Column:
    """Numbers stand to the right. Long tables repeat their cells, so each is laid out once."""
    from rich.cells import cell_len

    heading = _shown(name, escape)
    show = lru_cache(maxsize=None, typed=True)(partial(_shown, escape=escape))
    texts = [heading, *map(show, cells)]
    widths = {text: len(text) if text.isascii() else cell_len(text) for text in set(texts)}
    width = max(*widths.values(), widths[heading] + 2)
    is_text = any(issubclass(kind, str) for kind in set(map(type, cells)))
    pad = str.ljust if is_text else str.rjust
    padded = {text: pad(text, width + len(text) - own) for text, own in widths.items()}
    return _Column(list(map(padded.__getitem__, texts)), width, is_text)


def _shown(cell: Cell, escape: Callable[[str], str]) -> str:
    return escape(printable(cell)) if isinstance(cell, str) else _number(cell)


def _number(cell: Cell) -> str:
    if isinstance(cell, float):
        return f"{cell:.4f}"
    return "" if cell is None else str(cell)


def _joined(columns: Sequence[_Column], gap: str) -> Iterator[str]:
    """The header and then each row."""
    return map(gap.join, zip(*(column.texts for column in columns), strict=True))


def html(tables: Iterable[Table]) -> str:
    """For a notebook."""

    def row(cells: Iterable[Cell], tag: str) -> str:
        style = 'style="text-align: left; white-space: pre"'
        shown = (f"<{tag} {style}>{_shown(cell, escape_html)}</{tag}>" for cell in cells)
        return f"<tr>{''.join(shown)}</tr>"

    parts = []
    for table in tables:
        body = "".join(row(cells, "td") for cells in table.rows)
        parts.append(f"<p><b>{_shown(table.title, escape_html)}</b></p>")
        parts.append(
            f"<table><thead>{row(table.header, 'th')}</thead><tbody>{body}</tbody></table>"
        )
        parts += [f"<p><small>{_shown(note, escape_html)}</small></p>" for note in table.notes]
    # The classes keep MathJax away from dollar signs in a user's text.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _lines(*parts: str, gap: str = "\n") -> str:
    return gap.join(part for part in parts if part) + "\n"


def _terminal(table: Table) -> str:
    grid = ""
    if table.rows:
        columns = _aligned(table, str)
        header, *rows = map(str.rstrip, _joined(columns, GAP))
        grid = "\n".join([header, GAP.join("-" * column.width for column in columns), *rows])
    return _lines(printable(table.title), grid, *map(printable, table.notes))


def _markdown(table: Table) -> str:
    def escape(text: str) -> str:
        safe = re.sub(r"[\\`*_\[\]<>|&~$#@!]|(?<=:)/|(?<=www)\.", r"\\\g<0>", text)
        return re.sub("^  ", "&emsp;", safe)

    title = table.title and f"**{escape(printable(table.title))}**"
    notes = "\n".join(f"- {escape(printable(note))}" for note in table.notes)
    grid = ""
    if table.rows:
        columns = _aligned(table, escape)
        header, *rows = (f"| {row} |" for row in _joined(columns, " | "))
        dashes = ["-" * (column.width + 1) for column in columns]
        rule = [f":{d}" if c.is_text else f"{d}:" for c, d in zip(columns, dashes, strict=True)]
        grid = "\n".join([header, f"|{'|'.join(rule)}|", *rows])
    return _lines(title, grid, notes, gap="\n\n")


def _latex(table: Table) -> str:
    title = _escape_latex(table.title)
    notes = map(_escape_latex, table.notes)
    if not table.rows:
        return _lines(title, *notes, gap="\n\n")
    if len(fitted(table, PAGE_WIDTH)) == 1:
        return _lines(title, _tabular(table), *notes, gap="\n\n")
    pages = [
        _on_its_side(title, replace(part, rows=part.rows[first : first + SIDEWAYS_ROWS]))
        for part in fitted(table, SIDEWAYS_WIDTH)
        for first in range(0, len(part.rows), SIDEWAYS_ROWS)
    ]
    return _lines(r"% These tables need \usepackage{graphicx}.", *pages, *notes, gap="\n\n")


def _escape_latex(text: str) -> str:
    return re.sub("^  ", r"\\quad ", printable(text).translate(_LATEX))


def _tabular(table: Table) -> str:
    columns = _aligned(table, _escape_latex)
    header, *rows = (rf" {row} \\" for row in _joined(columns, " & "))
    alignment = "".join("l" if column.is_text else "r" for column in columns)
    opening = rf"\begin{{tabular}}{{{alignment}}}"
    return "\n".join([opening, RULE, header, RULE, *rows, RULE, r"\end{tabular}"])


def _on_its_side(title: str, table: Table) -> str:
    return "\n".join([rf"\rotatebox{{90}}{{\shortstack[l]{{{title} \\", _tabular(table) + "}}"])


def _csv(table: Table) -> str:
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows(
        [inert(cell) if isinstance(cell, str) else cell for cell in row]
        for row in (table.header, *table.rows)
    )
    return out.getvalue()


_STYLES = {"table": _terminal, "markdown": _markdown, "latex": _latex, "csv": _csv}
