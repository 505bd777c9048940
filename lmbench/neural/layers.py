"""The layers that all sequence mixers share."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor, nn

from lmbench.errors import PluginError
from lmbench.neural.declared import carried
from lmbench.neural.dropout import Dropout
from lmbench.neural.kernels import causal_conv
from lmbench.neural.options import StackOptions


class Block(nn.Module):
    """x = x + Mixer(LayerNorm(x)), then x = x + W_2 gelu(W_1 LayerNorm(x))."""

    def __init__(self, options: StackOptions, mixer: nn.Module) -> None:
        super().__init__()
        width = options.width
        inner = options.expansion * options.width
        self.norm = nn.LayerNorm(width)
        self.mixer = mixer
        self.dropout = Dropout(options.dropout)
        self.feed_forward = None
        if inner:
            self.feed_forward = nn.Sequential(
                nn.LayerNorm(width), nn.Linear(width, inner), nn.GELU(), nn.Linear(inner, width)
            )

    def forward(self, x: Tensor) -> Tensor:
        mixed = self.mixer(self.norm(x))
        if not isinstance(mixed, Tensor) or mixed.shape != x.shape:
            found = tuple(mixed.shape) if isinstance(mixed, Tensor) else type(mixed).__name__
            raise PluginError(f"the mixer must return a tensor {tuple(x.shape)}, not {found}")
        x = x.add(self.dropout(mixed))
        if self.feed_forward is not None:
            x = x.add(self.dropout(self.feed_forward(x)))
        return x


class Stack(nn.Module):
    """The residual skeleton: norm, mixer, norm, feed-forward in each layer, and a last norm.

    `mixers` makes each layer's mixer from the options, or holds the mixers themselves.
    """

    def __init__(
        self, options: StackOptions, mixers: Callable[[Any], nn.Module] | Iterable[nn.Module]
    ) -> None:
        super().__init__()
        if not isinstance(mixers, Iterable):
            make_mixer = mixers
            mixers = (make_mixer(options) for _ in range(options.layers))
        self.blocks = nn.ModuleList(Block(options, mixer) for mixer in mixers)
        self.norm = nn.LayerNorm(options.width)

    def forward(self, x: Tensor) -> Tensor:  # [batch, time, width]
        for block in self.blocks:
            x = block(x)
        states: Tensor = self.norm(x)
        return states

    def carries(self, words: int) -> int | None:
        sizes = [carried(block.get_submodule("mixer"), words) for block in self.blocks]
        known = [size for size in sizes if size is not None]
        return sum(known) if len(known) == len(sizes) else None


class CausalConv(nn.Module):
    """Each channel of [batch, time, channels] becomes a weighted sum of its last `size` values.

    A size of 0 leaves the input as it is. The weights start as those of `nn.Conv1d` do.
    """

    def __init__(self, channels: int, size: int) -> None:
        super().__init__()
        self.channels = channels
        self.size = size
        if size:
            bound = size**-0.5
            self.weight = nn.Parameter(torch.empty(channels, size).uniform_(-bound, bound))
            self.bias = nn.Parameter(torch.empty(channels).uniform_(-bound, bound))

    def forward(self, x: Tensor) -> Tensor:
        return causal_conv(x, self.weight, self.bias) if self.size else x

    def carries(self, words: int) -> int:
        return self.channels * max(self.size - 1, 0)
