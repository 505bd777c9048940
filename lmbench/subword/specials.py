"""Which tokens start a text, end it and hide a word."""

import re
from dataclasses import dataclass
from typing import Any, Self

from lmbench.api import InputError
from lmbench.subword.backends.base import Backend, Ids
from lmbench.subword.options import Options

NONE = "none"
"""The value of `start=` or `end=` that asks for no token."""
_FILLER_NAME = re.compile("pad|unk|mask")


@dataclass(frozen=True)
class SpecialTokens:
    start: Ids
    """Usually one token. A tokenizer's template may have several, and `start=none` has none."""
    end: Ids
    mask: Ids
    """One token for a masked model, and none for a causal one."""

    @classmethod
    def of(
        cls, tokenizer: Backend, config: Any, size: int, options: Options, *, masked: bool
    ) -> Self:
        """Where `options` names no token, the first candidate that the network has is taken."""
        start = options.start
        end = options.end

        def role(name: str) -> Ids:
            return _declared(tokenizer, name) or _configured(tokenizer, config, name)

        def choose(option: str, spelling: str | None, *candidates: Ids) -> Ids:
            usable = [ids for ids in candidates if ids and max(ids) < size]
            if spelling is None:
                return usable[0] if usable else ()
            if spelling.lower() == NONE:
                return ()
            token = tokenizer.find(spelling)
            if token is None or token >= size:
                raise InputError(f"{option}={spelling} is not one of its tokens")
            return (token,)

        before, after = tokenizer.template
        bos = role("bos")
        eos = role("eos")
        classifier = _declared(tokenizer, "cls")
        separator = _declared(tokenizer, "sep")
        if masked:
            starts = choose("start", start, before, classifier, bos)
            ends = choose("end", end, after, separator, eos)
            mask = choose("mask", None, role("mask"))
        else:
            # Where texts were joined for training, the token that ends one starts the next.
            own_bos = _declared(tokenizer, "bos")
            own_eos = _declared(tokenizer, "eos")
            starts = choose("start", start, before, own_bos, classifier, bos, eos, after[-1:])
            ends = choose("end", end, after[:1], own_eos, separator, eos, own_bos)
            mask = ()
        if masked and not mask:
            raise InputError("it is set up as a masked model, but its tokenizer has no mask token")
        if not starts and start is None:
            raise InputError("it has no start token; name one with start=TOKEN, or use start=none")
        if masked and not ends and end is None:
            raise InputError("it has no end token; name one with end=TOKEN, or use end=none")
        return cls(starts, ends, mask)


def _declared(tokenizer: Backend, role: str) -> Ids:
    token = tokenizer.roles.get(role)
    return () if token is None else (token,)


def _configured(tokenizer: Backend, config: Any, role: str) -> Ids:
    """The config's id for a role, if it is a special token that is not meant for another.

    Configs keep the default ids of their architecture, which mean nothing in another tokenizer.
    """
    token = getattr(config, f"{role}_token_id", None)
    if not isinstance(token, int) or token not in tokenizer.special:
        return ()
    # An id that someone has set may have a second role: Qwen starts and pads with one token.
    is_default = token == getattr(type(config), f"{role}_token_id", None)
    is_filler = token in map(tokenizer.roles.get, ("pad", "unk", "mask"))
    named_for = _FILLER_NAME.search(tokenizer.special[token].lower())
    if (named_for and named_for[0] != role) or (is_default and is_filler):
        return ()
    return (token,)
