"""Loading a checkpoint, and refusing one that would give wrong scores."""

from typing import Any

import torch
import transformers
from transformers.models.auto.modeling_auto import (
    MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
    MODEL_FOR_MASKED_LM_MAPPING_NAMES,
)

from lmbench.api import InputError, Properties
from lmbench_models.hf import Options
from lmbench_models.hf.causality import look_ahead, rounding
from lmbench_models.hf.checkpoint import Checkpoint, reading
from lmbench_models.hf.engine import Engine
from lmbench_models.hf.model import Pretrained
from lmbench_models.hf.positions import length_switches, position_limit
from lmbench_models.hf.specials import SpecialTokens
from lmbench_models.hf.tokens import Tokenizer

USUAL_CONTEXT = 2048
CAUSAL_TYPES = frozenset(MODEL_FOR_CAUSAL_LM_MAPPING_NAMES)
MASKED_TYPES = frozenset(MODEL_FOR_MASKED_LM_MAPPING_NAMES)
TWO_WAY_TYPES = CAUSAL_TYPES & MASKED_TYPES
"""Architectures such as BERT and XLM, in which a switch of the config makes attention causal."""
CAUSAL_SWITCHES = ("is_decoder", "causal")


def properties(options: Options) -> Properties:
    """What the config promises. `load` holds the network to it."""
    with reading(options.name):
        checkpoint = Checkpoint.find(options)
        causal = not _is_masked(_read_config(checkpoint), options)
    commit = checkpoint.commit or ""
    return Properties(normalised=causal, causal=causal, pretrained=True, weights=commit)


def load(options: Options, device: str) -> Pretrained:
    with reading(options.name):
        checkpoint = Checkpoint.find(options)
        config = _read_config(checkpoint)
        masked = _is_masked(config, options)
        tokenizer = _read_tokenizer(checkpoint, config, options, masked=masked)
        network = _read_network(checkpoint, config, options, masked=masked)
        network.to(device).eval().requires_grad_(False)
        _check_kind(network, tokenizer, masked=masked)
        limit = position_limit(network)
        if masked:
            limit = min(limit, tokenizer.longest)
        if options.context is not None and options.context > limit:
            raise InputError(f"context may be at most {limit:,}")
        context = options.context or min(limit, USUAL_CONTEXT)
        # Half of a window is new text, and the special tokens must fit in the other half.
        least = 2 * len(tokenizer.specials.start + tokenizer.specials.end)
        if context < least:
            raise InputError(f"with its start and end tokens, context must be at least {least}")
    parameters = network.num_parameters()  # The engine replaces layers, so they are counted first.
    return Pretrained(
        options,
        tokenizer,
        Engine(network, masked=masked, fast=options.fast),
        masked,
        context=context,
        length_switches=length_switches(config),
        parameters=parameters,
        commit=checkpoint.commit,
    )


def _read_config(checkpoint: Checkpoint) -> Any:
    config = checkpoint.read(transformers.AutoConfig)
    if getattr(config, "is_encoder_decoder", False):
        raise InputError("an encoder-decoder, neither a causal nor a masked model")
    return config


def _is_masked(config: Any, options: Options) -> bool:
    if options.kind != "auto":
        return options.kind == "masked"
    classes = " ".join(config.architectures or [])
    if "MaskedLM" in classes:
        return True
    if "CausalLM" in classes or any(getattr(config, name, False) for name in CAUSAL_SWITCHES):
        return False
    # BertLMHeadModel is causal, while XLMWithLMHeadModel serves for both kinds.
    return config.model_type in MASKED_TYPES and "BertLMHeadModel" not in classes


def _read_tokenizer(
    checkpoint: Checkpoint, config: Any, options: Options, *, masked: bool
) -> Tokenizer:
    try:
        tokenizer = checkpoint.read(transformers.AutoTokenizer)
        backend = getattr(tokenizer, "backend_tokenizer", None)
        if backend is None or backend.get_vocab_size() <= len(tokenizer.all_special_ids):
            raise ValueError("it has no tokenizer that reports offsets (tokenizer.json)")
    except Exception:
        # transformers takes a file that it cannot download for one that does not exist.
        checkpoint.has_any("tokenizer.json")
        raise
    text_config = config.get_text_config()
    specials = SpecialTokens.of(
        tokenizer, text_config, masked=masked, start=options.start, end=options.end
    )
    return Tokenizer.of(
        tokenizer, specials, text_config.vocab_size, leading_space=options.leading_space
    )


def _read_network(checkpoint: Checkpoint, config: Any, options: Options, *, masked: bool) -> Any:
    kind, types = ("masked", MASKED_TYPES) if masked else ("causal", CAUSAL_TYPES)
    if config.model_type not in types and not hasattr(config, "auto_map"):
        raise InputError(f"transformers has no {kind} language model of type {config.model_type}")
    if options.kind != "auto" and config.model_type in TWO_WAY_TYPES:
        switch = "causal" if hasattr(config, "causal") else "is_decoder"
        setattr(config, switch, not masked)
    if not checkpoint.has_any("model.safetensors", "model.safetensors.index.json"):
        raise ValueError("it has no safetensors weights, and lmbench never unpickles a file")
    network, report = checkpoint.read(
        transformers.AutoModelForMaskedLM if masked else transformers.AutoModelForCausalLM,
        config=config,
        dtype=getattr(torch, options.dtype),
        use_safetensors=True,
        output_loading_info=True,
    )
    if missing := sorted(report["missing_keys"]):
        raise ValueError(f"it has no weights for {missing[0]}, so it is not a language model")
    return network


def _check_kind(network: Any, tokenizer: Tokenizer, *, masked: bool) -> None:
    def logits(ids: torch.Tensor) -> Any:
        return network(input_ids=ids.to(network.device)).logits

    leak = look_ahead(logits, tokenizer.ordinary)
    if masked and leak == 0:
        fault = "it is set up as a masked model, but it never sees later tokens"
    elif not masked and leak > rounding(network.dtype):
        fault = "it is set up as a causal model, but it sees the tokens that it predicts"
    else:
        return
    if network.config.model_type in TWO_WAY_TYPES:
        raise InputError(f"{fault}. Say how it was trained, with kind=causal or kind=masked")
    if not masked and hasattr(network.config, "auto_map"):
        raise InputError(f"{fault}. If its code also has a masked model, add kind=masked")
    raise InputError(f"{fault}, so it cannot be scored")
