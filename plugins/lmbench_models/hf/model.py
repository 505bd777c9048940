"""A loaded model: its network, its tokenizer and its conventions."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np
import torch

from lmbench.api import Description
from lmbench.text import Flags, Floats
from lmbench_models.hf import Options
from lmbench_models.hf.boundaries import find_boundaries
from lmbench_models.hf.engine import Engine
from lmbench_models.hf.tokens import Tokenizer


@dataclass(frozen=True, eq=False)
class Pretrained:
    options: Options
    tokenizer: Tokenizer
    engine: Engine
    masked: bool
    context: int
    length_switches: tuple[int, ...]
    """Rows on different sides of one of these lengths must not share a batch."""
    parameters: int
    commit: str | None

    @cached_property
    def boundaries(self) -> Flags | None:
        return find_boundaries(self.tokenizer, only_space=self.options.boundary == "space")

    def vectors(self, words: Sequence[str]) -> Floats:
        """The input embedding of each word that is a single token within a sentence."""
        table = self.engine.model.get_input_embeddings().weight.detach()
        tokens = self.tokenizer.single_tokens(words)
        vectors = table[torch.as_tensor(tokens)].float().cpu().numpy()
        return np.where((tokens >= 0)[:, None], vectors, np.nan)

    def describe(self) -> Description:
        specials = asdict(self.tokenizer.specials)
        tokens = {role: self.tokenizer.spell(ids) for role, ids in specials.items() if ids}
        variant = "masking" if self.masked else "boundary"
        return Description(
            self.parameters,
            options={"context": self.context, "kind": "masked" if self.masked else "causal"},
            convention={
                "leading_space": self.options.leading_space,
                variant: getattr(self.options, variant),
                "start_token": "start" in tokens,
                "tokens": tokens,
            },
            details={"commit": self.commit, "kernels": self.engine.kernels},
        )
