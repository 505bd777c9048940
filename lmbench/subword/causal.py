"""Scoring with a causal model: the start token, then every token given those before it."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from lmbench.api import NotApplicableError, Requests, Scores
from lmbench.subword.packing import Packed
from lmbench.subword.positions import length_switches
from lmbench.subword.questions import Answers, Questions
from lmbench.subword.tokens import Tokens, enclose
from lmbench.text import Flags, Ints, Ragged, Texts, Windows, open_ended, spans

if TYPE_CHECKING:
    from lmbench.subword.model import SubwordModel

LONG_ROW, SHORT_ROW, SHALLOW = 1024, 80, 32
"""Tokens in a row. Long rows repeat fewer prefixes, and pay if texts average below `SHALLOW`."""
NO_JUNCTION = -1


def score(model: "SubwordModel", requests: Requests) -> Scores:
    tokens, start = model.tokenizer.encode(requests.texts), model.tokenizer.specials.start
    scored = tokens.alignment.scored(requests)
    if not start and (tokens.ids.positions[scored] == 0).any():
        raise NotApplicableError(
            "with start=none the first word of a text has no probability, and it is needed here"
        )
    inputs = enclose(tokens.ids, start, ())
    # For each token, the index in `inputs.values` of the state that predicts it.
    states = inputs.starts[tokens.ids.rows] + len(start) + tokens.ids.positions - 1

    boundaries = model.tokenizer.boundaries if requests.whole_words else None
    before = after = np.full(len(requests.targets), NO_JUNCTION)
    if boundaries is not None:
        before, after = _junctions(requests.texts, tokens, states, boundaries)
        before, after = before[requests.targets], after[requests.targets]
    junctions = np.setdiff1d(np.append(before, after), [NO_JUNCTION])

    places = np.append(states[scored], junctions)
    asked = np.append(tokens.ids.values[scored], np.zeros_like(junctions))
    questions = Questions(places, asked, requests.top, boundaries, requests.distribution)
    answers = _read(model, inputs, questions)
    of_tokens = Answers(*(values[: len(scored)] for values in answers))
    plain = model.tokenizer.by_word(requests, tokens, of_tokens)
    ends = np.append(0, answers.boundary[len(scored) :])  # The first stands for NO_JUNCTION.
    closing, opening = (ends[np.searchsorted(junctions, at, "right")] for at in (after, before))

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
    words, ids = texts.ids, tokens.ids
    spaced = np.array([not word[:1].strip() for word in texts.lexicon])[words.values]
    spaced[words.starts] |= tokens.leading_space

    # Only words in which a token starts have junctions.
    first_tokens = np.flatnonzero(np.diff(tokens.alignment.word, prepend=-1))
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


def _read(model: "SubwordModel", inputs: Ragged, questions: Questions) -> Answers:
    """Answer the questions through windows, each of which opens with the start token."""
    wanted, which = np.unique(questions.places, return_inverse=True)
    windows = Windows.slide(inputs, wanted, model.context)
    rows, places = windows.rows, windows.wanted[which]
    for position, token in enumerate(model.tokenizer.specials.start):
        rows.values[rows.starts + position] = token

    answers = np.zeros((len(Answers._fields), len(places)))
    groups = np.searchsorted(length_switches(model.engine.network.config), rows.lengths)
    for group in np.unique(groups):
        members = np.flatnonzero(groups == group)
        here = groups[rows.rows[places]] == group
        kept_values = spans(rows.starts[members], rows.lengths[members])
        kept_places = np.searchsorted(kept_values, places[here])
        asked = replace(questions, places=kept_places, tokens=questions.tokens[here])
        answers[:, here] = _ask(model, rows.take(members), asked)
    return Answers(*answers)


def _ask(model: "SubwordModel", rows: Ragged, questions: Questions) -> Answers:
    """Answer the questions, computing shared prefixes once where the network allows."""
    engine = model.engine
    # A mask of ours would override a sliding window, so trees are for texts that fit within it.
    sliding = getattr(engine.network.config, "sliding_window", None) or model.context
    trees = bool(engine.head) and rows.lengths.max() <= sliding
    shallow = len(rows.values) <= SHALLOW * len(rows) and engine.device.type == "cpu"
    packed = Packed.of(rows, (LONG_ROW if shallow else SHORT_ROW) if trees else 0)
    asked = replace(questions, places=packed.places[questions.places])
    return engine.ask(packed.rows, asked, packed.depths if trees else None)
