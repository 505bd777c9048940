"""Pretrained causal and masked models, through Hugging Face's transformers."""

import importlib.util
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from lmbench.api import (
    Description,
    InputError,
    ModelSpec,
    Properties,
    Requests,
    Scores,
    Training,
    hookimpl,
    option,
    required,
)
from lmbench.text import Floats

if TYPE_CHECKING:
    from lmbench_models.hf.model import Pretrained


@dataclass(frozen=True)
class Options:
    name: str = required("a name on the hub, or a folder")
    revision: str = option("main", "a branch, tag or commit")
    dtype: Literal["float32", "bfloat16", "float16"] = option("float32", "precision")
    leading_space: bool = option(False, "put a space before each text, as lm-eval's BLiMP does")
    context: int | None = option(None, "tokens read at once (the model's limit, up to 2,048)", 8)
    boundary: Literal["any", "space"] = option(
        "any", "what ends a whole word (any whitespace or the end; only a space, as in minicons)"
    )
    masking: Literal["word", "token"] = option(
        "word", "masked models: hide the rest of the word too, or one token only"
    )
    fast: bool = option(True, "use the fast paths where they are known to be exact")
    trust_remote_code: bool = option(False, "run code that comes with the model")
    kind: Literal["auto", "causal", "masked"] = option(
        "auto", "how to score a model that can be either"
    )
    start: str | None = option(None, "the token before each text, or none (the tokenizer's)")
    end: str | None = option(None, "the token after each text, or none (the tokenizer's)")


def _properties(options: Options) -> Properties:
    if importlib.util.find_spec("transformers") is None:
        raise InputError(
            "hf needs transformers: pip install 'transformers>=5' (lmbench's extra `hf`)"
        )
    from lmbench_models.hf.loading import properties

    return properties(options)


def _build(options: Options, training: Training) -> "Pretrained":
    from lmbench_models.hf.loading import load

    return load(options, training.device)


@hookimpl
def lmbench_models() -> list[ModelSpec[Options]]:
    summary = "A pretrained causal or masked model, from the Hugging Face hub or a folder"
    return [ModelSpec("hf", summary, Options, _build, _properties, ("cuda", "cpu", "mps"))]


@hookimpl
def lmbench_score(model: "Pretrained", requests: Requests) -> Scores:
    from lmbench_models.hf import causal, masked

    return (masked.score if model.masked else causal.score)(model, requests)


@hookimpl
def lmbench_describe(model: "Pretrained") -> Description:
    return model.describe()


@hookimpl
def lmbench_vectors(model: "Pretrained", words: Sequence[str]) -> Floats:
    return model.vectors(words)
