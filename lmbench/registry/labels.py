"""Scoring labels through the scoring hook, for a model that cannot read a row in one pass."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from lmbench.api import Requests, Rows, Scores
from lmbench.errors import NotApplicableError
from lmbench.kinds import credit, too_long
from lmbench.text import Ints, Ragged, Texts, Words

WORDS_AT_ONCE = 4_000_000


def needs_whole_words(candidates: Words) -> bool:
    """Only if a word may begin another. The chance of a space after it would otherwise add noise,
    as a full stop may be what follows."""
    pairs = pairwise(sorted(candidates))
    return not candidates or any(longer.startswith(word) for word, longer in pairs)


def by_requests(
    rows: Rows, candidates: Words, score: Callable[[Requests], Scores], window: int | None
) -> Scores:
    """A request for each label or, with candidates, for each of them in each label's place."""
    assert rows.labels is not None
    ids = rows.texts.ids
    places = np.flatnonzero(rows.labels >= 0)
    labels = rows.labels[places]
    owners = ids.rows[places]
    context_lengths = ids.positions[places]
    sources = None if rows.sources is None else rows.sources[owners]
    if window is not None:
        context_lengths = np.minimum(context_lengths, window)
        sources = None if sources is None else np.minimum(sources, context_lengths)

    lexicon = [*rows.texts.lexicon, *(f" {word}" for word in candidates)]
    if candidates:
        columns = {word: column for column, word in enumerate(candidates)}
        right = np.array([columns[rows.texts.bare_lexicon[label]] for label in labels])
        numbers = np.arange(len(rows.texts.lexicon), len(lexicon))
        targets = np.tile(numbers, (len(places), 1))
    else:
        right = np.zeros(len(places), np.int64)
        targets = labels[:, None]

    logprobs, top = np.empty(len(places)), np.empty(len(places))
    windowed = np.zeros(len(rows), bool)
    width = targets.shape[1]
    words_in_all = int(context_lengths.sum() + len(places)) * width
    batches = 1 + words_in_all // WORDS_AT_ONCE
    for batch in np.array_split(np.arange(len(places)), min(batches, len(places))):
        each = np.repeat(batch, width)  # For each request, the number of its label.
        lengths = context_lengths[each]
        texts = _ending_in(ids.cut(places[each] - lengths, lengths + 1), targets[batch], lexicon)
        requests = Requests(
            texts,
            lengths,
            None if sources is None else sources[each],
            whole_words=needs_whole_words(candidates),
            top=not candidates,
        )
        scores = score(requests)
        table = scores.logprobs.reshape(-1, width)
        of_label = np.arange(len(batch)), right[batch]
        logprobs[batch] = table[of_label]
        if candidates:
            top[batch] = credit(table)[of_label]
        elif scores.top is None:
            raise NotApplicableError("the model does not report its top choices")
        else:
            top[batch] = scores.top
        labels_too_far = each[too_long(requests, scores)]
        windowed[owners[labels_too_far]] = True
    return Scores(logprobs, top, windowed)


def _ending_in(rows: Ragged, targets: Ints, lexicon: list[str]) -> Texts:
    """The rows with targets for their last words. The lexicon keeps only the words that occur."""
    words = rows.values.copy()
    words[rows.starts + rows.lengths - 1] = targets.ravel()
    occurs = np.bincount(words, minlength=len(lexicon)) > 0
    renumbered = np.cumsum(occurs) - 1
    kept = [lexicon[number] for number in np.flatnonzero(occurs)]
    return Texts(kept, Ragged(renumbered[words], rows.lengths))
