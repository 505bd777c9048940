"""Loading a checkpoint, and refusing one that would give wrong scores."""

import importlib.util
import warnings
from dataclasses import dataclass, replace
from typing import Any

import torch
import transformers
from transformers.models.auto.modeling_auto import (
    MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
    MODEL_FOR_MASKED_LM_MAPPING_NAMES,
)

from lmbench import subword
from lmbench.api import Description, InputError, Properties
from lmbench.subword.model import SubwordModel
from lmbench_models.hf import Options
from lmbench_models.hf.checkpoint import Checkpoint, reading
from lmbench_models.hf.parts import Parts

CAUSAL_TYPES = frozenset(MODEL_FOR_CAUSAL_LM_MAPPING_NAMES)
MASKED_TYPES = frozenset(MODEL_FOR_MASKED_LM_MAPPING_NAMES)
TWO_WAY_TYPES = CAUSAL_TYPES & MASKED_TYPES
"""Architectures such as BERT and XLM, in which a switch of the config makes attention causal."""
CAUSAL_SWITCHES = ("is_decoder", "causal")
SAFE_WEIGHTS = ("model.safetensors", "model.safetensors.index.json")
COPIES = 2
"""Of the weights in memory, while they are packed for the fast paths."""
NEVER_UNPICKLED = "it has no safetensors weights, and lmbench never unpickles a file"


@dataclass(frozen=True, eq=False)
class Pretrained:
    scorer: SubwordModel
    parts: Parts
    step: int | None

    def describe(self) -> Description:
        description = self.scorer.describe()
        notes = description.notes
        if self.parts.weights.gguf:
            notes += ("its weights have the precision of its GGUF file, which may be reduced",)
        details = {**self.parts.commits, **description.details}
        return replace(description, details=details, step=self.step, notes=notes)


def properties(options: Options) -> Properties:
    """What the config promises. `load` holds the network to it."""
    with reading(options.name):
        parts = Parts.find(options)
        config = _read_config(parts.weights)
        causal = not _is_masked(config, options)
        return Properties(
            normalised=causal,
            causal=causal,
            pretrained=True,
            weights=parts.identity,
            memory=_memory(config, options) if parts.weights.commit else None,
        )


def _memory(config: Any, options: Options) -> int | None:
    """For a model on the hub, whose files may not be here yet to be measured."""
    if type(config) not in transformers.MODEL_MAPPING:
        return None
    with torch.device("meta"):
        body = transformers.AutoModel.from_config(config, trust_remote_code=False)
    size: int = body.num_parameters() * getattr(torch, options.dtype).itemsize
    return COPIES * size


def load(options: Options, device: str) -> Pretrained:
    with reading(options.name):
        parts = Parts.find(options)
        config = _read_config(parts.weights)
        masked = _is_masked(config, options)
        tokenizer = _read_tokenizer(parts.tokenizer)
        network = _read_network(parts.weights, config, options, masked=masked)
        if parts.adapter:
            network = _adapted(network, parts.adapter)
        network.to(device)
        try:
            scorer = subword.assemble(network, tokenizer, options, masked=masked, disposable=True)
        except subword.WrongKindError as fault:
            raise InputError(f"{fault}{_advice(config, masked=masked)}") from None
        return Pretrained(scorer, parts, parts.named.step)


def _require(package: str, purpose: str) -> None:
    if importlib.util.find_spec(package) is None:
        raise InputError(f"{purpose} needs {package}: pip install {package}")


def _read_config(checkpoint: Checkpoint) -> Any:
    if checkpoint.gguf:
        _require("gguf", "a GGUF file")
        _require("accelerate", "a GGUF file")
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


def _read_tokenizer(checkpoint: Checkpoint) -> Any:
    try:
        tokenizer = checkpoint.read(transformers.AutoTokenizer)
        backend = getattr(tokenizer, "backend_tokenizer", None)
        if backend is None or backend.get_vocab_size() <= len(tokenizer.all_special_ids):
            raise ValueError("it has no tokenizer that reports offsets (tokenizer.json)")
    except Exception as error:
        # transformers takes a file that it cannot download for one that does not exist.
        if checkpoint.gguf or checkpoint.has_any("tokenizer.json"):
            raise
        raise ValueError(f"name a tokenizer with tokenizer=NAME ({error})") from None
    return tokenizer


def _read_network(checkpoint: Checkpoint, config: Any, options: Options, *, masked: bool) -> Any:
    kind, types = ("masked", MASKED_TYPES) if masked else ("causal", CAUSAL_TYPES)
    if config.model_type not in types and not hasattr(config, "auto_map"):
        raise InputError(f"transformers has no {kind} language model of type {config.model_type}")
    if options.kind != "auto" and config.model_type in TWO_WAY_TYPES:
        switch = "causal" if hasattr(config, "causal") else "is_decoder"
        setattr(config, switch, not masked)
    auto = transformers.AutoModelForMaskedLM if masked else transformers.AutoModelForCausalLM
    if not checkpoint.gguf and not checkpoint.has_any(*SAFE_WEIGHTS):
        raise InputError(_how_to_convert(checkpoint, auto))
    network, report = checkpoint.read(
        auto,
        config=config,
        dtype=getattr(torch, options.dtype),
        use_safetensors=True,
        output_loading_info=True,
    )
    if missing := sorted(report["missing_keys"]):
        raise ValueError(f"it has no weights for {missing[0]}, so it is not a language model")
    return network


def _how_to_convert(checkpoint: Checkpoint, auto: Any) -> str:
    settings = {
        "revision": checkpoint.commit,
        "subfolder": checkpoint.subfolder,
        "trust_remote_code": checkpoint.trust_remote_code,
    }
    given = [f"{key}={value!r}" for key, value in settings.items() if value]
    arguments = ", ".join([repr(checkpoint.source), *given])
    code = (
        f"import transformers as t; [auto.from_pretrained({arguments})"
        f".save_pretrained('converted') for auto in (t.{auto.__name__}, t.AutoTokenizer)]"
    )
    advice = "If you trust its pickled weights, convert them, and use hf:./converted"
    return f'{NEVER_UNPICKLED}. {advice}:\npython -c "{code}"'


def _adapted(network: Any, adapter: Checkpoint) -> Any:
    """An adapter is merged in where that is exact, so that the fast paths apply."""
    _require("peft", "an adapter")
    import peft

    if not adapter.has_any("adapter_model.safetensors"):
        raise InputError(f"{NEVER_UNPICKLED}; load the adapter with peft, and save it again")
    where: dict[str, Any] = {"revision": adapter.commit, "subfolder": adapter.subfolder or None}
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*missing adapter keys")  # It was made for another model.
        adapted = peft.PeftModel.from_pretrained(network, adapter.source, **where)
    config = adapted.active_peft_config
    if config.is_prompt_learning:
        raise InputError("it is an adapter that adds virtual tokens, which lmbench cannot score")
    is_lora = config.peft_type == "LORA" and not getattr(config, "alora_invocation_tokens", None)
    may_merge = is_lora and network.dtype == torch.float32 and not _adapts_tied(adapted)
    return adapted.merge_and_unload() if may_merge else adapted


def _adapts_tied(adapted: Any) -> bool:
    """Merging into an embedding would also change an output layer that shares its weights."""
    ends = adapted.get_input_embeddings(), adapted.get_output_embeddings()
    return any(type(layer).__module__.startswith("peft.") for layer in ends)


def _advice(config: Any, *, masked: bool) -> str:
    if config.model_type in TWO_WAY_TYPES:
        return ". Say how it was trained, with kind=causal or kind=masked"
    if not masked and hasattr(config, "auto_map"):
        return ". If its code also has a masked model, add kind=masked"
    return ", so it cannot be scored"
