"""Vaswani et al. 2017, as a decoder with the normalisation before each sublayer.

Its mixer is attention, and the rest of each layer is `neural.Stack`'s.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from lmbench import neural
from lmbench_models.transformer import Options

NEARBY = 13.5
"""How much `Attention.start_nearby` adds to a word's score for itself."""
SMALLEST_BLOCK = 32
"""Blocks of a sliding window hold at least so many words, as smaller products are slow."""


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


def attend_within(q: Tensor, k: Tensor, v: Tensor, window: int) -> Tensor:
    """Attention to the last `window` words. A block of queries needs two blocks of keys."""
    time = q.shape[2]
    size = max(window, SMALLEST_BLOCK)
    padding = -time % size
    blocks = (time + padding) // size
    queries = functional.pad(q, (0, 0, 0, padding)).flatten(0, 1).unflatten(1, (blocks, size))

    def with_previous(x: Tensor) -> Tensor:
        padded = functional.pad(x, (0, 0, size, padding)).flatten(0, 1).unflatten(1, (-1, size))
        return torch.cat([padded[:, :-1], padded[:, 1:]], 2)  # [batch * head, block, word, size]

    starts = size * torch.arange(blocks, device=q.device)[None, :, None, None]
    query_at = starts + torch.arange(size, device=q.device)[:, None]
    key_at = starts + torch.arange(-size, size, device=q.device)
    seen = (key_at >= 0) & (key_at <= query_at) & (key_at > query_at - window)
    keys = with_previous(k)
    values = with_previous(v)
    mixed = functional.scaled_dot_product_attention(queries, keys, values, seen)
    return mixed.reshape(*q.shape[:2], -1, v.shape[-1])[:, :, :time]


class Attention(nn.Module):
    """For each head, softmax(Q K^T / sqrt(size)) V over the present and the past."""

    def __init__(self, options: Options) -> None:
        super().__init__()
        self.heads = options.heads
        self.width = options.width
        self.window = options.window
        self.rope = options.positions == "rope"
        self.project = nn.Linear(options.width, 3 * options.width)
        self.conv = neural.CausalConv(3 * options.width, options.conv)
        self.merge = nn.Linear(options.width, options.width)

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self._heads(x)
        if self.window is None or self.window >= x.shape[1]:
            mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        else:
            mixed = attend_within(q, k, v, self.window)
        merged: Tensor = self.merge(mixed.transpose(1, 2).flatten(2))
        return merged

    def step_by_step(self, x: Tensor) -> Tensor:
        q, k, v = self._heads(x)
        outputs = []
        for t, query in enumerate(q.split(1, 2)):
            first = 0 if self.window is None else max(t + 1 - self.window, 0)
            scores = query @ k[:, :, first : t + 1].mT / q.shape[-1] ** 0.5
            outputs.append((scores.softmax(-1) @ v[:, :, first : t + 1]).flatten(1))
        merged: Tensor = self.merge(torch.stack(outputs, 1))
        return merged

    def carries(self, words: int) -> int:
        """The keys and values of the earlier words that the last word attends to."""
        earlier = min(words, self.window or words) - 1
        return 2 * self.width * earlier + self.conv.carries(words)

    def _heads(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Queries, keys and values, each [batch, head, time, size]."""
        projected = self.conv(self.project(x)).contiguous().unflatten(-1, (3, self.heads, -1))
        q, k, v = (part.transpose(1, 2) for part in projected.unbind(2))
        if not self.rope:
            return q, k, v
        theta = angles(x, q.shape[-1])
        turns = torch.complex(theta.cos(), theta.sin())
        return rotate(q, turns), rotate(k, turns), v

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


class Transformer(neural.Stack):
    def __init__(self, options: Options) -> None:
        learned = options.positions == "learned"
        table = nn.Parameter(torch.randn(options.context or 0, options.width)) if learned else None
        super().__init__(options, Attention)
        self.options = options
        self.table = table
        self.register_load_state_dict_pre_hook(_rename_attention)  # type: ignore[no-untyped-call]
        if options.init == "structured" and options.positions == "rope" and options.layers > 1:
            # A look-up takes one layer that gathers each word's neighbours and a later one that
            # matches them. Neither pays without the other, so random weights may never find them.
            first, *later = (part for part in self.modules() if isinstance(part, Attention))
            first.start_nearby()
            for attention in later:
                attention.start_matching()

    def forward(self, x: Tensor) -> Tensor:  # [batch, time, width]
        if self.table is not None:
            x = x + self.table[: x.shape[1]]
        if self.options.positions == "sinusoidal":
            theta = angles(x, self.options.width)
            x = x + torch.stack([theta.sin(), theta.cos()], -1).flatten(1)[:, : self.options.width]
        return super().forward(x)


def _rename_attention(module: nn.Module, weights: dict[str, Tensor], *_: object) -> None:
    """Models that lmbench 0.1 saved call each block's mixer `attention`."""
    for name in list(weights):
        weights[name.replace(".attention.", ".mixer.")] = weights.pop(name)
