"""Finding out by trial whether a network sees later tokens. Its config may say otherwise."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from lmbench.neural.kernels import exact
from lmbench.text import Ints

LENGTH = 8
"""Tokens in the trial, which is the smallest context that a model may have."""


def look_ahead(network: Callable[[Tensor], Tensor], tokens: Ints) -> float:
    """How far new tokens in a row's second half move its first half, relative to the second.

    `network` maps ids [batch, time] to logits [batch, time, token], and `tokens` are the ids to
    draw from. For a causal network the result is 0, apart from `rounding`.
    """
    half = LENGTH // 2
    drawn = np.random.default_rng(0).integers(len(tokens), size=LENGTH)
    changed = drawn.copy()
    changed[half:] = (drawn[half:] + 1) % len(tokens)
    # One row a call and no padding: a padding mask can make a bidirectional network causal.
    with exact(), torch.no_grad():
        before, after = (
            network(torch.as_tensor(tokens[row])[None])[0].float().log_softmax(1)
            for row in (drawn, changed)
        )
    change = (after - before).nan_to_num(0, 0, 0)  # A network may rule tokens out with -inf.
    earlier, later = float(change[:half].norm()), float(change[half:].norm())
    return earlier / later if later else earlier


def rounding(dtype: torch.dtype) -> float:
    """The look-ahead that a causal network may show, as when experts get other batches."""
    return max(1e-4, 4 * torch.finfo(dtype).eps)
