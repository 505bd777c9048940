"""What a language model can and cannot do. Each command is the function of the same name."""

from lmbench.api import InputError, hookimpl
from lmbench.checks import check
from lmbench.render import format_results
from lmbench.results import Results
from lmbench.runner.listing import listing
from lmbench.runner.printing import format_scores
from lmbench.runner.running import run
from lmbench.runner.scoring import score
from lmbench.runner.training import train

list = listing  # Not in `__all__`, so that a star import leaves the built-in alone.

__all__ = [
    "InputError",
    "Results",
    "check",
    "format_results",
    "format_scores",
    "hookimpl",
    "run",
    "score",
    "train",
]
