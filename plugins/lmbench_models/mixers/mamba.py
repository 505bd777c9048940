"""Mamba-2 (Dao and Gu 2024). The paper's C, B and x are q, k and v here. All heads share q and k.

q_t, k_t, v_t = silu(conv(W x))_t
S_t = a_t S_{t-1} + dt_t k_t v_t^T        with dt_t and a_t as in decay.py
y_t = S_t^T q_t + D v_t
output = W_o RMSNorm(y_t * silu(W_z x_t))
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from lmbench import neural
from lmbench_models.mixers import Options, chunks
from lmbench_models.mixers.decay import Decay


def looped(q: Tensor, k: Tensor, v: Tensor, log_decay: Tensor) -> Tensor:
    """S_t^T q_t, where v includes dt. All are [batch, time, head or 1, size or 1]."""
    state = q.new_zeros(())
    outputs = []
    words = (part.unbind(1) for part in (q, k, v, log_decay.exp()))
    for q_t, k_t, v_t, a_t in zip(*words, strict=True):
        state = a_t[..., None] * state + k_t[..., None] * v_t[..., None, :]
        outputs.append((state * q_t[..., None]).sum(-2))
    return torch.stack(outputs, 1)


def chunked(q: Tensor, k: Tensor, v: Tensor, log_decay: Tensor) -> Tensor:
    time = q.shape[1]
    q, k, v, log_decay = map(chunks.split, (q, k, v, log_decay))
    from_start, between, to_end = chunks.decays(log_decay)
    writes = (k.mT @ (to_end * v)).unbind()
    kept = from_start[..., -1:, :].unbind()
    states = [torch.zeros_like(writes[0])]  # At the start of each chunk.
    for write, share in zip(writes[:-1], kept[:-1], strict=True):
        states.append(torch.addcmul(write, share, states[-1]))
    within = (q @ k.mT * between) @ v
    return chunks.join(torch.addcmul(within, from_start, q @ torch.stack(states)), time)


class Mamba2(nn.Module):
    def __init__(self, options: Options) -> None:
        super().__init__()
        width = options.width
        self.heads = options.heads
        self.size = width // self.heads
        self.project = nn.Linear(width, width + 2 * self.size, bias=False)
        self.conv = neural.CausalConv(width + 2 * self.size, options.conv)
        self.step = nn.Linear(width, self.heads, bias=False)
        self.decay = Decay(self.heads)
        self.skip = nn.Parameter(torch.ones(self.heads))
        self.gate = nn.Linear(width, width, bias=False)
        self.norm = nn.RMSNorm(width, eps=1e-5)
        self.merge = nn.Linear(width, width, bias=False)

    def forward(self, x: Tensor, recurrence: Callable[..., Tensor] = chunked) -> Tensor:
        projected = functional.silu(self.conv(self.project(x)))
        v, k, q = projected.unflatten(-1, (-1, self.size)).split([self.heads, 1, 1], 2)
        step, log_decay = self.decay(self.step(x))
        y = recurrence(q, k, step * v, log_decay) + self.skip[:, None] * v
        merged: Tensor = self.merge(self.norm(y.flatten(2) * functional.silu(self.gate(x))))
        return merged

    def step_by_step(self, x: Tensor) -> Tensor:
        return self.forward(x, looped)

    def carries(self, words: int) -> int:
        return self.heads * self.size**2 + self.conv.carries(words)
