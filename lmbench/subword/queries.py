"""What is asked of a network about its tokens, and what it answers."""

from dataclasses import dataclass
from typing import NamedTuple

from lmbench.text import Flags, Floats, Ints


class Predictions(NamedTuple):
    """One value for each query. Those that were not asked for are 0."""

    logprob: Floats
    boundary: Floats
    """The log-probability of all the boundary tokens."""
    top: Floats
    """1 for the likeliest token, and else 0."""
    entropy: Floats
    rank: Floats
    likeliest: Floats
    """The id of the likeliest token."""


@dataclass(frozen=True, eq=False)
class Queries:
    """How likely is each token at its place, which is an index into the values of some rows?"""

    places: Ints
    tokens: Ints
    top: bool = False
    boundaries: Flags | None = None
    """If given, the total probability of these tokens is wanted as well."""
    distribution: bool = False
    """Whether entropy, rank and the likeliest token are wanted."""
