"""All that lmbench prints. `formats` draws a table, and the other modules fill tables in."""

from lmbench.escaping import printable
from lmbench.render.formats import Cell, Table, render
from lmbench.settings import Format

__all__ = ["Cell", "Format", "Table", "printable", "render"]
