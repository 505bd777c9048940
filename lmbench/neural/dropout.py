"""Dropout that is quick on a CPU, where torch draws its masks one number at a time."""

import math

import numpy as np
import torch
from torch import Tensor, nn

LEVELS = 2**16
"""A value is kept or dropped by 16 random bits."""


class Dropout(nn.Dropout):
    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and self.p and x.is_cpu):
            return super().forward(x)
        seed = int(torch.randint(2**62, ()))  # So torch's seed still decides every mask.
        random_bits = np.random.SFC64(seed).random_raw(math.ceil(x.numel() / 4))
        draws = random_bits.view(np.uint16)[: x.numel()].reshape(x.shape)
        dropped_levels = round(self.p * LEVELS)
        scale = np.float32(LEVELS / (LEVELS - dropped_levels))
        return x * torch.from_numpy((draws >= dropped_levels) * scale).to(x.dtype)
