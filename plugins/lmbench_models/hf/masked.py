"""Scoring with a masked model: each token is hidden in turn (Salazar et al. 2020).

By default the later pieces of its word are hidden with it, as they would give it away
(Kauf and Ivanova 2023). The result is a pseudo-log-likelihood, not a probability.
"""

from typing import TYPE_CHECKING

import numpy as np

from lmbench.api import NotApplicableError, Requests, Scores, track
from lmbench.text import Ints, PrefixTree, Ragged, spans
from lmbench_models.hf.engine import Questions, Reading
from lmbench_models.hf.tokens import Tokens, by_word

if TYPE_CHECKING:
    from lmbench_models.hf.loading import Pretrained

TOKENS_AT_ONCE = 2**21
"""A text is copied once for each of its tokens, so the copies are made in instalments."""


def score(model: "Pretrained", requests: Requests) -> Scores:
    if requests.end:
        raise NotApplicableError("a masked model gives no probability to a whole text")
    tokens, room = model.tokenizer.encode(requests.texts), model.context - 2
    scored = np.flatnonzero(np.isin(tokens.word, requests.targets))
    sizes = np.cumsum(np.minimum(tokens.ids.lengths, room)[tokens.ids.rows[scored]])
    parts = np.split(scored, np.flatnonzero(np.diff(sizes // TOKENS_AT_ONCE)) + 1)
    readings = [
        _read(model, tokens, part, requests.top) for part in track(parts, "masking", len(parts))
    ]
    logprobs, _, tops = np.concatenate(readings, axis=1)
    words, top = by_word(requests, tokens.word[scored], logprobs, tops)
    return Scores(words, top, tokens.ids.lengths > room, plain=words, tokens=len(scored))


def _read(model: "Pretrained", tokens: Tokens, scored: Ints, top: bool) -> Reading:
    ids, tokenizer, room = tokens.ids, model.tokenizer, model.context - 2
    row = np.searchsorted(ids.starts, scored, "right") - 1
    start, length = ids.starts[row], np.minimum(ids.lengths[row], room)
    first = np.clip(scored - room // 2, start, start + ids.lengths[row] - length)

    copies = Ragged(spans(first, length), length)
    index, target = copies.values, scored[copies.rows]
    hidden = index == target
    if model.options.masking == "word":
        hidden |= (index > target) & (tokens.unit[index] == tokens.unit[target])
    inner = np.where(hidden, tokenizer.mask or 0, ids.values[index])
    rows = Ragged(np.insert(inner, np.cumsum(length), tokenizer.end), length + 1).prepend(
        tokenizer.start
    )

    # Copies that are equal, as those of a minimal pair are at its one difference, run once.
    whole = PrefixTree.of(rows).nodes[np.cumsum(rows.lengths) - 1]
    _, kept, which = np.unique(whole, return_index=True, return_inverse=True)
    distinct = rows.take(kept)
    places = distinct.starts[which] + scored - first + 1
    return model.engine.ask(distinct, Questions(places, ids.values[scored], top))
