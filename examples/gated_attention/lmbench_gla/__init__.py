"""Gated linear attention, as an lmbench model."""

from dataclasses import dataclass

from lmbench import neural
from lmbench.api import InputError, option


@dataclass(frozen=True)
class Options(neural.Options):
    layers: int = option(2, "number of layers", 1, 64)
    heads: int = option(4, "heads in a layer", 1, 64)

    def __post_init__(self) -> None:
        if (self.width or 64) % self.heads:
            raise InputError("the width must be a multiple of the heads")


gla = neural.Family("gla", "Gated linear attention", "lmbench_gla.network:Network", Options)
