"""Kinds of test item that tasks are made of."""

from lmbench.kinds.answers import Answer, Answers
from lmbench.kinds.choices import Choice, Choices, Pair, Pairs, Score
from lmbench.kinds.crossed import CrossedSet, CrossedSets, Rule
from lmbench.kinds.labelled import Labelled, LabelledRows, labelled_rows
from lmbench.kinds.tallies import (
    TIE,
    credit,
    fingerprint,
    group,
    score_columns,
    tally_slices,
    too_long,
)

__all__ = [
    "TIE",
    "Answer",
    "Answers",
    "Choice",
    "Choices",
    "CrossedSet",
    "CrossedSets",
    "Labelled",
    "LabelledRows",
    "Pair",
    "Pairs",
    "Rule",
    "Score",
    "credit",
    "fingerprint",
    "group",
    "labelled_rows",
    "score_columns",
    "tally_slices",
    "too_long",
]
