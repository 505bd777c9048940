"""Scoring with a causal model: the start token, then every token given those before it."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from lmbench.api import NotApplicableError, Requests, Scores
from lmbench.subword.packing import Packed
from lmbench.subword.positions import length_switches
from lmbench.subword.queries import Predictions, Queries
from lmbench.subword.tokens import Tokens, enclose
from lmbench.text import Flags, Ints, Ragged, Texts, Windows, open_ended, spans, starts_run

if TYPE_CHECKING:
    from lmbench.subword.model import SubwordModel

LONG_ROW, SHORT_ROW, SHALLOW = 1024, 80, 32
"""Tokens in a row. Long rows repeat fewer prefixes, and pay if texts average below `SHALLOW`."""
NO_JUNCTION = -1


def score(model: "SubwordModel", requests: Requests) -> Scores:
    tokens = model.tokenizer.encode(requests.texts)
    start = model.tokenizer.specials.start
    scored = tokens.alignment.scored(requests)
    if not start and (tokens.ids.positions[scored] == 0).any():
        raise NotApplicableError(
            "with start=none the first word of a text has no probability, and it is needed here"
        )
    inputs = enclose(tokens.ids, start, ())
    # For each token, the index in `inputs.values` of the state that predicts it.
    states = inputs.starts[tokens.ids.rows] + len(start) + tokens.ids.positions - 1

    boundaries = model.tokenizer.boundaries if requests.whole_words else None
    before = np.full(len(requests.targets), NO_JUNCTION)
    after = before.copy()
    if boundaries is not None:
        before, after = _junctions(requests.texts, tokens, states, boundaries)
        before = before[requests.targets]
        after = after[requests.targets]
    junctions = np.setdiff1d(np.append(before, after), [NO_JUNCTION])

    places = np.append(states[scored], junctions)
    asked = np.append(tokens.ids.values[scored], np.zeros_like(junctions))
    queries = Queries(places, asked, requests.top, boundaries, requests.distribution)
    predictions = _read(model, inputs, queries)
    of_tokens = Predictions(*(values[: len(scored)] for values in predictions))
    plain = model.tokenizer.by_word(requests, tokens, of_tokens)
    at_junctions = np.append(0, predictions.boundary[len(scored) :])  # The 0 is for NO_JUNCTION.
    opening = at_junctions[np.searchsorted(junctions, before, "right")]
    closing = at_junctions[np.searchsorted(junctions, after, "right")]

    beyond_context = places[inputs.positions[places] >= model.context]
    return replace(
        plain,
        logprobs=np.minimum(plain.logprobs + closing - opening, 0),
        windowed=np.isin(np.arange(len(inputs)), inputs.rows[beyond_context]),
    )


def _junctions(texts: Texts, tokens: Tokens, states: Ints, boundaries: Flags) -> tuple[Ints, Ints]:
    """For each word, the states at which a boundary opens and closes it, or `NO_JUNCTION`.

    A word's probability is multiplied by the chance of a boundary after it, and divided by that
    of the boundary before it (Pimentel and Meister 2024). There is one where the text has
    whitespace, and where it ends in something that more letters could lengthen.

    In `the dog.`, the state after `the` closes `the` and opens `dog`, and there is no other.
    In `the dog`, the state after `dog` closes it as well.
    """
    words = texts.ids
    ids = tokens.ids
    spaced = np.array([not word[:1].strip() for word in texts.lexicon])[words.values]
    spaced[words.starts] |= tokens.leading_space

    # Only words in which a token starts have junctions.
    first_tokens = np.flatnonzero(starts_run(tokens.alignment.word))
    owners = tokens.alignment.word[first_tokens]
    text_ids = ids.rows[first_tokens]
    opens = spaced[owners] & boundaries[ids.values[first_tokens]]
    opening = np.where(opens, states[first_tokens], NO_JUNCTION)

    last_words = words.values[words.starts + words.lengths - 1]
    may_lengthen = np.array(open_ended(texts.lexicon))[last_words[text_ids]]
    last_tokens = (ids.starts + ids.lengths - 1)[text_ids]
    at_text_end = np.where(may_lengthen, states[last_tokens] + 1, NO_JUNCTION)
    is_last = np.diff(text_ids, append=-1) != 0
    closing = np.where(is_last, at_text_end, np.roll(opening, -1))

    before = np.full(len(words.values), NO_JUNCTION)
    after = before.copy()
    before[owners] = opening
    after[owners] = closing
    return before, after


def _read(model: "SubwordModel", inputs: Ragged, queries: Queries) -> Predictions:
    """Answer the queries through windows, each of which opens with the start token."""
    wanted, which = np.unique(queries.places, return_inverse=True)
    windows = Windows.slide(inputs, wanted, model.context)
    rows = windows.rows
    places = windows.wanted[which]
    for position, token in enumerate(model.tokenizer.specials.start):
        rows.values[rows.starts + position] = token

    # Rows on different sides of a length at which the network changes must not share a batch.
    predictions = np.zeros((len(Predictions._fields), len(places)))
    groups = np.searchsorted(length_switches(model.engine.network.config), rows.lengths)
    for group in np.unique(groups):
        members = np.flatnonzero(groups == group)
        here = groups[rows.rows[places]] == group
        kept_values = spans(rows.starts[members], rows.lengths[members])
        kept_places = np.searchsorted(kept_values, places[here])
        asked = replace(queries, places=kept_places, tokens=queries.tokens[here])
        predictions[:, here] = _ask(model, rows.take(members), asked)
    return Predictions(*predictions)


def _ask(model: "SubwordModel", rows: Ragged, queries: Queries) -> Predictions:
    """Answer the queries, computing shared prefixes once where the network allows."""
    engine = model.engine
    # A mask of ours would override a sliding window, so trees are for texts that fit within it.
    sliding = getattr(engine.network.config, "sliding_window", None) or model.context
    trees = bool(engine.head) and rows.lengths.max() <= sliding
    shallow = len(rows.values) <= SHALLOW * len(rows) and engine.device.type == "cpu"
    room = LONG_ROW if shallow else SHORT_ROW
    packed = Packed.of(rows, room if trees else 0)
    asked = replace(queries, places=packed.places[queries.places])
    return engine.ask(packed.rows, asked, packed.depths if trees else None)
