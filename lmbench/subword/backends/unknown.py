"""What a tokenizer does with text that it has no token for."""

import json
from typing import Any

import tokenizers

from lmbench.subword.backends.base import DROPPED, Ids

_DROPPED_NAME = "<lmbench: dropped>"


def unknown_token(backend: Any) -> Ids:
    """The one that encoding falls back on. GPT-2's `unk_token` is its end token, and is not."""
    if isinstance(backend.model, tokenizers.models.Unigram):
        token = json.loads(backend.to_str())["model"]["unk_id"]
    else:
        token = backend.token_to_id(backend.model.unk_token or "")
    return () if token is None else (token,)


def mark_dropped(backend: Any) -> None:
    """Make a BPE with no unknown token give `DROPPED` for a character that it lacks.

    Left alone, it skips the character in silence, and the offsets of later tokens slip.
    """
    model = backend.model
    if not isinstance(model, tokenizers.models.BPE) or model.unk_token:
        return
    if all(model.token_to_id(byte) is not None for byte in _byte_alphabet()):
        return
    state = json.loads(backend.to_str())
    state["model"]["vocab"][_DROPPED_NAME] = DROPPED
    state["model"]["unk_token"] = _DROPPED_NAME
    backend.model = tokenizers.Tokenizer.from_str(json.dumps(state)).model


def _byte_alphabet() -> list[str]:
    """A byte-level BPE's spelling of each byte that UTF-8 uses."""
    to_bytes = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    longer = [*range(0x800, 0xD800, 0x800), *range(0xE000, 0x110000, 0x1000)]  # Each lead byte.
    [(spelt, _)] = to_bytes.pre_tokenize_str("".join(map(chr, [*range(0x800), *longer])))
    return list(set(spelt))
