"""The check that the probabilities of all next words sum to one."""

import math
from collections.abc import Sequence

import numpy as np

from lmbench.checks.specimen import (
    TOLERANCE,
    Case,
    CheckFailedError,
    CheckPartialError,
    Specimen,
    expect_same,
    require,
    show,
)
from lmbench.text import END, Floats, Words

FEW_WORDS = 100
"""A vocabulary of this size is gone through at every position of a long text."""
CONTEXTS_AT_ONCE = 16
"""A plugin may put all the texts of a call into one padded batch."""


def after_one_context(specimen: Specimen, case: Case) -> None:
    """The whole vocabulary sums to one. Without a vocabulary, some words sum to at most one."""
    require(specimen.properties.normalised, "it is not declared normalised")
    vocabulary = specimen.built.vocabulary
    contexts = [case.text[: case.cut]]
    candidates = vocabulary.words if vocabulary else specimen.words
    logprobs = _next_words(specimen, contexts, candidates, whole=True)
    _expect_one(contexts, logprobs, complete=vocabulary is not None)


def at_every_position(specimen: Specimen) -> None:
    """The same along a long text. A model that favours the word it is asked about fails here."""
    text = specimen.long_text()
    vocabulary = specimen.built.vocabulary
    contexts = [text[:size] for size in range(len(text))]
    if vocabulary and len(vocabulary) <= FEW_WORDS:
        _expect_one(contexts, _next_words(specimen, contexts, vocabulary.words), complete=True)
    elif specimen.properties.pretrained:
        logprobs = _next_words(specimen, contexts, specimen.words)
        _expect_one(contexts, logprobs, complete=False)
        if vocabulary is None:
            _expect_same_unit(specimen, text)
            raise _partial(logprobs)
    else:
        _against_training_words(specimen, contexts)


def _against_training_words(specimen: Specimen, contexts: Sequence[Words]) -> None:
    """A word-level model knows the training words and the end, and maps all else to one word."""
    *known, stranger = specimen.words
    logprobs = _next_words(specimen, contexts, [*known, END, stranger])
    _expect_one(contexts, logprobs, complete=False)
    if _sums_to_one(logprobs, math.e):
        return
    # Some models keep no probability for the unknown word, or for the end either.
    for size in len(known) + 2, len(known) + 1, len(known):
        if _other_base(logprobs[:, :size]):
            _expect_one(contexts, logprobs[:, :size], complete=True)
    if specimen.built.vocabulary is None:
        raise _partial(logprobs)


def _next_words(
    specimen: Specimen, contexts: Sequence[Words], candidates: Sequence[str], *, whole: bool = False
) -> Floats:
    """The log-probability of each candidate after each context: [context, candidate]."""
    logprobs = []
    for first in range(0, len(contexts), CONTEXTS_AT_ONCE):
        part = contexts[first : first + CONTEXTS_AT_ONCE]
        texts = [(*context, word) for context in part for word in candidates]
        given = np.array([len(text) - 1 for text in texts])
        logprobs.append(specimen.built.score(specimen.requests(texts, given, whole=whole)).logprobs)
    return np.concatenate(logprobs).reshape(len(contexts), len(candidates))


def _expect_one(contexts: Sequence[Words], logprobs: Floats, *, complete: bool) -> None:
    """Unless the candidates are `complete`, they may sum to less."""
    totals = np.exp(logprobs).sum(1)
    excess = np.abs(totals - 1) if complete else totals - 1
    wrong = np.flatnonzero(excess > TOLERANCE)
    if len(wrong):
        base = _other_base(logprobs)
        hint = f"; these look like base-{base} logarithms, not natural ones" if base else ""
        context = contexts[wrong[0]]
        total = totals[wrong[0]]
        raise CheckFailedError(f"after {show(context)}, next words sum to {total:.6f}{hint}")


def _expect_same_unit(specimen: Specimen, text: Words) -> None:
    """`Scores.plain` is a second report of the same probabilities."""
    plain = specimen.built.score(specimen.requests([text], whole=True)).plain
    if plain is not None:
        what = f"{show(text)}, in Scores.plain and in Scores.logprobs (is one in another base?)"
        expect_same(plain, specimen.score([text]), what)


def _sums_to_one(logprobs: Floats, base: float) -> bool:
    totals = np.power(base, logprobs).sum(1)
    return bool(np.allclose(totals, 1, rtol=0, atol=TOLERANCE))


def _other_base(logprobs: Floats) -> int | None:
    return next((base for base in (2, 10) if _sums_to_one(logprobs, base)), None)


def _partial(logprobs: Floats) -> CheckPartialError:
    most = np.exp(logprobs).sum(1).max()
    detail = f"with no lmbench_vocabulary, {logprobs.shape[1]} words were summed: up to {most:.3g}"
    if np.exp2(logprobs).sum(1).max() <= 1 + TOLERANCE:
        detail += ", which does not rule out base-2 logarithms"
    return CheckPartialError(detail)
