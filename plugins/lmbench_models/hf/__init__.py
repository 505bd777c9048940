"""Pretrained causal and masked models, through Hugging Face's transformers."""

import importlib.util
from collections.abc import Sequence
from dataclasses import MISSING, dataclass
from typing import TYPE_CHECKING, Literal, cast

from lmbench import subword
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
)
from lmbench.text import Floats

if TYPE_CHECKING:
    from lmbench_models.hf.loading import Pretrained


@dataclass(frozen=True)
class Options(subword.Options):
    name: str = option(
        cast("str", MISSING), "a name on the hub, a folder or a .gguf file", main=True
    )
    revision: str = option("main", "a branch, tag or commit")
    subfolder: str = option("", "where in the repository or folder the checkpoint is")
    gguf: str | None = option(None, "the GGUF file to read, in the repository or folder (none)")
    tokenizer: str | None = option(None, "a name on the hub, or a folder (the checkpoint's own)")
    base: str | None = option(None, "for a PEFT adapter, the model under it (the one it names)")
    dtype: Literal["float32", "bfloat16", "float16"] = option("float32", "precision")
    trust_remote_code: bool = option(False, "run code that comes with the model")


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
    return model.scorer.score(requests)


@hookimpl
def lmbench_describe(model: "Pretrained") -> Description:
    return model.describe()


@hookimpl
def lmbench_vectors(model: "Pretrained", words: Sequence[str]) -> Floats | None:
    return model.scorer.vectors(words)
