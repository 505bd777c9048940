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
from lmbench.results.measuring import SOLVED, measure
from lmbench.results.metrics import Metric, metric
from lmbench.results.summary import Estimate, Summary, summarise
from lmbench.results.sweeps import candidates, mark_chosen

__all__ = [
    "SOLVED",
    "Estimate",
    "Figures",
    "Floor",
    "Measured",
    "Metric",
    "Provenance",
    "Reach",
    "Results",
    "ResultsLike",
    "Run",
    "Shortcut",
    "Summary",
    "candidates",
    "judge_floors",
    "mark_chosen",
    "measure",
    "metric",
    "summarise",
]
