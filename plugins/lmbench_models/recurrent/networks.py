"""The three recurrences. x is a word's embedding and h the state; biases are left unwritten."""

from typing import Any

import torch
from torch import Tensor, nn

from lmbench.neural import Options
from lmbench_models.recurrent import RNNOptions


class Recurrent(nn.Module):
    """Torch's fused layers do the work. The tests hold each to a plain loop over its equations."""

    def __init__(self, kind: type[nn.RNNBase], options: Options, **settings: Any) -> None:
        super().__init__()
        self.width = options.width
        settings |= {"batch_first": True, "dropout": options.dropout if options.layers > 1 else 0}
        self.layers = kind(self.width, self.width, options.layers, **settings)  # type: ignore[arg-type]

    def forward(self, x: Tensor) -> Tensor:
        states: Tensor = self.layers(x)[0]  # [batch, time, width]
        return states

    def carries(self, words: int) -> int:
        vectors = 2 if isinstance(self.layers, nn.LSTM) else 1
        return vectors * self.layers.num_layers * self.width

    def start_open(self, gate: int) -> None:
        """Bias the gate that keeps the state, so that gradients reach far back from the start."""
        with torch.no_grad():
            for name, bias in self.layers.named_parameters():
                if name.startswith("bias_ih"):
                    bias[gate * self.width : (gate + 1) * self.width] += 1


class RNN(Recurrent):
    """h = tanh(W x + U h), or the same with ReLU (Elman 1990)."""

    def __init__(self, options: RNNOptions) -> None:
        super().__init__(nn.RNN, options, nonlinearity=options.activation)


class LSTM(Recurrent):
    """Hochreiter and Schmidhuber 1997, with the forget gate of Gers et al. 2000.

    i = sigmoid(W_i x + U_i h)      the input gate
    f = sigmoid(W_f x + U_f h)      the forget gate
    g = tanh(W_g x + U_g h)         the candidate
    o = sigmoid(W_o x + U_o h)      the output gate
    c = f * c + i * g               the cell
    h = o * tanh(c)
    """

    def __init__(self, options: Options) -> None:
        super().__init__(nn.LSTM, options)
        self.start_open(gate=1)


class GRU(Recurrent):
    """Cho et al. 2014, with the reset applied after the product, as cuDNN has it.

    r = sigmoid(W_r x + U_r h)      the reset gate
    z = sigmoid(W_z x + U_z h)      the update gate
    n = tanh(W_n x + r * (U_n h))   the candidate
    h = (1 - z) * n + z * h
    """

    def __init__(self, options: Options) -> None:
        super().__init__(nn.GRU, options)
        self.start_open(gate=1)
