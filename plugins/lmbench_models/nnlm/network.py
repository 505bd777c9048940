"""Bengio et al. 2003: h = tanh(H [x_{t-n+1}; ...; x_t] + d), with zeros before the start."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from lmbench_models.nnlm import Options


class NNLM(nn.Module):
    def __init__(self, options: Options) -> None:
        super().__init__()
        self.window = options.window
        self.width = options.width
        sizes = [options.window * options.width, *[options.width] * (options.layers - 1)]
        self.hidden = nn.ModuleList(nn.Linear(size, options.width) for size in sizes)

    def forward(self, x: Tensor) -> Tensor:
        padded = functional.pad(x, (0, 0, self.window - 1, 0))
        time = x.shape[1]
        # [batch, time, window * width]
        h = torch.cat([padded[:, lag : lag + time] for lag in range(self.window)], -1)
        for layer in self.hidden:
            h = layer(h).tanh()
        return h

    def carries(self, words: int) -> int:
        return (self.window - 1) * self.width
