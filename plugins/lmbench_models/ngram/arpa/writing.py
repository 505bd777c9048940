"""From back-off tables to the text of an ARPA file."""

import math
from collections.abc import Iterator

import numpy as np

from lmbench.api import InputError
from lmbench.text import END, Floats, Split
from lmbench_models.ngram.arpa.header import END_MARK, NEVER, SPLIT_COMMENT, START_MARK
from lmbench_models.ngram.model import BackoffModel

LINES_AT_ONCE = 2**17
DIGITS = 8


def write(model: BackoffModel, split: Split | None = None) -> Iterator[str]:
    import polars

    for word in model.vocabulary.words:
        if word in {START_MARK, END_MARK} or word.isspace():
            raise InputError(f"ARPA cannot hold the word {word!r}; save to a folder instead")
    marked = [END_MARK if word == END else word for word in model.vocabulary.words]
    names = polars.Series([*marked, START_MARK])
    listed = [np.flatnonzero(~np.isnan(logprobs)) for logprobs in model.logprobs]
    if split:
        yield f"{SPLIT_COMMENT}{split}\n"
    yield "\\data\\\n" + "".join(f"ngram {n}={len(ranks)}\n" for n, ranks in enumerate(listed, 1))
    ngrams = names
    for n, ranks in enumerate(listed):
        yield f"\n\\{n + 1}-grams:\n"
        if n:
            contexts, words = np.divmod(model.keys[n], len(names))
            parts = ngrams.gather(contexts), names.gather(words).alias("word")
            ngrams = polars.select(polars.concat_str(parts, separator=" ")).to_series()
        for first in range(0, len(ranks), LINES_AT_ONCE):
            part = ranks[first : first + LINES_AT_ONCE]
            logprobs = np.minimum(model.logprobs[n][part], 0)  # KenLM refuses even 1e-16.
            columns = {"logprob": _log10(logprobs), "ngram": ngrams.gather(part)}
            if n < len(model.backoffs):
                columns["backoff"] = _log10(model.backoffs[n][part])
            lines = polars.DataFrame(columns)
            rounded = lines.with_columns(polars.col(polars.Float64).round_sig_figs(DIGITS))
            yield rounded.write_csv(separator="\t", include_header=False, quote_style="never")
    yield "\n\\end\\\n"


def _log10(nats: Floats) -> Floats:
    return np.where(np.isneginf(nats), NEVER, nats / math.log(10))
