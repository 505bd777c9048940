"""Recurrent sequence mixers: each head keeps a matrix, which words write to and read from."""

from dataclasses import dataclass

from lmbench import neural
from lmbench.api import option


@dataclass(frozen=True)
class Options(neural.StackOptions):
    conv: int = option(4, "words in the convolution on queries, keys and values; 0 for none", 0, 64)


@dataclass(frozen=True)
class DeltaOptions(Options):
    gated: bool = option(False, "let the state decay, and gate the output, as in Gated DeltaNet")
    negative: bool = option(False, "let beta reach 2, which allows negative eigenvalues")


linear_attention = neural.Family(
    "linear-attention",
    "Attention without the softmax, as a running sum",
    mixer=f"{__name__}.linear:LinearAttention",
    options=Options,
    defaults=neural.rates(probes=1e-2, text=3e-3),
    recurrent=True,
)
mamba2 = neural.Family(
    "mamba2",
    "Mamba-2: a state-space layer whose decay depends on the word",
    mixer=f"{__name__}.mamba:Mamba2",
    options=Options,
    defaults=neural.rates(probes=3e-3, text=3e-3),
    recurrent=True,
)
deltanet = neural.Family(
    "deltanet",
    "DeltaNet: a memory that corrects the value at each key",
    mixer=f"{__name__}.delta:DeltaNet",
    options=DeltaOptions,
    defaults=neural.rates(probes=3e-3, text=3e-3),
    recurrent=True,
)
