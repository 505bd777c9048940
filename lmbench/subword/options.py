"""The options that all token-level models share."""

from dataclasses import dataclass
from typing import Literal

from lmbench.api import InputError, option


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of every token-level model."""

    leading_space: bool = option(False, "put a space before each text, as lm-eval's BLiMP does")
    context: int | None = option(None, "tokens read at once (the model's limit, up to 2,048)", 8)
    boundary: Literal["any", "space"] = option(
        "any", "what ends a whole word (any whitespace or the end; only a space, as in minicons)"
    )
    masking: Literal["word", "token"] = option(
        "word", "masked models: hide the rest of the word too, or one token only"
    )
    shift: bool | None = option(
        None, "masked models: predict a token at the position before it, as GPT-BERT does (false)"
    )
    fast: bool = option(True, "use the fast paths where they are known to be exact")
    kind: Literal["auto", "causal", "masked"] = option(
        "auto", "how to score a model that can be either"
    )
    start: str | None = option(None, "the token before each text, or none (the tokenizer's)")
    end: str | None = option(None, "the token after each text, or none (the tokenizer's)")


class WrongKindError(InputError):
    """A causal model sees later tokens, or a masked one does not."""
