"""What a language model can and cannot do. Each command is the function of the same name."""

from lmbench.api import InputError, hookimpl
from lmbench.checks import check
from lmbench.comparison import compare, contrast, format_comparison
from lmbench.render import format_results
from lmbench.reporting import report
from lmbench.results import Results
from lmbench.runner.inspecting import items, mistakes
from lmbench.runner.listing import listing
from lmbench.runner.printing import format_scores
from lmbench.runner.running import run
from lmbench.runner.scoring import score
from lmbench.runner.training import train
from lmbench.scaffold import new

__version__ = "0.1.0"
list = listing  # Not in `__all__`, so that a star import leaves the built-in alone.

__all__ = [
    "InputError",
    "Results",
    "check",
    "compare",
    "contrast",
    "format_comparison",
    "format_results",
    "format_scores",
    "hookimpl",
    "items",
    "mistakes",
    "new",
    "report",
    "run",
    "score",
    "train",
]
