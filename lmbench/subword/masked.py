"""Scoring with a masked model: each token is hidden in turn (Salazar et al. 2020).

By default the later pieces of its word are hidden with it, as they would give it away
(Kauf and Ivanova 2023). The result is a pseudo-log-likelihood, not a probability.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from lmbench.api import NotApplicableError, Requests, Scores, track
from lmbench.subword.questions import Answers, Questions
from lmbench.subword.tokens import Tokens, enclose
from lmbench.text import Ints, PrefixTree, Ragged, spans

if TYPE_CHECKING:
    from lmbench.subword.model import SubwordModel

TOKENS_AT_ONCE = 2**21
"""A text is copied once for each of its tokens, so the copies are made in instalments."""


def score(model: "SubwordModel", requests: Requests) -> Scores:
    if requests.end:
        raise NotApplicableError("a masked model gives no probability to a whole text")
    tokens, room = model.tokenizer.encode(requests.texts), _room(model)
    scored = tokens.alignment.scored(requests)
    sizes = np.cumsum(np.minimum(tokens.ids.lengths, room)[tokens.ids.rows[scored]])
    parts = np.split(scored, np.flatnonzero(np.diff(sizes // TOKENS_AT_ONCE)) + 1)
    units = tokens.alignment.word
    if requests.joined is not None:
        units = np.cumsum(~requests.joined, dtype=np.int64)[units]
    by_part = [
        _read(model, requests, tokens, units, part) for part in track(parts, "masking", len(parts))
    ]
    answers = Answers(*np.concatenate(by_part, axis=1))
    scores = model.tokenizer.by_word(requests, tokens, answers)
    return replace(scores, windowed=tokens.ids.lengths > room)


def _room(model: "SubwordModel") -> int:
    """How many tokens of a text fit between the start and end tokens."""
    specials = model.tokenizer.specials
    return model.context - len(specials.start) - len(specials.end)


def _read(
    model: "SubwordModel", requests: Requests, tokens: Tokens, units: Ints, scored: Ints
) -> Answers:
    """Hide each scored token in turn. `units` numbers the unit that each token belongs to."""
    ids, specials, room = tokens.ids, model.tokenizer.specials, _room(model)
    row = np.searchsorted(ids.starts, scored, "right") - 1
    start, length = ids.starts[row], np.minimum(ids.lengths[row], room)
    first = np.clip(scored - room // 2, start, start + ids.lengths[row] - length)

    copies = Ragged(spans(first, length), length)
    index, target = copies.values, scored[copies.rows]
    hidden = index == target
    if model.options.masking == "word":
        hidden |= (index > target) & (units[index] == units[target])
    inner = np.where(hidden, specials.mask[0], ids.values[index])
    rows = enclose(Ragged(inner, length), specials.start, specials.end)

    # Copies that are equal, as those of a minimal pair are at its one difference, run once.
    whole = PrefixTree.of(rows).nodes[np.cumsum(rows.lengths) - 1]
    _, kept, which = np.unique(whole, return_index=True, return_inverse=True)
    distinct = rows.take(kept)
    places = distinct.starts[which] + len(specials.start) + scored - first
    if model.options.shift:
        places -= 1
    questions = Questions(places, ids.values[scored], requests.top, None, requests.distribution)
    return model.engine.ask(distinct, questions)
