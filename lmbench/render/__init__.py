"""Tables as people read them. `runs` makes those of a result file."""

from lmbench.render.formats import Cell, Table, printable, render
from lmbench.settings import Format

__all__ = ["Cell", "Format", "Table", "printable", "render"]
