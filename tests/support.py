"""Short ways to build and question a model."""

from dataclasses import replace

import numpy as np

from lmbench.api import Requests, Rows, Training
from lmbench.registry import LoadedModel, Model, Registry
from lmbench.registry.resolved import option_names
from lmbench.text import Texts

REGISTRY = Registry()

NGRAMS = [
    f"ngram:3,smoothing={smoothing}"
    for smoothing in ("kneser-ney", "mle", "laplace", "good-turing", "interpolated")
]
NEURAL = [
    "nnlm",
    "nnlm:window=1,layers=2",
    "rnn",
    "rnn:activation=relu,layers=2",
    "lstm",
    "lstm:layers=2,dropout=0.3,tied=true,context=5",
    "gru",
    *(f"seq2seq:{attention}" for attention in ("none", "dot", "bilinear", "concat")),
    *(f"transformer:positions={scheme}" for scheme in ("rope", "sinusoidal", "learned", "none")),
    "transformer:heads=1,layers=1,expansion=0,context=4,dropout=0.2",
]
MIXERS = [
    "linear-attention",
    "mamba2",
    "deltanet",
    "deltanet:gated=true,negative=true",
    "transformer:window=5,conv=3",
    "hybrid",
]


def build(model, lines=None, split="whitespace", **settings):
    chosen = Model.resolve(REGISTRY, model)
    rows = Rows(Texts.split(lines, split, end=True)) if lines else None
    return LoadedModel.of(chosen, Training(rows, **settings))


def logprobs(model, *texts, end=False, split="whitespace", whole_words=False):
    requests = Requests.whole(Texts.split(texts, split, end=end), whole_words=whole_words)
    return model.score(requests).logprobs


def next_words(model, context=""):
    """Each word of the vocabulary with its probability and its top-choice credit."""
    words, before = model.vocabulary.words, context.split()
    texts = Texts.of([*before, word] for word in words)
    scores = model.score(replace(Requests(texts, np.full(len(words), len(before))), top=True))
    return dict(zip(words, np.exp(scores.logprobs), strict=True)), scores.top


def ladder(run, name, metric="accuracy"):
    return {part.by[name]: part.metrics[metric] for part in run.slices if name in part.by}


def few_items(task, count):
    """The argument that gives a generated task so many items at each level."""
    options = option_names(REGISTRY, "task", task)
    return f"{'rows' if 'rows' in options else 'sets'}={count}"
