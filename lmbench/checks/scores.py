"""The checks that need only the scoring hook."""

from itertools import cycle, islice

import numpy as np

from lmbench.checks.specimen import LONGEST, Case, Specimen, expect_same, require, show
from lmbench.text import END

CAUSAL = "it is not declared causal"


def valid_scores(specimen: Specimen, case: Case) -> None:
    """Each target gets one number that is not NaN. The harness itself refuses anything else."""
    specimen.score([case.text])
    specimen.score([case.text, *case.others])


def determinism(specimen: Specimen, case: Case) -> None:
    first, second = (specimen.score([case.text]) for _ in range(2))
    expect_same(first, second, f"{show(case.text)}, scored twice (is dropout left on?)", 1e-6)


def no_look_ahead(specimen: Specimen, case: Case) -> None:
    """Replacing the later words leaves the earlier scores as they were."""
    require(specimen.properties.causal, CAUSAL)
    kept = case.text[: case.cut + 1]
    later = (*case.text[case.cut + 1 :], specimen.words[0])
    text = (*kept, *later)
    changed = (*kept, *map(specimen.another, later))
    # Separate calls, as a scorer may compute a shared prefix only once.
    one, other = (specimen.score([each])[: len(kept)] for each in (text, changed))
    expect_same(one, other, f"{show(kept)} within {show(text)} and within {show(changed)}")


def no_look_ahead_anywhere(specimen: Specimen) -> None:
    """Cutting a long text off, after each word in turn, leaves the earlier scores as they were.

    A network is not given the last word of a text, so this also shows one that reads its target.
    """
    # On one text, a leak at a single position can happen to leave its score almost unchanged.
    # A pretrained model may be large, and is given only one.
    count = 1 if specimen.properties.pretrained else 2
    texts = [specimen.long_text(seed) for seed in range(count)]
    wholes = specimen.score(texts).reshape(count, LONGEST)
    for size in range(1, LONGEST):
        prefixes = [text[:size] for text in texts]
        scores = specimen.score(prefixes).reshape(count, size)
        for prefix, alone, whole in zip(prefixes, scores, wholes, strict=True):
            what = f"{show(prefix)}, alone and with {LONGEST - size} more words after it"
            expect_same(alone, whole[:size], what)


def chain_rule(specimen: Specimen, case: Case) -> None:
    """A word scores the same whether the words before it are context or targets."""
    require(specimen.properties.causal, CAUSAL)
    text = (*case.text, END) if specimen.built.vocabulary else case.text
    whole = specimen.score([text])[case.cut :]
    rest = specimen.score([text], case.cut)
    expect_same(whole, rest, f"{show(text)}, with {show(text[: case.cut])} as context")


def batch_independence(specimen: Specimen, case: Case) -> None:
    """Neither its neighbours in a batch, their order nor the padding change a text's scores."""
    # The fork shares a prefix with the text, which a scorer may compute only once.
    fork = (*case.text[: case.cut], *map(specimen.another, case.text[case.cut :]))
    texts = [case.text, fork, *case.others]
    alone = [specimen.score([text]) for text in texts]
    what = f"{', '.join(map(show, texts))}, each alone and in one batch"
    expect_same(np.concatenate(alone), specimen.score(texts), what)
    expect_same(np.concatenate(alone[::-1]), specimen.score(texts[::-1]), what)


def window(specimen: Specimen, case: Case) -> None:
    size = specimen.properties.window
    require(size is not None, "it declares no window")
    assert size is not None
    seen = tuple(islice(cycle(case.text), size + 1))  # The window, and the word that is scored.
    texts = [(*before, *seen) for before in (case.text, *case.others)]
    last = np.array([specimen.score([text], len(text) - 1)[0] for text in texts])
    what = f"{show(seen)}, after {' or '.join(map(show, (case.text, *case.others)))}"
    expect_same(np.full_like(last, last[0]), last, what)
