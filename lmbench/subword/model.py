"""A model of tokens: its network, its tokenizer and its conventions."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from lmbench.api import Description, InputError, Requests, Scores
from lmbench.subword import causal, masked
from lmbench.subword.causality import check_kind, check_not_shifted
from lmbench.subword.engine import Engine
from lmbench.subword.network import Network
from lmbench.subword.options import Options
from lmbench.subword.positions import position_limit
from lmbench.subword.tokens import Tokenizer
from lmbench.text import Floats

USUAL_CONTEXT = 2048


@dataclass(frozen=True, eq=False)
class SubwordModel:
    options: Options
    tokenizer: Tokenizer
    engine: Engine
    context: int
    embeddings: Tensor | None

    @classmethod
    def of(
        cls, network: Network, tokenizer: Tokenizer, options: Options, *, disposable: bool = False
    ) -> Self:
        """A network that would give wrong scores is refused."""
        context = _context(network, tokenizer, options)
        check_kind(network, tokenizer)
        if options.shift and not (network.masked and tokenizer.specials.start):
            raise InputError("shift=true is for a masked model with a start token")
        if network.masked and options.shift is None:
            check_not_shifted(network, tokenizer, context)
        embeddings = network.embeddings()
        engine = Engine(network, fast=options.fast, disposable=disposable)
        return cls(options, tokenizer, engine, context, embeddings)

    def score(self, requests: Requests) -> Scores:
        if self.engine.network.masked:
            return masked.score(self, requests)
        return causal.score(self, requests)

    def vectors(self, words: Sequence[str]) -> Floats | None:
        """The input embedding of each word that is a single token within a sentence."""
        if self.embeddings is None:
            return None
        tokens = self.tokenizer.single_tokens(words)
        vectors = self.embeddings[torch.as_tensor(tokens)].float().cpu().numpy()
        return np.where((tokens >= 0)[:, None], vectors, np.nan)

    def describe(self) -> Description:
        network = self.engine.network
        options = self.options
        specials = asdict(self.tokenizer.specials)
        tokens = {role: self.tokenizer.spell(ids) for role, ids in specials.items() if ids}
        variant = "masking" if network.masked else "boundary"
        description = Description(
            network.parameters,
            options={"context": self.context, "kind": "masked" if network.masked else "causal"},
            convention={
                "leading_space": options.leading_space,
                variant: getattr(options, variant),
                "start_token": "start" in tokens,
                "tokens": tokens,
                **({"shift": True} if options.shift else {}),
            },
            details={"kernels": self.engine.kernels},
        )
        if network.dtype.itemsize >= 4:
            return description
        dtype = str(network.dtype).removeprefix("torch.")
        note = f"reduced precision: its weights are {dtype}, which can flip close verdicts"
        return replace(description, notes=(note,))


def _context(network: Network, tokenizer: Tokenizer, options: Options) -> int:
    limit = position_limit(network)
    if network.masked and tokenizer.backend.longest:
        limit = min(limit, int(tokenizer.backend.longest))
    if options.context is not None and options.context > limit:
        raise InputError(f"context may be at most {limit:,}")
    context = options.context or min(limit, USUAL_CONTEXT)
    # Half of a window is new text, and the special tokens must fit in the other half.
    least = 2 * len(tokenizer.specials.start + tokenizer.specials.end)
    if context < least:
        raise InputError(f"with its start and end tokens, context must be at least {least}")
    return context
