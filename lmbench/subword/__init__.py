"""Scoring words with any model of tokens. Importing this imports neither torch nor transformers."""

from lmbench.subword.alignment import Alignment
from lmbench.subword.family import Family, assemble
from lmbench.subword.options import Options, WrongKindError
from lmbench.subword.wrapping import Wrapped, wrap

__all__ = ["Alignment", "Family", "Options", "Wrapped", "WrongKindError", "assemble", "wrap"]
