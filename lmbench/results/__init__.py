"""The result file, and all that is computed from it."""

from lmbench.results.document import (
    Figures,
    Floor,
    Measured,
    Provenance,
    Reach,
    Results,
    ResultsLike,
    Run,
    Shortcut,
)
from lmbench.results.floors import judge_floors
from lmbench.results.measuring import measure
from lmbench.results.summary import Estimate, Size, Summary, summarise
from lmbench.results.sweeps import candidates, mark_chosen

__all__ = [
    "Estimate",
    "Figures",
    "Floor",
    "Measured",
    "Provenance",
    "Reach",
    "Results",
    "ResultsLike",
    "Run",
    "Shortcut",
    "Size",
    "Summary",
    "candidates",
    "judge_floors",
    "mark_chosen",
    "measure",
    "summarise",
]
