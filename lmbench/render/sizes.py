"""How large a model is and how it was trained, which every table shows."""

from dataclasses import astuple, fields

from lmbench.results import Size

COLUMNS = tuple(field.name for field in fields(Size))
TITLES = tuple(name.replace("_", " ") for name in COLUMNS)


def size_cells(size: Size) -> list[str]:
    """One for each of `TITLES`. What a model does not have is empty."""
    return [_number(value) for value in astuple(size)]


def size_in_words(size: Size) -> str:
    cells = zip(TITLES, size_cells(size), strict=True)
    return ", ".join(f"{title} {cell}" for title, cell in cells if cell)


def _number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,}" if isinstance(value, int) else f"{value:g}"
