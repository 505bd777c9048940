"""The architectures for which the tests show the fast paths to be exact."""

from typing import Any

from torch import nn

TREE_TYPES = frozenset(
    {
        "gemma",
        "gpt2",
        "gpt_neox",
        "llama",
        "mistral",
        "olmo",
        "olmo2",
        "opt",
        "phi",
        "phi3",
        "qwen2",
        "qwen3",
        "smollm3",
    }
)
"""Causal models that obey a mask and position ids, and whose logits are one linear layer."""
ENCODER_TYPES = frozenset({"bert", "distilbert", "roberta", "xlm-roberta"})
"""Masked models whose logits are the result of their output layer, with nothing after it."""

_LIBRARIES = ("torch.nn.modules.", "transformers.")


def is_known(network: Any) -> bool:
    """Whether it is one of these, with no adapter, hook or other layer of the user's in it."""
    if not type(network).__module__.startswith("transformers."):
        return False
    known = TREE_TYPES if network.can_generate() else ENCODER_TYPES
    return network.config.model_type in known and all(map(_is_unaltered, network.modules()))


def _is_unaltered(module: nn.Module) -> bool:
    hooks = [*module._forward_hooks.values(), *module._forward_pre_hooks.values()]
    homes = [getattr(code, "__module__", None) or "" for code in [type(module), *hooks]]
    return "forward" not in vars(module) and all(home.startswith(_LIBRARIES) for home in homes)
