"""A task on word vectors: is `cat` nearer to `dog` than to `table`?

No sentence holds two nouns, so all that relates them is the verbs that they share.
"""

from dataclasses import dataclass
from itertools import permutations, product

import numpy as np

from lmbench.api import (
    ALL,
    Budget,
    Episode,
    Example,
    Measurement,
    NoOptions,
    Rows,
    Tally,
    TaskSpec,
    hookimpl,
)
from lmbench.kinds import credit, fingerprint

ANIMALS, FURNITURE = (
    ("cat", "dog", "fox", "cow", "hen", "pig"),
    ("table", "chair", "desk", "bed", "sofa", "stool"),
)
VERBS = {
    ANIMALS: ("slept", "ate", "ran", "fell", "stood"),
    FURNITURE: ("creaked", "broke", "wobbled", "fell", "stood"),
}


@dataclass(frozen=True)
class Triples:
    """A word, one of its own class, and one of the other."""

    triples: list

    def __iter__(self):
        return ("{} is nearer to {} than to {}".format(*triple) for triple in self.triples)

    def fingerprint(self):
        return fingerprint(self.triples)

    def measure(self, model):
        word, near, far = (model.vectors(column) for column in zip(*self.triples, strict=True))
        cosines = [(word * other).sum(1) / np.linalg.norm(other, axis=1) for other in (near, far)]
        outcomes = credit(np.transpose(cosines))[:, 0]
        return Measurement([Tally(ALL, "accuracy", outcomes, items=list(self), chance=0.5)])


def episodes(options, setting):
    sentences = [
        Example(("the", noun), (verb,))
        for nouns in VERBS
        for noun, verb in product(nouns, VERBS[nouns])
    ]
    triples = [
        (*pair, far)
        for own, other in permutations(VERBS)
        for pair in permutations(own, 2)
        for far in other
    ]
    train = Rows.of(setting.random().choices(sentences, k=32 * 600))
    return [Episode([Triples(triples)], train, Rows.of(sentences), Budget(600))]


@hookimpl
def lmbench_tasks():
    return [TaskSpec("neighbours", 1, "Similar words have similar vectors", NoOptions, episodes)]
