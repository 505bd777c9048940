"""Linear attention whose memory fades by a learnt gate (after Yang et al. 2024, one gate a head).

    S_t = g_t S_{t-1} + k_t v_t^T        o_t = S_t^T q_t

Unrolled, o_t = sum over s <= t of (g_{s+1} ... g_t) (q_t . k_s) v_s, which `forward` computes.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from lmbench import neural


class GatedAttention(nn.Module):
    def __init__(self, options: neural.StackOptions) -> None:
        super().__init__()
        self.heads, self.size = options.heads, options.width // options.heads
        self.project = nn.Linear(options.width, 4 * options.width)
        self.gate = nn.Linear(options.width, options.heads)
        self.merge = nn.Linear(options.width, options.width)

    def forward(self, x: Tensor) -> Tensor:  # [batch, time, width]
        q, k, v, r, log_gate = self.inputs(x)
        fading = log_gate.cumsum(-1)
        future = torch.ones(x.shape[1], x.shape[1], dtype=torch.bool, device=x.device).triu(1)
        kept = (fading[..., None] - fading[..., None, :]).masked_fill(future, -torch.inf).exp()
        return self.output((q @ k.mT * kept) @ v, r)

    def step_by_step(self, x: Tensor) -> Tensor:
        q, k, v, r, log_gate = self.inputs(x)
        state, outputs = 0, []
        for t in range(x.shape[1]):
            gate = log_gate[:, :, t, None, None].exp()
            state = gate * state + k[:, :, t, :, None] * v[:, :, t, None, :]
            outputs.append(q[:, :, t, None] @ state)
        return self.output(torch.cat(outputs, 2), r)

    def carries(self, words: int) -> int:
        return self.heads * self.size**2

    def inputs(self, x: Tensor) -> tuple[Tensor, ...]:
        """q, k, v and the output gate r, as [batch, head, time, size], and log g."""
        parts = self.project(x).unflatten(-1, (4, self.heads, -1)).permute(2, 0, 3, 1, 4)
        return *parts, functional.logsigmoid(self.gate(x) + 2).mT

    def output(self, o: Tensor, r: Tensor) -> Tensor:
        gated = functional.rms_norm(o, [self.size], eps=1e-2) * functional.silu(r)
        return self.merge(gated.transpose(1, 2).flatten(2))
