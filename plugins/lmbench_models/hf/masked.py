"""Scoring with a masked model: each token is hidden in turn (Salazar et al. 2020).

By default the later pieces of its word are hidden with it, as they would give it away
(Kauf and Ivanova 2023). The result is a pseudo-log-likelihood, not a probability.
"""

import numpy as np

from lmbench.api import NotApplicableError, Requests, Scores, track
from lmbench.text import Ints, PrefixTree, Ragged, spans
from lmbench_models.hf.engine import Questions, Reading
from lmbench_models.hf.model import Pretrained
from lmbench_models.hf.tokens import Tokens, by_word, enclose

TOKENS_AT_ONCE = 2**21
"""A text is copied once for each of its tokens, so the copies are made in instalments."""


def score(model: Pretrained, requests: Requests) -> Scores:
    if requests.end:
        raise NotApplicableError("a masked model gives no probability to a whole text")
    tokens, room = model.tokenizer.encode(requests.texts), _room(model)
    scored = np.flatnonzero(np.isin(tokens.word, requests.targets))
    sizes = np.cumsum(np.minimum(tokens.ids.lengths, room)[tokens.ids.rows[scored]])
    parts = np.split(scored, np.flatnonzero(np.diff(sizes // TOKENS_AT_ONCE)) + 1)
    readings = [
        _read(model, tokens, part, requests.top) for part in track(parts, "masking", len(parts))
    ]
    logprobs, _, tops = np.concatenate(readings, axis=1)
    words, top = by_word(requests, tokens.word[scored], logprobs, tops)
    return Scores(
        words,
        top,
        windowed=tokens.ids.lengths > room,
        plain=words,
        tokens=len(scored),
        unknown=tokens.unknown[requests.targets],
    )


def _room(model: Pretrained) -> int:
    """How many tokens of a text fit between the start and end tokens."""
    specials = model.tokenizer.specials
    return model.context - len(specials.start) - len(specials.end)


def _read(model: Pretrained, tokens: Tokens, scored: Ints, top: bool) -> Reading:
    ids, specials, room = tokens.ids, model.tokenizer.specials, _room(model)
    row = np.searchsorted(ids.starts, scored, "right") - 1
    start, length = ids.starts[row], np.minimum(ids.lengths[row], room)
    first = np.clip(scored - room // 2, start, start + ids.lengths[row] - length)

    copies = Ragged(spans(first, length), length)
    index, target = copies.values, scored[copies.rows]
    hidden = index == target
    if model.options.masking == "word":
        hidden |= (index > target) & (tokens.word[index] == tokens.word[target])
    inner = np.where(hidden, specials.mask[0], ids.values[index])
    rows = enclose(Ragged(inner, length), specials.start, specials.end)

    # Copies that are equal, as those of a minimal pair are at its one difference, run once.
    whole = PrefixTree.of(rows).nodes[np.cumsum(rows.lengths) - 1]
    _, kept, which = np.unique(whole, return_index=True, return_inverse=True)
    distinct = rows.take(kept)
    places = distinct.starts[which] + len(specials.start) + scored - first
    return model.engine.ask(distinct, Questions(places, ids.values[scored], top))
