"""Linear attention (Katharopoulos et al. 2020). For each head, with phi(x) = elu(x) + 1:

    q_t, k_t, v_t = conv(W x)_t
    S_t = S_{t-1} + phi(k_t) v_t^T
    z_t = z_{t-1} + phi(k_t)
    y_t = S_t^T phi(q_t) / (z_t . phi(q_t))

Each value gets a last entry of 1, which makes z the last column of S.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from lmbench import neural
from lmbench_models.mixers import Options, chunks

EPSILON = 1e-6


def looped(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """S_t^T q_t. All are [batch, time, head, size]."""
    state = q.new_zeros(())
    outputs = []
    for q_t, k_t, v_t in zip(q.unbind(1), k.unbind(1), v.unbind(1), strict=True):
        state = state + k_t[..., None] * v_t[..., None, :]
        outputs.append((state * q_t[..., None]).sum(-2))
    return torch.stack(outputs, 1)


def chunked(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    time = q.shape[1]
    q, k, v = map(chunks.split, (q, k, v))
    writes = (k.mT @ v).unbind()
    states = [torch.zeros_like(writes[0])]  # At the start of each chunk.
    for write in writes[:-1]:
        states.append(states[-1] + write)
    return chunks.join(q @ torch.stack(states) + (q @ k.mT).tril() @ v, time)


class LinearAttention(nn.Module):
    def __init__(self, options: Options) -> None:
        super().__init__()
        self.heads = options.heads
        self.size = options.width // options.heads
        self.project = nn.Linear(options.width, 3 * options.width)
        self.conv = neural.CausalConv(3 * options.width, options.conv)
        self.merge = nn.Linear(options.width, options.width)

    def forward(self, x: Tensor, recurrence: Callable[..., Tensor] = chunked) -> Tensor:
        q, k, v = self.conv(self.project(x)).unflatten(-1, (3, self.heads, -1)).unbind(2)
        q = functional.elu(q) + 1
        k = functional.elu(k) + 1
        v = functional.pad(v, (0, 1), value=1)
        total, weight = recurrence(q, k, v).split([self.size, 1], -1)
        merged: Tensor = self.merge((total / (weight + EPSILON)).flatten(2))
        return merged

    def step_by_step(self, x: Tensor) -> Tensor:
        return self.forward(x, looped)

    def carries(self, words: int) -> int:
        return self.heads * self.size * (self.size + 1) + self.conv.carries(words)
