"""Scoring with a masked model: each token is hidden in turn (Salazar et al. 2020).

By default the later pieces of its word are hidden with it, as they would give it away
(Kauf and Ivanova 2023). The result is a pseudo-log-likelihood, not a probability.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from lmbench.api import NotApplicableError, Requests, Scores, track
from lmbench.subword.queries import Predictions, Queries
from lmbench.subword.tokens import Tokens, enclose
from lmbench.text import Ints, PrefixTree, Ragged, spans

if TYPE_CHECKING:
    from lmbench.subword.model import SubwordModel

TOKENS_AT_ONCE = 2**21
"""A text is copied once for each of its tokens, so the copies are made in instalments."""


def score(model: "SubwordModel", requests: Requests) -> Scores:
    if requests.end:
        raise NotApplicableError("a masked model gives no probability to a whole text")
    tokens = model.tokenizer.encode(requests.texts)
    room = _room(model)
    scored = tokens.alignment.scored(requests)
    copy_lengths = np.minimum(tokens.ids.lengths, room)[tokens.ids.rows[scored]]
    instalments = np.cumsum(copy_lengths) // TOKENS_AT_ONCE
    parts = np.split(scored, np.flatnonzero(np.diff(instalments)) + 1)
    units = tokens.alignment.word
    if requests.joined is not None:
        units = np.cumsum(~requests.joined, dtype=np.int64)[units]
    by_part = [
        _read(model, requests, tokens, units, part) for part in track(parts, "masking", len(parts))
    ]
    predictions = Predictions(*np.concatenate(by_part, axis=1))
    scores = model.tokenizer.by_word(requests, tokens, predictions)
    return replace(scores, windowed=tokens.ids.lengths > room)


def _room(model: "SubwordModel") -> int:
    """How many tokens of a text fit between the start and end tokens."""
    specials = model.tokenizer.specials
    return model.context - len(specials.start) - len(specials.end)


def _read(
    model: "SubwordModel", requests: Requests, tokens: Tokens, units: Ints, scored: Ints
) -> Predictions:
    """Hide each scored token in turn. `units` numbers the unit that each token belongs to.

    The tokens `a cat ##s` give the copies `_ cat ##s`, `a _ _` and `a cat _`. A copy of a text that
    is too long is a window with the scored token near its middle.
    """
    ids = tokens.ids
    specials = model.tokenizer.specials
    room = _room(model)
    row = np.searchsorted(ids.starts, scored, "right") - 1
    start = ids.starts[row]
    length = np.minimum(ids.lengths[row], room)
    first = np.clip(scored - room // 2, start, start + ids.lengths[row] - length)

    copies = Ragged(spans(first, length), length)
    index = copies.values
    target = scored[copies.rows]
    hidden = index == target
    if model.options.masking == "word":
        hidden |= (index > target) & (units[index] == units[target])
    inner = np.where(hidden, specials.mask[0], ids.values[index])
    rows = enclose(Ragged(inner, length), specials.start, specials.end)

    # Copies that are equal, as those of a minimal pair are at its one difference, run once.
    last_nodes = PrefixTree.of(rows).nodes[np.cumsum(rows.lengths) - 1]
    _, kept, which = np.unique(last_nodes, return_index=True, return_inverse=True)
    distinct = rows.take(kept)
    places = distinct.starts[which] + len(specials.start) + scored - first
    if model.options.shift:
        places -= 1
    queries = Queries(places, ids.values[scored], requests.top, None, requests.distribution)
    return model.engine.ask(distinct, queries)
