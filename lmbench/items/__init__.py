"""Kinds of test item that tasks are made of."""

from lmbench.items.answers import Answer, Answers
from lmbench.items.crossed import CrossedSet, CrossedSets, Rule
from lmbench.items.pairs import Pair, Pairs
from lmbench.items.tallies import TIE, credit, fingerprint, group, too_long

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
