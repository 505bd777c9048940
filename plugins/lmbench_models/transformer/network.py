"""Vaswani et al. 2017, as a decoder with the normalisation before each sublayer.

x = x + Attention(LayerNorm(x))
x = x + W_2 gelu(W_1 LayerNorm(x))
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from lmbench_models.transformer import Options

NEARBY = 13.5
"""How much `Attention.start_nearby` adds to a word's score for itself."""


def frequencies(size: int, like: Tensor) -> Tensor:
    """1 / 10000^(2i / size): how far each pair of features turns from one word to the next."""
    return 10000 ** (-torch.arange(0, size, 2, device=like.device, dtype=like.dtype) / size)


def angles(x: Tensor, size: int) -> Tensor:
    """position * frequency, as [time, size / 2]."""
    time = torch.arange(x.shape[1], device=x.device, dtype=x.dtype)
    return time[:, None] * frequencies(size, x)


def rotate(x: Tensor, turns: Tensor) -> Tensor:
    """RoPE (Su et al. 2021): turn each pair of features by its angle, as a complex number."""
    pairs = torch.view_as_complex(x.unflatten(-1, (-1, 2)))
    return torch.view_as_real(pairs * turns).flatten(-2)


class Attention(nn.Module):
    """For each head, softmax(Q K^T / sqrt(size)) V over the present and the past."""

    def __init__(self, options: Options) -> None:
        super().__init__()
        self.heads = options.heads
        self.project = nn.Linear(options.width, 3 * options.width)
        self.merge = nn.Linear(options.width, options.width)

    def forward(self, x: Tensor, turns: Tensor | None) -> Tensor:
        projected = self.project(x).unflatten(-1, (3, self.heads, -1))
        q, k, v = (
            part.transpose(1, 2) for part in projected.unbind(2)
        )  # [batch, head, time, size]
        if turns is not None:
            q, k = rotate(q, turns), rotate(k, turns)
        mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        merged: Tensor = self.merge(mixed.transpose(1, 2).flatten(2))
        return merged

    def start_nearby(self) -> None:
        """Attend to the last few words.

        Under RoPE, a bias that queries and keys share scores sum cos(frequency * distance).
        """
        pairs = self.project.bias.data.view(3, self.heads, -1, 2)
        size = 2 * pairs.shape[2]
        turns = frequencies(size, pairs)
        used = (turns > 0.02) & (turns < 0.4)  # Faster pairs see one word, and slower ones all.
        pairs[:2, :, used] = (NEARBY * size**0.5 / (2 * used.sum())).sqrt()
        self._start_open()

    def start_matching(self) -> None:
        """Attend to similar states: queries and keys are the same rotation."""
        query, key, _ = self.project.weight.data.chunk(3)
        key.copy_(nn.init.orthogonal_(query))
        self._start_open()

    def _start_open(self) -> None:
        """Rotate what is attended to, where random weights would shrink it to a third."""
        nn.init.orthogonal_(self.project.weight.data.chunk(3)[2])
        nn.init.orthogonal_(self.merge.weight)


class Block(nn.Module):
    def __init__(self, options: Options) -> None:
        super().__init__()
        width, inner = options.width, options.expansion * options.width
        self.norm, self.attention = nn.LayerNorm(width), Attention(options)
        self.dropout = nn.Dropout(options.dropout)
        self.feed_forward = None
        if inner:
            self.feed_forward = nn.Sequential(
                nn.LayerNorm(width), nn.Linear(width, inner), nn.GELU(), nn.Linear(inner, width)
            )

    def forward(self, x: Tensor, turns: Tensor | None) -> Tensor:
        x = x.add(self.dropout(self.attention(self.norm(x), turns)))
        if self.feed_forward is not None:
            x = x.add(self.dropout(self.feed_forward(x)))
        return x


class Transformer(nn.Module):
    def __init__(self, options: Options) -> None:
        super().__init__()
        self.options = options
        if options.positions == "learned":
            self.table = nn.Parameter(torch.randn(options.context or 0, options.width))
        self.blocks = nn.ModuleList(Block(options) for _ in range(options.layers))
        self.norm = nn.LayerNorm(options.width)
        if options.init == "structured" and options.positions == "rope" and options.layers > 1:
            # A look-up takes one layer that gathers each word's neighbours and a later one that
            # matches them. Neither pays without the other, so random weights may never find them.
            first, *later = (part for part in self.modules() if isinstance(part, Attention))
            first.start_nearby()
            for attention in later:
                attention.start_matching()

    def forward(self, x: Tensor) -> Tensor:  # [batch, time, width]
        width, turns = self.options.width, None
        match self.options.positions:
            case "learned":
                x = x + self.table[: x.shape[1]]
            case "sinusoidal":
                theta = angles(x, width)
                x = x + torch.stack([theta.sin(), theta.cos()], -1).flatten(1)[:, :width]
            case "rope":
                theta = angles(x, width // self.options.heads)
                turns = torch.complex(theta.cos(), theta.sin())
        for block in self.blocks:
            x = block(x, turns)
        states: Tensor = self.norm(x)
        return states
