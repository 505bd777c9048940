"""All that lmbench prints. `formats` draws a table, and the other modules fill tables in."""

from lmbench.render.formats import Cell, Table, printable, render
from lmbench.settings import Format

__all__ = ["Cell", "Format", "Table", "printable", "render"]
