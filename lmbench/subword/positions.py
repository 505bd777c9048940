"""What the length of its input means to a network."""

from typing import Any

from torch import nn

from lmbench.subword.network import Network

UNLIMITED = 2**20
LIMIT_NAMES = ("max_position_embeddings", "max_seq_len", "max_target_positions")
OTHER_LIMIT_NAMES = ("block_size", "context_length", "n_ctx", "n_positions")
"""What modules from outside transformers call it, besides."""


def position_limit(network: Network) -> int:
    """The most tokens that the network can read at once."""
    if not network.is_transformers:
        return _module_limit(network)
    config = network.config
    declared = [getattr(config, name, None) or 0 for name in LIMIT_NAMES]
    limit = next((size for size in declared if size > 0), UNLIMITED)
    for path, layer in network.module.named_modules():
        padding = getattr(layer, "padding_idx", None)
        if path.endswith(".position_embeddings") and padding is not None:
            # RoBERTa and its kin number their positions from just after the padding id.
            limit = min(limit, len(layer.weight) - padding - 1)
    return limit


def _module_limit(network: Network) -> int:
    """What the module or its config declares, and the size of any table of learned positions."""
    module = network.module
    tokens = network.embeddings()
    holders = [module, getattr(module, "config", None)]
    names = LIMIT_NAMES + OTHER_LIMIT_NAMES
    sizes = [getattr(holder, name, None) for holder in holders for name in names]
    for path, layer in module.named_modules():
        is_table = isinstance(layer, nn.Embedding) and ("pos" in path or "wpe" in path)
        if is_table and tokens is not None and layer.embedding_dim == tokens.shape[1]:
            sizes.append(layer.num_embeddings)
    return min((size for size in sizes if isinstance(size, int) and size > 0), default=UNLIMITED)


def length_switches(config: Any) -> tuple[int, ...]:
    """The lengths beyond which a network may encode every position of a batch in another way.

    Long RoPE changes its frequencies once any row is longer than those of its first training.
    """
    rope = getattr(config, "rope_parameters", None) or {}
    by_layer_type = [settings for settings in rope.values() if isinstance(settings, dict)]
    lengths = {each.get("original_max_position_embeddings") for each in [rope, *by_layer_type]}
    return tuple(sorted(length for length in lengths if length))
