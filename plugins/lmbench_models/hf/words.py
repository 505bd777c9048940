"""From the scores of tokens to those of words."""

import numpy as np

from lmbench.api import Distribution, Requests, Scores, TokenScores
from lmbench.text import Ints
from lmbench_models.hf.engine import Answers
from lmbench_models.hf.tokens import Tokenizer, Tokens


def by_word(
    requests: Requests, tokenizer: Tokenizer, tokens: Tokens, scored: Ints, answers: Answers
) -> Scores:
    """The plain scores of the targets. `scored` are the tokens that `answers` is about."""
    target, size = np.searchsorted(requests.targets, tokens.word[scored]), len(requests.targets)
    logprobs = np.bincount(target, answers.logprob, size).astype(float)
    counts = np.bincount(target, minlength=size)
    misses = np.bincount(target, 1 - answers.top, size)
    return Scores(
        logprobs,
        top=(misses == 0).astype(float) if requests.top else None,
        plain=logprobs,
        tokens=len(scored),
        unknown=tokens.unknown[requests.targets],
        by_token=TokenScores(counts, answers.logprob, tokens.spanned[requests.targets]),
        distribution=_at_first_tokens(tokenizer, counts, answers)
        if requests.distribution
        else None,
    )


def _at_first_tokens(tokenizer: Tokenizer, counts: Ints, answers: Answers) -> Distribution:
    has_token = counts > 0
    firsts = (np.cumsum(counts) - counts)[has_token]
    entropy, rank = np.full((2, len(counts)), np.nan)
    entropy[has_token] = answers.entropy[firsts]
    rank[has_token] = answers.rank[firsts]
    likeliest = np.full(len(counts), "", object)
    likeliest[has_token] = tokenizer.as_words(answers.likeliest[firsts].astype(np.int64))
    return Distribution(entropy, rank, likeliest.tolist())
