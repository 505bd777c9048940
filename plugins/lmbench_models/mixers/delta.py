"""DeltaNet (Schlag et al. 2021; Yang et al. 2024). For each head:

    q_t, k_t, v_t = silu(conv(W x))_t         then q_t and k_t are scaled to length 1
    b_t = sigmoid(w . x_t)                    twice that if `negative` (Grazzi et al. 2025)
    u_t = b_t (v_t - a_t S_{t-1}^T k_t)       the correction to the value that k_t finds
    S_t = a_t S_{t-1} + k_t u_t^T
    y_t = RMSNorm(S_t^T q_t / sqrt(size))

The decay a_t is 1. If `gated` (Yang et al. 2025), it is that of decay.py, and y_t is multiplied
by silu(W_z x_t).
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from lmbench import neural
from lmbench_models.mixers import DeltaOptions, chunks
from lmbench_models.mixers.decay import Decay


def looped(q: Tensor, k: Tensor, v: Tensor, beta: Tensor, log_decay: Tensor) -> Tensor:
    """S_t^T q_t. All are [batch, time, head, size or 1]."""
    state = q.new_zeros(())
    outputs = []
    words = (part.unbind(1) for part in (q, k, v, beta, log_decay.exp()))
    for q_t, k_t, v_t, b_t, a_t in zip(*words, strict=True):
        state = a_t[..., None] * state
        u_t = b_t * (v_t - (state * k_t[..., None]).sum(-2))
        state = state + k_t[..., None] * u_t[..., None, :]
        outputs.append((state * q_t[..., None]).sum(-2))
    return torch.stack(outputs, 1)


def chunked(q: Tensor, k: Tensor, v: Tensor, beta: Tensor, log_decay: Tensor) -> Tensor:
    """Each u_t depends on the earlier ones of its chunk, which makes a triangular system."""
    time = q.shape[1]
    q, k, v, beta, log_decay = map(chunks.split, (q, k, v, beta, log_decay))
    from_start, between, to_end = chunks.decays(log_decay)
    overlaps = (beta * k) @ k.mT * between  # Only the part below the diagonal is read.
    solution = torch.linalg.solve_triangular(
        overlaps, beta[..., 0].diag_embed(), upper=False, unitriangular=True
    )
    over_chunk = from_start[..., -1:, :]
    parts = q * from_start, k * from_start, k * to_end, v, solution, over_chunk
    state = q.new_zeros(*q.shape[1:3], k.shape[-1], v.shape[-1])
    reads, corrections = [], []
    for queries, keys, last_keys, values, solve, kept in zip(*parts, strict=True):
        reads.append(queries @ state)
        corrections.append(solve @ (values - keys @ state))
        state = torch.addcmul(last_keys.mT @ corrections[-1], kept, state)
    within = (q @ k.mT * between) @ torch.stack(corrections)
    return chunks.join(torch.stack(reads) + within, time)


def unit(x: Tensor) -> Tensor:
    return x * (x.square().sum(-1, keepdim=True) + 1e-6).rsqrt()


class DeltaNet(nn.Module):
    def __init__(self, options: DeltaOptions) -> None:
        super().__init__()
        width = options.width
        self.heads = options.heads
        self.size = width // self.heads
        self.gated = options.gated
        self.highest_beta = 2 if options.negative else 1
        self.project = nn.Linear(width, 3 * width, bias=False)
        self.conv = neural.CausalConv(3 * width, options.conv)
        self.beta = nn.Linear(width, self.heads, bias=False)
        if self.gated:
            self.step = nn.Linear(width, self.heads, bias=False)
            self.decay = Decay(self.heads)
            self.gate = nn.Linear(width, width, bias=False)
        self.norm = nn.RMSNorm(self.size, eps=1e-5)
        self.merge = nn.Linear(width, width, bias=False)

    def forward(self, x: Tensor, recurrence: Callable[..., Tensor] = chunked) -> Tensor:
        projected = functional.silu(self.conv(self.project(x)))
        q, k, v = projected.unflatten(-1, (3, self.heads, -1)).unbind(2)
        beta = self.highest_beta * self.beta(x).sigmoid()[..., None]
        log_decay = self.decay(self.step(x))[1] if self.gated else torch.zeros_like(beta)
        read = recurrence(unit(q), unit(k), v, beta, log_decay)
        y = self.norm(read * self.size**-0.5).flatten(2)
        if self.gated:
            y = y * functional.silu(self.gate(x))
        merged: Tensor = self.merge(y)
        return merged

    def step_by_step(self, x: Tensor) -> Tensor:
        return self.forward(x, looped)

    def carries(self, words: int) -> int:
        return self.heads * self.size**2 + self.conv.carries(words)
