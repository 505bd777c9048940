"""The contract between lmbench and its plugins."""

from lmbench.api.hooks import hookimpl
from lmbench.api.metrics import ACCURACY, TOP_STRING, TOP_WORD, Metric
from lmbench.api.models import (
    Description,
    ModelSpec,
    Properties,
    State,
    Training,
)
from lmbench.api.options import NoOptions, option, required
from lmbench.api.requests import Distribution, Request, Requests, Scores, TokenScores
from lmbench.api.rows import Budget, Example, Objective, Rows
from lmbench.api.streams import RowStream
from lmbench.api.tasks import (
    ALL,
    Columns,
    Episode,
    ItemRows,
    Items,
    Joint,
    Measurement,
    Oracle,
    Setting,
    Slice,
    Subject,
    Tabled,
    Tally,
    TaskSpec,
)
from lmbench.errors import InputError, NotApplicableError, unknown
from lmbench.progress import track
from lmbench.threads import in_threads

__all__ = [
    "ACCURACY",
    "ALL",
    "TOP_STRING",
    "TOP_WORD",
    "Budget",
    "Columns",
    "Description",
    "Distribution",
    "Episode",
    "Example",
    "InputError",
    "ItemRows",
    "Items",
    "Joint",
    "Measurement",
    "Metric",
    "ModelSpec",
    "NoOptions",
    "NotApplicableError",
    "Objective",
    "Oracle",
    "Properties",
    "Request",
    "Requests",
    "RowStream",
    "Rows",
    "Scores",
    "Setting",
    "Slice",
    "State",
    "Subject",
    "Tabled",
    "Tally",
    "TaskSpec",
    "TokenScores",
    "Training",
    "hookimpl",
    "in_threads",
    "option",
    "required",
    "track",
    "unknown",
]
