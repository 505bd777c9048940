"""Loading a checkpoint, and refusing one that would give wrong scores."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES
from transformers.utils.hub import cached_file

from lmbench.api import Description, InputError
from lmbench.text import Floats
from lmbench_models.hf import Options
from lmbench_models.hf.engine import Engine
from lmbench_models.hf.tokens import Tokenizer

USUAL_CONTEXT = 2048


@dataclass(frozen=True, eq=False)
class Pretrained:
    options: Options
    tokenizer: Tokenizer
    engine: Engine
    masked: bool
    context: int
    parameters: int

    @cached_property
    def boundaries(self) -> Any:
        """Which tokens show that the word before them is over."""
        return self.tokenizer.boundaries(
            self.engine.size, only_space=self.options.boundary == "space"
        )

    def vectors(self, words: Sequence[str]) -> Floats:
        """The input embedding of each word that is a single token within a sentence."""
        table = self.engine.model.get_input_embeddings().weight.detach()
        tokens = self.tokenizer.single_tokens(words)
        vectors = table[torch.as_tensor(tokens)].float().cpu().numpy()
        return np.where((tokens >= 0)[:, None], vectors, np.nan)

    def describe(self) -> Description:
        variant = "masking" if self.masked else "boundary"
        convention = {name: getattr(self.options, name) for name in ("leading_space", variant)}
        return Description(
            self.parameters,
            options={"context": self.context},
            convention=convention,
            details={"commit": commit_of(self.engine.model.config), "kernels": self.engine.kernels},
        )


@contextmanager
def _reading(options: Options) -> Iterator[dict[str, Any]]:
    """The arguments that name the checkpoint. Within, its faults are the user's input."""
    logging = transformers.utils.logging
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    if not sys.stderr.isatty():
        logging.disable_progress_bar()
    try:
        yield {"revision": options.revision, "trust_remote_code": options.trust_remote_code}
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Each library under transformers has errors of its own.
        cause = " ".join(str(error).split())[:400]
        if "trust_remote_code" in str(error):
            cause = "it comes with code of its own; if you trust it, add trust_remote_code=true"
        raise InputError(f"hf:{options.name}: cannot be loaded: {cause}") from None
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


def _source(options: Options) -> str:
    return str(Path(options.name).expanduser()) if options.name.startswith("~") else options.name


def read_config(options: Options) -> Any:
    with _reading(options) as checkpoint:
        config = transformers.AutoConfig.from_pretrained(_source(options), **checkpoint)
    if getattr(config, "is_encoder_decoder", False):
        raise InputError(
            f"hf:{options.name}: an encoder-decoder, neither a causal nor a masked model"
        )
    return config


def commit_of(config: Any) -> str | None:
    """A folder has none."""
    return getattr(config, "_commit_hash", None)


def is_masked(config: Any) -> bool:
    names = " ".join(config.architectures or [])
    causal = getattr(config, "is_decoder", False) or "CausalLM" in names
    return "MaskedLM" in names or (
        config.model_type in MODEL_FOR_MASKED_LM_MAPPING_NAMES and not causal
    )


def load(options: Options, device: str) -> Pretrained:
    config, source = read_config(options), _source(options)
    masked = is_masked(config)
    kind: Any = transformers.AutoModelForMaskedLM if masked else transformers.AutoModelForCausalLM
    with _reading(options) as checkpoint:
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, **checkpoint)
        if not any(
            cached_file(
                source, name, revision=options.revision, _raise_exceptions_for_missing_entries=False
            )
            for name in ("model.safetensors", "model.safetensors.index.json")
        ):
            raise ValueError("it has no safetensors weights, and lmbench never unpickles a file")
        model, report = kind.from_pretrained(
            source,
            config=config,
            dtype=getattr(torch, options.dtype),
            use_safetensors=True,
            output_loading_info=True,
            **checkpoint,
        )
        if missing := sorted(report["missing_keys"]):
            raise ValueError(f"it has no weights for {missing[0]}, so it is not a language model")
        tokens = Tokenizer.of(tokenizer, config, masked=masked, leading_space=options.leading_space)
    positions = getattr(config.get_text_config(), "max_position_embeddings", None) or -1
    limit = min(
        positions if positions > 0 else 2**20, tokenizer.model_max_length if masked else 2**20
    )
    if (options.context or 0) > limit:
        raise InputError(f"hf:{options.name}: context may be at most {limit:,}")
    parameters = model.num_parameters()
    engine = Engine(model.to(device).eval().requires_grad_(False), fast=options.fast)
    context = options.context or min(limit, USUAL_CONTEXT)
    return Pretrained(options, tokens, engine, masked, context, parameters)
