"""Comparing result files: the regression gate, and two models side by side."""

from lmbench.comparison.contrast import Difference, contrast
from lmbench.comparison.gate import Comparison, Finding, compare
from lmbench.comparison.printing import format_comparison, format_contrast

__all__ = [
    "Comparison",
    "Difference",
    "Finding",
    "compare",
    "contrast",
    "format_comparison",
    "format_contrast",
]
