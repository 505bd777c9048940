"""A tokenizer of the tokenizers library, on its own or within one of transformers."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Any

from lmbench.subword.backends.base import ROLES, Backend, Encoded, Ids, roles_by_name
from lmbench.subword.backends.boundaries import word_openers
from lmbench.subword.backends.unknown import mark_dropped, unknown_token
from lmbench.text import Flags

_NO_TOKEN = 2**32 - 1


class Tokenizers(Backend):
    def __init__(self, tokenizer: Any, *, disposable: bool) -> None:
        # Both transformers and classes such as `ByteLevelBPETokenizer` hold it under this name.
        given = getattr(tokenizer, "_tokenizer", tokenizer)
        inner = given if disposable else deepcopy(given)
        self._inner = inner
        inner.no_truncation()
        inner.no_padding()
        inner.encode_special_tokens = True
        if getattr(inner.model, "dropout", None):  # BPE dropout splits words at random.
            inner.model.dropout = None

        added = inner.get_added_tokens_decoder()
        self.count = inner.get_vocab_size()
        self.special = {token: each.content for token, each in added.items() if each.special}
        self.template = _template(inner)
        self.unknown = unknown_token(inner)
        self.longest = getattr(tokenizer, "model_max_length", None)
        if not hasattr(tokenizer, "backend_tokenizer"):
            self.roles = roles_by_name(self.special)
        else:
            declared = {role: getattr(tokenizer, f"{role}_token_id", None) for role in ROLES}
            self.roles = {role: token for role, token in declared.items() if token is not None}
        mark_dropped(inner)

    def encode(self, texts: Sequence[str]) -> Iterator[Encoded]:
        encodings = self._inner.encode_batch(texts, add_special_tokens=False)
        return ((found.ids, found.offsets) for found in encodings)

    def decode(self, token: int) -> str:
        return str(self._inner.decode([token], skip_special_tokens=False))

    def spelling(self, token: int) -> str:
        return self._inner.id_to_token(token) or ""

    def find(self, spelling: str) -> int | None:
        token: int | None = self._inner.token_to_id(spelling)
        return token

    def word_openers(self, size: int, spaces: Sequence[str]) -> Flags | None:
        spellings = [self.spelling(token) for token in range(size)]
        never_text = self.special.keys() - self.unknown
        return word_openers(self._inner, spellings, spaces, never_text)


def _template(inner: Any) -> tuple[Ids, Ids]:
    text = inner.encode("", add_special_tokens=False)
    text.pad(1, pad_id=_NO_TOKEN)  # No real text is sure to have a token in every vocabulary.
    ids = inner.post_process(text).ids
    middle = ids.index(_NO_TOKEN)
    return tuple(ids[:middle]), tuple(ids[middle + 1 :])
