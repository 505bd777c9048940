"""The Transformer decoder: every word attends to all the words before it."""

from dataclasses import dataclass
from typing import Any, Literal

from lmbench import neural
from lmbench.api import Training, option


@dataclass(frozen=True)
class Options(neural.StackOptions):
    positions: Literal["rope", "sinusoidal", "learned", "none"] = option("rope", "position scheme")
    init: Literal["structured", "random"] = option(
        "random", "how attention starts; structured, with rope and two layers, is made for look-ups"
    )
    window: int | None = option(
        None, "words that a layer attends to, the present one included (all)", 1, 65536
    )
    conv: int = option(0, "words in a convolution on queries, keys and values; 0 for none", 0, 64)

    def __post_init__(self) -> None:
        if self.positions == "rope":
            self.require_multiple(2 * self.heads, "twice the heads, as RoPE turns pairs")
        super().__post_init__()

    @property
    def is_plain_stack(self) -> bool:
        """Whether the attention layers are all that it adds to the skeleton."""
        return self.positions in ("rope", "none") and self.init == "random"


def _defaults(options: Options, training: Training) -> dict[str, Any]:
    if training.budget is None:
        return {"lr": 1e-3, "dropout": 0.3}
    context = training.rows.longest if options.positions == "learned" else None
    return {"lr": 3e-3, "context": context}


transformer = neural.Family(
    "transformer",
    "Multi-head scaled dot-product self-attention",
    f"{__name__}.network:Transformer",
    Options,
    _defaults,
    mixer=f"{__name__}.network:Attention",
)
