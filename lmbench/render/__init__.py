"""Results as people read them."""

from lmbench.render.formats import Cell, Format, Table, printable, render
from lmbench.render.runs import format_results

__all__ = ["Cell", "Format", "Table", "format_results", "printable", "render"]
