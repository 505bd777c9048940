"""Scoring with a causal model: one start token, then every token given those before it."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from lmbench.api import Requests, Scores
from lmbench.text import Flags, Ints, Ragged, Texts, Windows, open_ended
from lmbench_models.hf.engine import Questions, Reading
from lmbench_models.hf.packing import Packed
from lmbench_models.hf.tokens import Tokens, by_word

if TYPE_CHECKING:
    from lmbench_models.hf.loading import Pretrained

LONG_ROW, SHORT_ROW, SHALLOW = 1024, 80, 32
"""Tokens in a row. Long rows repeat fewer prefixes, and pay if texts average below `SHALLOW`."""


def score(model: "Pretrained", requests: Requests) -> Scores:
    texts, tokens = requests.texts, model.tokenizer.encode(requests.texts)
    scored = np.flatnonzero(np.isin(tokens.word, requests.targets))
    # The state that predicts a token sits at its own index, plus one for each row before.
    places = scored + tokens.ids.rows[scored]
    before = after = np.full(len(requests.targets), -1)
    if requests.whole_words:
        before, after = (at[requests.targets] for at in _junctions(texts, tokens, model.boundaries))
    junctions = np.setdiff1d(np.append(before, after), [-1])

    questions = Questions(
        np.append(places, junctions),
        np.append(tokens.ids.values[scored], np.zeros_like(junctions)),
        requests.top,
        model.boundaries if requests.whole_words else None,
    )
    reading = _read(model, tokens.ids.prepend(model.tokenizer.start), questions)
    plain, top = by_word(
        requests,
        tokens.word[scored],
        *(part[: len(scored)] for part in (reading.logprob, reading.top)),
    )
    ends = np.append(0, reading.boundary[len(scored) :])  # The first stands for "no junction".
    closing, opening = (ends[np.searchsorted(junctions, at, "right")] for at in (after, before))
    return Scores(
        np.minimum(plain + closing - opening, 0),
        top,
        windowed=tokens.ids.lengths > model.context,
        plain=plain,
        tokens=len(scored),
    )


def _junctions(texts: Texts, tokens: Tokens, boundaries: Flags) -> tuple[Ints, Ints]:
    """For each word, the states at which a boundary opens and closes it, or -1 where none does.

    A word's probability is multiplied by the chance of a boundary after it, and divided by that
    of the boundary before it (Pimentel and Meister 2024). There is one where the text has
    whitespace, and where it ends in something that more letters could lengthen.
    """
    words, ids, rows = texts.ids, tokens.ids, tokens.ids.rows
    spaced = np.array([not word[:1].strip() for word in texts.lexicon])[words.values]
    spaced[words.starts] |= tokens.leading_space
    firsts = np.flatnonzero(np.diff(tokens.word, prepend=-1))
    opens = spaced[tokens.word[firsts]] & boundaries[ids.values[firsts]]
    owners, before, after = tokens.word[firsts], *np.full((2, len(words.values)), -1)
    before[owners] = np.where(opens, firsts + rows[firsts], -1)

    lengthens = np.array(open_ended(texts.lexicon))
    last_word = words.values[words.starts + words.lengths - 1]
    at_end = np.where(lengthens[last_word], np.cumsum(ids.lengths + 1) - 1, -1)
    is_last = np.diff(rows[firsts], append=-1) != 0
    after[owners] = np.where(is_last, at_end[rows[firsts]], np.roll(before[owners], -1))
    return before, after


def _read(model: "Pretrained", inputs: Ragged, questions: Questions) -> Reading:
    wanted, which = np.unique(questions.places, return_inverse=True)
    windows = Windows.slide(inputs, wanted, model.context)
    windows.rows.values[windows.rows.starts] = model.tokenizer.start
    engine = model.engine
    # A mask of ours would override a sliding window, so trees are for texts that fit within it.
    sliding = getattr(engine.model.config, "sliding_window", None) or model.context
    trees = bool(engine.head) and windows.rows.lengths.max(initial=0) <= sliding
    shallow = (
        len(windows.rows.values) <= SHALLOW * len(windows.rows) and engine.device.type == "cpu"
    )
    packed = Packed.of(windows.rows, (LONG_ROW if shallow else SHORT_ROW) if trees else 0)
    places = packed.places[windows.wanted][which]
    return engine.ask(
        packed.rows, replace(questions, places=places), packed.depths if trees else None
    )
