"""Requests for the words that follow a prompt."""

from collections.abc import Sequence

import numpy as np

from lmbench.api import Requests
from lmbench.text import Texts, Words


def continuations(
    rows: Sequence[tuple[Words, Words, int | None]], *, top: bool = False
) -> Requests:
    """Each row is a prompt, the words to score, and where an encoder-decoder splits the prompt."""
    return Requests(
        Texts.spelled((*prompt, *words) for prompt, words, _ in rows),
        context=np.array([len(prompt) for prompt, _, _ in rows]),
        sources=np.array([source or len(prompt) for prompt, _, source in rows]),
        whole_words=True,
        top=top,
    )
