"""One trainer and one scorer for torch modules. Importing this package does not import torch."""

from importlib import import_module
from typing import TYPE_CHECKING

from lmbench.neural.family import Family
from lmbench.neural.options import AUTO, Options, StackOptions, rates

if TYPE_CHECKING:
    from lmbench.neural.layers import CausalConv, Stack

__all__ = ["AUTO", "CausalConv", "Family", "Options", "Stack", "StackOptions", "rates"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("lmbench.neural.layers"), name)
