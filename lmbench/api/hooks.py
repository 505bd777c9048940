"""The hooks. Those that take a `model` reach only the plugin of that model's family."""

# mypy: disable-error-code="empty-body"
from collections.abc import Iterable, Sequence
from typing import Any

import pluggy

from lmbench.api.models import Description, ModelSpec, State
from lmbench.api.requests import Requests, Scores
from lmbench.api.rows import Rows
from lmbench.api.tasks import TaskSpec
from lmbench.text import Floats, Split, Vocabulary, Words

hookimpl = pluggy.HookimplMarker("lmbench")
_hookspec = pluggy.HookspecMarker("lmbench")
_routed = _hookspec(firstresult=True)


@_hookspec
def lmbench_models() -> Iterable[ModelSpec[Any]]:
    """The model families of this plugin."""


@_hookspec
def lmbench_tasks() -> Iterable[TaskSpec[Any]]:
    """The tasks of this plugin."""


@_routed
def lmbench_score(model: Any, requests: Requests) -> Scores | Iterable[Iterable[float]]:
    """The natural-log probability of each target word of each request."""


@_routed
def lmbench_score_labels(model: Any, rows: Rows, candidates: Words) -> Scores | None:
    """Each label's score after the words before its place, from one pass over each row.

    `Scores.top` is judged among the candidates or, if there are none, among all words. Without
    this hook, each label and candidate becomes a request to `lmbench_score`.
    """


@_routed
def lmbench_vocabulary(model: Any) -> Vocabulary | None:
    """The words that the model knows, if it maps all others to the unknown word."""


@_routed
def lmbench_describe(model: Any) -> Description | None:
    """What to record of the model."""


@_routed
def lmbench_vectors(model: Any, words: Sequence[str]) -> Floats | None:
    """A matrix with one row for each word. A word without a vector has a row of NaN."""


@_routed
def lmbench_gradients(model: Any, right: Requests, wrong: Requests) -> Floats | None:
    """How strongly each context word bears on the choice between two targets.

    Both batches have the same contexts, all of one length, and one target each. The result is
    [request, context word]: the norm of the gradient of the right logit minus the wrong one,
    with respect to that word's embedding.
    """


@_routed
def lmbench_differentiable(model: Any, requests: Requests) -> Any:
    """For the gradient checks: a torch module that holds the model's parameters and, when
    called with no arguments, returns the summed log-probability of the targets."""


@_routed
def lmbench_save(model: Any) -> State | None:
    """All that `lmbench_load` needs to restore the model."""


@_routed
def lmbench_load(options: Any, state: State, device: str) -> object | None:
    """The model that `lmbench_save` described."""


@_routed
def lmbench_export(model: Any, suffix: str, split: Split) -> Iterable[str | bytes] | None:
    """The model as a file with this suffix, such as `.arpa`; None for other suffixes.

    The file comes in pieces of text or of bytes. `split` is the one that made its words, for a
    format that can record it.
    """
