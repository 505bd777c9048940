"""The checks that need only the scoring hook."""

import numpy as np

from lmbench.checks.specimen import (
    TOLERANCE,
    Case,
    CheckFailedError,
    Specimen,
    expect_same,
    require,
    show,
)
from lmbench.text import END

FEW_WORDS = 100
CAUSAL = "it is not declared causal"


def valid_scores(specimen: Specimen, case: Case) -> None:
    """Each target gets one number that is not NaN. The harness itself refuses anything else."""
    specimen.score([case.text])
    specimen.score([case.text, *case.others])


def determinism(specimen: Specimen, case: Case) -> None:
    first, second = (specimen.score([case.text]) for _ in range(2))
    expect_same(first, second, f"{show(case.text)}, scored twice (is dropout left on?)", 1e-6)


def normalisation(specimen: Specimen, case: Case) -> None:
    """Next words sum to one. Without a vocabulary to go through, some sum to at most one."""
    require(specimen.properties.normalised, "it is not declared normalised")
    context, vocabulary = case.text[: case.cut], specimen.built.vocabulary
    candidates = vocabulary.words if vocabulary else specimen.words
    texts = [(*context, word) for word in candidates]
    logprobs = specimen.built.score(specimen.requests(texts, len(context), whole=True)).logprobs
    total = np.exp(logprobs).sum()
    if total > 1 + TOLERANCE or (vocabulary and total < 1 - TOLERANCE):
        base = next((b for b in (2, 10) if abs((float(b) ** logprobs).sum() - 1) < TOLERANCE), None)
        hint = f"; these look like base-{base} logarithms, not natural ones" if base else ""
        raise CheckFailedError(f"after {show(context)}, next words sum to {total:.6f}{hint}")


def no_look_ahead(specimen: Specimen, case: Case) -> None:
    require(specimen.properties.causal, CAUSAL)
    kept, words = case.text[: case.cut + 1], specimen.words
    text = (*case.text, words[0])
    changed = (*kept, *(words[words.index(word) - 1] for word in text[len(kept) :]))
    # Separate calls, as a scorer may compute a shared prefix only once.
    one, other = (specimen.score([each])[: len(kept)] for each in (text, changed))
    expect_same(one, other, f"{show(kept)} within {show(text)} and within {show(changed)}")

    # A model that sees the very word it predicts gives itself away by favouring each candidate.
    vocabulary, context = specimen.built.vocabulary, kept[:-1]
    if vocabulary and len(vocabulary) <= FEW_WORDS:
        last, followed = (
            np.logaddexp.reduce(
                [
                    specimen.score([(*context, word, *after)], case.cut)[0]
                    for word in vocabulary.words[1:]
                ]
            )
            for after in ((), words[:1])
        )
        if specimen.properties.normalised and last <= TOLERANCE < followed:
            raise CheckFailedError(
                f"after {show(context)}, next words sum to {np.exp(followed):.6f} "
                "once another word follows them: the model sees the word that it predicts"
            )


def chain_rule(specimen: Specimen, case: Case) -> None:
    """A word scores the same whether the words before it are context or targets."""
    require(specimen.properties.causal, CAUSAL)
    text = (*case.text, END) if specimen.built.vocabulary else case.text
    whole, rest = specimen.score([text])[case.cut :], specimen.score([text], case.cut)
    expect_same(whole, rest, f"{show(text)}, with {show(text[: case.cut])} as context")


def batch_independence(specimen: Specimen, case: Case) -> None:
    """Neither its neighbours in a batch, their order nor the padding change a text's scores."""
    alone = specimen.score([case.text])
    beside = f"{show(case.text)}, alone and beside {', '.join(map(show, case.others))}"
    expect_same(alone, specimen.score([case.text, *case.others])[: len(alone)], beside)
    expect_same(alone, specimen.score([*case.others[::-1], case.text])[-len(alone) :], beside)


def window(specimen: Specimen, case: Case) -> None:
    size = specimen.properties.window
    require(size is not None, "it declares no window")
    seen = (case.text * (1 + (size or 0)))[: 1 + (size or 0)]
    texts = [(*before, *seen) for before in (case.text, *case.others)]
    last = np.array([specimen.score([text], len(text) - 1)[0] for text in texts])
    what = f"{show(seen)}, after {' or '.join(map(show, (case.text, *case.others)))}"
    expect_same(np.full_like(last, last[0]), last, what)
