"""Kinds of test item that tasks are made of."""

from lmbench.kinds.answers import Answer, Answers
from lmbench.kinds.crossed import CrossedSet, CrossedSets, Rule
from lmbench.kinds.pairs import Pair, Pairs
from lmbench.kinds.tallies import TIE, credit, fingerprint, group, too_long

__all__ = [
    "TIE",
    "Answer",
    "Answers",
    "CrossedSet",
    "CrossedSets",
    "Pair",
    "Pairs",
    "Rule",
    "credit",
    "fingerprint",
    "group",
    "too_long",
]
