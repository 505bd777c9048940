"""Whether the quotation marks in a tab-separated file are quoting, or part of the text.

Excel, R and pandas enclose some cells in marks. Google Sheets, scripts and typists enclose none.
"""

import re


def is_as_typed(text: str, separator: str) -> bool:
    """Whether the marks stand as no program that quotes cells would have put them."""
    edge = re.escape(separator) + r"\n"
    enclosed = re.compile(rf'(?<![^{edge}]) *+"((?:[^"]++|"")*+)" *+(?![^{edge}])')
    cells = enclosed.findall(text)
    outside = enclosed.sub("", text)
    if any('""' in cell for cell in cells):
        return False
    if '"' in outside:
        return True
    if any(separator in cell and "\n" in cell for cell in cells):  # It would swallow rows.
        return True
    # What a cell can be quoted for. Excel quotes either every cell with a comma, or none.
    reasons = ["\n", *(mark for mark in ",;" if mark not in outside)]
    widths = {line.count(separator) for line in text.split("\n") if separator in line}
    if len(widths) > 1:  # Some row has a separator to spare.
        reasons.append(separator)
    return not all(_needs_quoting(cell, reasons) for cell in cells)


def _needs_quoting(cell: str, reasons: list[str]) -> bool:
    is_blank_or_padded = not cell or cell != cell.strip()
    return is_blank_or_padded or any(mark in cell for mark in reasons)
