"""The feed-forward neural language model: a fixed window of embeddings."""

from dataclasses import dataclass

from lmbench import neural
from lmbench.api import option


@dataclass(frozen=True)
class Options(neural.Options):
    window: int = option(4, "words that it reads", 1, 256)


nnlm = neural.Family(
    "nnlm",
    "Bengio's feed-forward network over a window of embeddings",
    f"{__name__}.network:NNLM",
    Options,
    defaults=neural.rates(probes=3e-3, text=1e-3),
    window=lambda options: options.window,
)
