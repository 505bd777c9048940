"""Finding out by trial what a network sees and predicts. Its config may say otherwise."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from lmbench.api import InputError
from lmbench.subword.network import Network
from lmbench.subword.options import WrongKindError
from lmbench.subword.tokens import Tokenizer
from lmbench.text import Ints

LENGTH = 8
"""Tokens in the trial, which is the smallest context that a model may have."""
SENTENCE = "Her old dog runs to the little house in winter."


def check_kind(network: Network, tokenizer: Tokenizer) -> None:
    with network.in_use():
        leak = look_ahead(lambda ids: network.logits(ids.to(network.device)), tokenizer.ordinary)
    if network.masked and leak == 0:
        raise WrongKindError("it is set up as a masked model, but it never sees later tokens")
    if not network.masked and leak > rounding(network.dtype):
        raise WrongKindError(
            "it is set up as a causal model, but it sees the tokens that it predicts"
        )


def check_not_shifted(network: Network, tokenizer: Tokenizer, context: int) -> None:
    """A trained masked model repeats the tokens that it is shown, where it would predict them."""
    [(text, _)] = tokenizer.backend.encode([SENTENCE])
    known = [token for token in text if token < network.size]
    row = [*tokenizer.specials.start, *known, *tokenizer.specials.end][:context]
    if len(set(row)) < LENGTH:
        return
    ids = torch.tensor(row, device=network.device)
    with network.in_use():
        likeliest = network.logits(ids[None])[0].argmax(1)
    at_own_place = (likeliest == ids).sum()
    one_before = (likeliest[:-1] == ids[1:]).sum()
    if one_before > max(int(at_own_place), len(row) // 3):
        raise InputError(
            "it predicts each token at the position before it, as GPT-BERT does; add shift=true"
        )


def look_ahead(network: Callable[[Tensor], Tensor], tokens: Ints) -> float:
    """How far new tokens in a row's second half move its first half, relative to the second.

    `network` maps ids [batch, time] to logits [batch, time, token], and `tokens` are the ids to
    draw from. For a causal network the result is 0, apart from `rounding`.
    """
    half = LENGTH // 2
    drawn = np.random.default_rng(0).integers(len(tokens), size=LENGTH)
    changed = drawn.copy()
    changed[half:] = (drawn[half:] + 1) % len(tokens)

    def logprobs(row: Ints) -> Tensor:
        """One row a call and no padding: a padding mask can make a bidirectional network causal."""
        logits = network(torch.as_tensor(tokens[row])[None])
        return logits[0].float().log_softmax(1)

    change = logprobs(changed) - logprobs(drawn)
    change = change.nan_to_num(0, 0, 0)  # A network may rule tokens out with -inf.
    earlier = float(change[:half].norm())
    later = float(change[half:].norm())
    return earlier / later if later else earlier


def rounding(dtype: torch.dtype) -> float:
    """The look-ahead that a causal network may show, as when experts get other batches."""
    return max(1e-4, 4 * torch.finfo(dtype).eps)
