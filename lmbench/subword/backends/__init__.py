"""The tokenizer libraries, behind one interface."""

from typing import Any

from lmbench.api import InputError
from lmbench.subword.backends.base import Backend


def backend_for(tokenizer: Any, *, disposable: bool = False) -> Backend:
    if hasattr(tokenizer, "encode_ordinary"):
        from lmbench.subword.backends.tiktoken import Tiktoken

        return Tiktoken(tokenizer)
    if hasattr(getattr(tokenizer, "backend_tokenizer", tokenizer), "post_process"):
        from lmbench.subword.backends.tokenizers import Tokenizers

        return Tokenizers(tokenizer, disposable=disposable)
    raise InputError(
        f"a {type(tokenizer).__name__} is not a tokenizer that reports offsets: give a fast "
        "tokenizer of transformers, a tokenizers.Tokenizer or a tiktoken.Encoding"
    )
