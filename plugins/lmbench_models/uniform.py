"""The control: every word is as likely as any other."""

import math
from dataclasses import dataclass

import numpy as np

from lmbench.api import ModelSpec, Properties, Requests, Scores, Training, hookimpl, option
from lmbench.text import Vocabulary

SIZE_WITHOUT_TEXT = 2**16


@dataclass(frozen=True)
class Options:
    size: int | None = option(None, "how many symbols (the training vocabulary, or 65,536)", 1)


@dataclass(frozen=True)
class Uniform:
    size: int
    vocabulary: Vocabulary | None = None


def build(options: Options, training: Training) -> Uniform:
    if options.size or training.train is None:
        return Uniform(options.size or SIZE_WITHOUT_TEXT)
    vocabulary = training.train.vocabulary
    return Uniform(len(vocabulary), vocabulary)


@hookimpl
def lmbench_models() -> list[ModelSpec[Options]]:
    summary = "The control: all words are equally likely"
    return [ModelSpec("uniform", summary, Options, build, Properties(window=0, needs_text=False))]


@hookimpl
def lmbench_score(model: Uniform, requests: Requests) -> Scores:
    each = np.ones(len(requests.targets))
    return Scores(each * -math.log(model.size), top=each / model.size)


@hookimpl
def lmbench_vocabulary(model: Uniform) -> Vocabulary | None:
    return model.vocabulary
