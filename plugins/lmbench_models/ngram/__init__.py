"""Counting: n-gram models, trained here or read from an ARPA file."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from lmbench.api import (
    Description,
    InputError,
    ModelSpec,
    Properties,
    Requests,
    Scores,
    State,
    Training,
    hookimpl,
    option,
    required,
)
from lmbench.text import Split, Vocabulary, split_words
from lmbench_models.ngram import arpa
from lmbench_models.ngram.estimation import estimate
from lmbench_models.ngram.model import MAX_ORDER, BackoffModel
from lmbench_models.ngram.smoothing import Smoothing

DEVICES = ("cpu", "cuda")


@dataclass(frozen=True)
class Options:
    order: int = option(3, "words in an n-gram", 1, MAX_ORDER)
    smoothing: Smoothing = option("kneser-ney", "how unseen n-grams get their share")
    delta: float = option(1.0, "what laplace adds to every count", 1e-12, 1e12)


@dataclass(frozen=True)
class ArpaOptions:
    path: Path = required("an ARPA file, plain or compressed")
    split: Split | None = option(None, "the --split to use, if the file records none")


def _train(options: Options, training: Training) -> BackoffModel:
    return estimate(training, options.order, options.smoothing, options.delta).on(training.device)


def _file_properties(options: ArpaOptions) -> Properties:
    header, words = arpa.outline(options.path)
    if header.split and options.split not in (None, header.split):
        raise InputError(
            f"{options.path} was made with --split {header.split}, not {options.split}"
        )
    split = header.split or options.split
    return Properties(
        normalised=False,  # A file may hold any numbers, and pruned ones do not sum to one.
        window=len(header.sizes) - 1,
        pretrained=True,
        split=split,
        unsplittable=() if split else tuple(_unsplittable(words)),
    )


def _unsplittable(words: Sequence[str]) -> Iterator[tuple[Split, str]]:
    """Each split that would cut one of these words in two, with what to tell the user."""
    # Other toolkits leave no-break spaces within words, which says nothing about their split.
    unspaced = [word for word in words if len(word.split()) == 1]
    examples = {split: _cut_by(split, unspaced) for split in get_args(Split)}
    fitting = " or ".join(split for split, example in examples.items() if example is None)
    for split, example in examples.items():
        if example is not None:
            reason = (
                f"it has words that this cannot produce, such as {example!r}. Give --split "
                f"{fitting}, or arpa:FILE,split={split} to do without those words"
            )
            yield split, reason


def _cut_by(split: Split, words: Sequence[str]) -> str | None:
    """The first word that this split cuts, if any."""
    if split != "chars":  # Only that one cuts a run of plain letters, which most words are.
        words = [word for word in words if not (word.isascii() and word.isalnum())]
    return next((word for word in words if len(split_words(word, split)) > 1), None)


@hookimpl
def lmbench_models() -> list[ModelSpec[Any]]:
    counted = ModelSpec(
        "ngram",
        "Counts of n-grams, with five kinds of smoothing",
        Options,
        _train,
        lambda options: Properties(window=options.order - 1),
        DEVICES,
        exports=(".arpa",),
    )
    read = ModelSpec(
        "arpa",
        "An n-gram model from an ARPA file",
        ArpaOptions,
        lambda options, training: arpa.read(options.path).on(training.device),
        _file_properties,
        DEVICES,
    )
    return [counted, read]


@hookimpl
def lmbench_score(model: BackoffModel, requests: Requests) -> Scores:
    return model.score(requests)


@hookimpl
def lmbench_vocabulary(model: BackoffModel) -> Vocabulary:
    return model.vocabulary


@hookimpl
def lmbench_describe(model: BackoffModel) -> Description:
    sizes = [len(keys) for keys in model.keys]
    return Description(parameters=sum(sizes), details={"ngrams": sizes, **model.details})


@hookimpl
def lmbench_save(model: BackoffModel) -> State:
    return model.state()


@hookimpl
def lmbench_load(state: State, device: str) -> BackoffModel:
    return BackoffModel.restore(state).on(device)


@hookimpl
def lmbench_export(model: BackoffModel, suffix: str, split: Split) -> Iterable[bytes] | None:
    return arpa.write(model.on("cpu"), split) if suffix == ".arpa" else None
