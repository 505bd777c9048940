"""Linear attention whose memory fades by a learnt gate (after Yang et al. 2024, one gate a head).

    S_t = g_t S_{t-1} + k_t v_t^T        o_t = S_t^T q_t

Unrolled, o_t = sum over s <= t of (g_{s+1} ... g_t) (q_t . k_s) v_s, which is computed here.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from lmbench_gla import Options


class Layer(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(width)
        self.project = nn.Linear(width, 4 * width)
        self.gate = nn.Linear(width, heads)
        self.merge = nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:  # [batch, time, width]
        h = self.norm(x)
        q, k, v, r = self.project(h).unflatten(-1, (4, self.heads, -1)).permute(2, 0, 3, 1, 4)
        fading = functional.logsigmoid(self.gate(h) + 2).cumsum(1).mT  # [batch, head, time]
        future = torch.ones(x.shape[1], x.shape[1], dtype=torch.bool, device=x.device).triu(1)
        kept = (fading[..., None] - fading[..., None, :]).masked_fill(future, -torch.inf).exp()
        o = functional.rms_norm((q @ k.mT * kept) @ v, v.shape[-1:], eps=1e-2) * functional.silu(r)
        return x + self.merge(o.transpose(1, 2).flatten(2))


class Network(nn.Sequential):
    def __init__(self, options: Options) -> None:
        layers = (Layer(options.width, options.heads) for _ in range(options.layers))
        super().__init__(*layers, nn.LayerNorm(options.width))
