"""The result file, and all that is computed from it."""

from lmbench.results.document import (
    Figures,
    Measured,
    Provenance,
    Reach,
    Results,
    Run,
    Shortcut,
    to_json,
)
from lmbench.results.measuring import measure
from lmbench.results.metrics import Metric, metric
from lmbench.results.summary import Estimate, Summary, summarise

__all__ = [
    "Estimate",
    "Figures",
    "Measured",
    "Metric",
    "Provenance",
    "Reach",
    "Results",
    "Run",
    "Shortcut",
    "Summary",
    "measure",
    "metric",
    "summarise",
    "to_json",
]
