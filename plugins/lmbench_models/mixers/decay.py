"""Mamba-2's decay, which Gated DeltaNet shares. For each head:

    dt_t = softplus(u_t + b)        the step size
    a_t = exp(-A dt_t)              the decay

As in Mamba-2, A starts uniform in [1, 16], and softplus(b) log-uniform in [0.001, 0.1].
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional


class Decay(nn.Module):
    def __init__(self, heads: int) -> None:
        super().__init__()
        step = torch.empty(heads).uniform_(math.log(0.001), math.log(0.1)).exp()
        self.bias = nn.Parameter(step.expm1().log())
        self.log_rate = nn.Parameter(torch.empty(heads).uniform_(1, 16).log())

    def forward(self, u: Tensor) -> tuple[Tensor, Tensor]:
        """From [batch, time, head] to dt and log a, both [batch, time, head, 1]."""
        step = functional.softplus(u + self.bias)
        log_decay = -self.log_rate.exp() * step
        return step[..., None], log_decay[..., None]
