"""Recurrent networks: a state that is updated word by word."""

from dataclasses import dataclass
from typing import Literal

from lmbench import neural
from lmbench.api import option


@dataclass(frozen=True)
class RNNOptions(neural.Options):
    activation: Literal["tanh", "relu"] = option("tanh", "the nonlinearity")


rnn = neural.Family(
    "rnn",
    "Elman's recurrent network",
    f"{__name__}.networks:RNN",
    RNNOptions,
    neural.rates(probes=3e-3, text=1e-3),
    recurrent=True,
)
lstm: neural.Family[neural.Options] = neural.Family(
    "lstm", "Long short-term memory", f"{__name__}.networks:LSTM", recurrent=True
)
gru: neural.Family[neural.Options] = neural.Family(
    "gru", "Gated recurrent units", f"{__name__}.networks:GRU", recurrent=True
)
