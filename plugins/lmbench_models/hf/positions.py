"""What the length of its input means to a transformers network."""

from typing import Any

UNLIMITED = 2**20
LIMIT_NAMES = ("max_position_embeddings", "max_seq_len", "max_target_positions")


def position_limit(network: Any) -> int:
    """The most tokens that the network can read at once."""
    config = network.config.get_text_config()
    declared = [getattr(config, name, None) or 0 for name in LIMIT_NAMES]
    limit = next((size for size in declared if size > 0), UNLIMITED)
    for path, layer in network.named_modules():
        padding = getattr(layer, "padding_idx", None)
        if path.endswith(".position_embeddings") and padding is not None:
            # RoBERTa and its kin number their positions from just after the padding id.
            limit = min(limit, len(layer.weight) - padding - 1)
    return limit


def length_switches(config: Any) -> tuple[int, ...]:
    """The lengths beyond which a network may encode every position of a batch in another way.

    Long RoPE changes its frequencies once any row is longer than those of its first training.
    """
    rope = getattr(config.get_text_config(), "rope_parameters", None) or {}
    by_layer_type = [settings for settings in rope.values() if isinstance(settings, dict)]
    lengths = {each.get("original_max_position_embeddings") for each in [rope, *by_layer_type]}
    return tuple(sorted(length for length in lengths if length))
