"""Comparing result files: the regression gate, and two models side by side."""

from lmbench.comparison.contrast import Difference, contrast
from lmbench.comparison.findings import Comparison, Finding
from lmbench.comparison.gate import compare

__all__ = [
    "Comparison",
    "Difference",
    "Finding",
    "compare",
    "contrast",
]
