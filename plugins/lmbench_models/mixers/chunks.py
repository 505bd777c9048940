"""What the chunked forms share.

Within a chunk, a recurrence unrolls into matrix products. Only the state passes between chunks,
in a loop, so time and memory are linear in the length.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional

CHUNK = 32
"""The most words in a chunk."""
FORGOTTEN = -40
"""A log decay below this leaves nothing, even in float64. Lower ones would only swamp the sums."""


def split(x: Tensor) -> Tensor:
    """[batch, time, head, size] to [chunk, batch, head, word, size], with zeros at the end."""
    time = x.shape[1]
    count = math.ceil(time / CHUNK)
    if padding := -time % count:
        x = functional.pad(x, (0, 0, 0, 0, 0, padding))
    return torch.unflatten(x, 1, (count, -1)).permute(1, 0, 3, 2, 4).contiguous()


def join(x: Tensor, time: int) -> Tensor:
    """The inverse of `split`."""
    return x.permute(1, 0, 3, 2, 4).flatten(1, 2)[:, :time]


def decays(log_decay: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Products of the decays [..., word, 1] of a chunk.

    They run from its start to each word, from word s to word t as [..., t, s], and from each
    word to its end. Each is the exponential of a number that is at most 0, so none overflows.
    """
    total = log_decay.clamp(min=FORGOTTEN).cumsum(-2)
    words = total.shape[-2]
    future = total.new_full((words, words), -torch.inf).triu(1)
    between = (total + future - total.mT).exp()
    return total.exp(), between, (total[..., -1:, :] - total).exp()
