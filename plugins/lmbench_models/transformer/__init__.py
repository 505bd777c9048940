"""The Transformer decoder: every word attends to all the words before it."""

from dataclasses import dataclass
from typing import Any, Literal

from lmbench import neural
from lmbench.api import InputError, Training, option


@dataclass(frozen=True)
class Options(neural.Options):
    layers: int = option(2, "number of layers", 1, 64)
    heads: int = option(4, "attention heads in a layer", 1, 256)
    positions: Literal["rope", "sinusoidal", "learned", "none"] = option("rope", "position scheme")
    expansion: int = option(2, "width of the feed-forward layer, in widths; 0 leaves it out", 0, 16)
    init: Literal["structured", "random"] = option(
        "random", "how attention starts; structured, with rope and two layers, is made for look-ups"
    )

    def __post_init__(self) -> None:
        unit = self.heads * (2 if self.positions == "rope" else 1)
        if (self.width or 64) % unit:
            rope = ", twice the heads, as RoPE turns pairs" if unit > self.heads else ", the heads"
            raise InputError(f"width {self.width or 64} must be a multiple of {unit}{rope}")


def _defaults(options: Options, training: Training) -> dict[str, Any]:
    if training.budget is None:
        return {"lr": 1e-3, "dropout": 0.3}
    longest = int(training.rows.texts.ids.lengths.max())
    context = longest if options.positions == "learned" else None
    return {"lr": 3e-3, "context": context}


transformer = neural.Family(
    "transformer",
    "Multi-head scaled dot-product self-attention",
    f"{__name__}.network:Transformer",
    Options,
    _defaults,
)
