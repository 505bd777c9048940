"""One trainer and one scorer for torch modules. Importing this package does not import torch."""

from lmbench.neural.family import Family
from lmbench.neural.options import AUTO, Options

__all__ = ["AUTO", "Family", "Options"]
