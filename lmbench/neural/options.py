"""The options that all neural families share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from lmbench.api import InputError, Training, option

AUTO: Any = None
"""An option left to `automatic`. It has its value by the time that a module is made."""
WIDEST = 8192


@dataclass(frozen=True)
class Options:
    """The options of every neural family."""

    width: int = option(
        AUTO, "size of embeddings and states (64 on probes, 256 on text)", 1, WIDEST
    )
    layers: int = option(1, "number of layers", 1, 64)
    steps: int | None = option(
        None, "updates (the task's budget; on text, until no gain)", 0, 10**8
    )
    batch: int = option(AUTO, "rows in one update (the task's budget; 32 on text)", 1, 65536)
    lr: float = option(AUTO, "peak learning rate of AdamW", 0)
    decay: float = option(AUTO, "weight decay of the matrices", 0)
    dropout: float = option(AUTO, "dropout rate (none on probes)", 0, 0.95)
    context: int | None = option(None, "train on pieces of this many words (64 on text)", 1, 65536)
    tied: bool = option(AUTO, "use the embeddings as the output layer too (on text, not on probes)")
    parameters: int | None = option(
        None, "choose the width that comes nearest to this many, embeddings included", 1, 10**10
    )


@dataclass(frozen=True)
class StackOptions(Options):
    """The options of `Stack`, and the heads that its mixers divide the width among."""

    layers: int = option(2, "number of layers", 1, 64)
    heads: int = option(4, "heads in a layer", 1, 256)
    expansion: int = option(2, "width of the feed-forward layer, in widths; 0 leaves it out", 0, 16)

    def __post_init__(self) -> None:
        self.require_multiple(self.heads, "the heads")

    def require_multiple(self, unit: int, reason: str) -> None:
        """An automatic width is a multiple of 64, unless `parameters` chooses it."""
        if self.width is None and self.parameters is not None:
            return
        width = self.width or 64
        if width % unit:
            raise InputError(f"width {width} must be a multiple of {unit}, {reason}")


def rates(*, probes: float, text: float) -> Callable[[Any, Training], dict[str, float]]:
    """The `defaults` of a family that sets only its learning rates."""
    return lambda options, training: {"lr": probes if training.budget else text}


def automatic(training: Training) -> dict[str, Any]:
    """Generated rows are plentiful and have few words. Real text is scarce and has many."""
    if budget := training.budget:
        probe = {"width": 64, "lr": 6e-3, "decay": 0.01, "dropout": 0.0, "tied": False}
        return probe | {"steps": budget.steps, "batch": budget.batch}
    text = {"width": 256, "lr": 3e-3, "decay": 0.1, "dropout": 0.4, "tied": True}
    return text | {"batch": 32, "context": 64}
