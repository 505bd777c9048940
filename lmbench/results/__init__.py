"""The result file, and all that is computed from it."""

from lmbench.results.document import (
    Floor,
    Metrics,
    Provenance,
    Reach,
    Results,
    ResultsLike,
    Run,
    Shortcut,
    SliceMetrics,
)
from lmbench.results.floors import judge_floors
from lmbench.results.measuring import measure
from lmbench.results.summary import Estimate, Size, Summary, summarise
from lmbench.results.sweeps import best_candidate, candidates, mark_chosen

__all__ = [
    "Estimate",
    "Floor",
    "Metrics",
    "Provenance",
    "Reach",
    "Results",
    "ResultsLike",
    "Run",
    "Shortcut",
    "Size",
    "SliceMetrics",
    "Summary",
    "best_candidate",
    "candidates",
    "judge_floors",
    "mark_chosen",
    "measure",
    "summarise",
]
