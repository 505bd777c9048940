"""What a language model can and cannot do. Each command is the function of the same name."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from lmbench import subword as subword
    from lmbench.api import InputError as InputError
    from lmbench.api import hookimpl as hookimpl
    from lmbench.building.naming import task as task
    from lmbench.checks import check as check
    from lmbench.commands.items import items as items
    from lmbench.commands.items import mistakes as mistakes
    from lmbench.commands.listing import listing
    from lmbench.commands.run import run as run
    from lmbench.commands.score import score as score
    from lmbench.commands.train import train as train
    from lmbench.comparison import compare as compare
    from lmbench.comparison import contrast as contrast
    from lmbench.monitor import Monitor as Monitor
    from lmbench.render.comparisons import format_comparison as format_comparison
    from lmbench.render.runs import format_results as format_results
    from lmbench.render.scores import format_scores as format_scores
    from lmbench.reporting import report as report
    from lmbench.results import Results as Results
    from lmbench.scaffold import new as new

    list = listing
else:
    # Each name is imported when it is first used, so that a command loads only what it needs.
    _HOMES = {
        "InputError": "errors:InputError",
        "Monitor": "monitor:Monitor",
        "Results": "results:Results",
        "check": "checks:check",
        "compare": "comparison:compare",
        "contrast": "comparison:contrast",
        "format_comparison": "render.comparisons:format_comparison",
        "format_results": "render.runs:format_results",
        "format_scores": "render.scores:format_scores",
        "hookimpl": "api:hookimpl",
        "items": "commands.items:items",
        "list": "commands.listing:listing",
        "mistakes": "commands.items:mistakes",
        "new": "scaffold:new",
        "report": "reporting:report",
        "run": "commands.run:run",
        "score": "commands.score:score",
        "subword": "subword",
        "task": "building.naming:task",
        "train": "commands.train:train",
    }

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'lmbench' has no attribute {name!r}")
        return resolve_name(f"lmbench.{_HOMES[name]}")

    def __dir__() -> list[str]:
        return [*_HOMES, "__version__"]
