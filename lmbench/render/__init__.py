"""Results as people read them."""

from lmbench.render.formats import Cell, Format, Table, printable, render
from lmbench.render.runs import figure, format_results, heading, overview, task_table

__all__ = [
    "Cell",
    "Format",
    "Table",
    "figure",
    "format_results",
    "heading",
    "overview",
    "printable",
    "render",
    "task_table",
]
