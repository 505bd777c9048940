"""The encoder-decoder: one network reads the source, and another writes the target."""

from dataclasses import dataclass
from typing import Literal

from lmbench import neural
from lmbench.api import option


@dataclass(frozen=True)
class Options(neural.Options):
    attention: Literal["none", "dot", "bilinear", "concat"] = option(
        "bilinear", "how the decoder looks back at the source", main=True
    )


seq2seq = neural.Family(
    "seq2seq",
    "LSTM encoder-decoder, with one fixed vector or with attention",
    f"{__name__}.network:EncoderDecoder",
    Options,
    recurrent=True,
    needs_source=True,
)
