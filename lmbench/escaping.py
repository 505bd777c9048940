"""Keeping a user's text from steering a terminal or a spreadsheet."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars

_CONTROL = re.compile("[\0-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_FORMULA = re.compile(r"(?![+-]?[\d.]+(?:[eE][+-]?\d+)?\Z)\s*[=+@-].", re.DOTALL)


def printable(text: str) -> str:
    """The text with anything that could steer a terminal spelt out."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def inert(text: str) -> str:
    """Text that a spreadsheet would run as a formula gains a leading apostrophe."""
    text = "\n".join(map(printable, text.split("\n")))
    return f"'{text}" if _FORMULA.match(text) else text


def inert_frame(frame: "polars.DataFrame") -> "polars.DataFrame":
    """The same for every cell and name, looking at each distinct one once."""
    import polars

    for name in frame.select(polars.col(polars.String)).columns:
        distinct = frame[name].unique().drop_nulls().to_list()
        changes = {text: safe for text in distinct if (safe := inert(text)) != text}
        if changes:
            frame = frame.with_columns(polars.col(name).replace(changes))
    return frame.rename(inert)
