"""From back-off tables to the text of an ARPA file."""

import io
import math
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from lmbench.api import InputError, in_threads
from lmbench.text import END, Floats, Ints, Split
from lmbench_models.ngram.arpa.header import END_MARK, NEVER, SPLIT_COMMENT, START_MARK
from lmbench_models.ngram.model import BackoffModel

if TYPE_CHECKING:
    from polars import Series

LINES_AT_ONCE = 2**16
DIGITS = 8


def write(model: BackoffModel, split: Split | None = None) -> Iterator[bytes]:
    """The file in pieces."""
    import polars

    for word in model.vocabulary.words:
        if word in {START_MARK, END_MARK} or word.isspace():
            raise InputError(f"ARPA cannot hold the word {word!r}; save to a folder instead")
    marked = [END_MARK if word == END else word for word in model.vocabulary.words]
    spellings = polars.Series([*marked, START_MARK])
    yield _header(model, split).encode()
    for order, keys in enumerate(model.keys, 1):
        yield f"\n\\{order}-grams:\n".encode()
        lines_from = partial(_lines, model, spellings, order)
        yield from in_threads(lines_from, range(0, len(keys), LINES_AT_ONCE))
    yield b"\n\\end\\\n"


def _header(model: BackoffModel, split: Split | None) -> str:
    lines = [f"{SPLIT_COMMENT}{split}"] if split else []
    lines.append("\\data\\")
    for order, logprobs in enumerate(model.logprobs, 1):
        lines.append(f"ngram {order}={np.count_nonzero(~np.isnan(logprobs))}")
    return "\n".join(lines) + "\n"


def _lines(model: BackoffModel, spellings: "Series", order: int, first: int) -> bytes:
    """Those of the listed n-grams in the block that starts at the rank `first`."""
    import polars

    logprobs = model.logprobs[order - 1]
    ranks = first + np.flatnonzero(~np.isnan(logprobs[first : first + LINES_AT_ONCE]))
    words = [spellings.gather(ids) for ids in _words(model, order, ranks)]
    columns = {
        "logprob": _log10(np.minimum(logprobs[ranks], 0)),  # KenLM refuses even 1e-16.
        "ngram": polars.select(polars.concat_str(words, separator=" ")).to_series(),
    }
    if order < len(model.keys):
        columns["backoff"] = _log10(model.backoffs[order - 1][ranks])
    lines = polars.DataFrame(columns).with_columns(polars.col(float).round_sig_figs(DIGITS))
    text = io.BytesIO()
    lines.write_csv(text, separator="\t", include_header=False, quote_style="never")
    return text.getvalue()


def _words(model: BackoffModel, order: int, ranks: Ints) -> list[Ints]:
    """The first word of each of these n-grams, then the second, and so on."""
    last_to_first = []
    for keys in reversed(model.keys[:order]):
        ranks, words = np.divmod(keys[ranks], model.radix)
        last_to_first.append(words)
    return last_to_first[::-1]


def _log10(nats: Floats) -> Floats:
    return np.where(np.isneginf(nats), NEVER, nats / math.log(10))
