"""Counting: n-gram models, trained here or read from an ARPA file."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lmbench.api import (
    Description,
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
from lmbench.text import Vocabulary
from lmbench_models.ngram import arpa
from lmbench_models.ngram.model import MAX_ORDER, BackoffModel
from lmbench_models.ngram.smoothing import Smoothing, estimate

DEVICES = ("cpu", "cuda")


@dataclass(frozen=True)
class Options:
    order: int = option(3, "words in an n-gram", 1, MAX_ORDER)
    smoothing: Smoothing = option("kneser-ney", "how unseen n-grams get their share")
    delta: float = option(1.0, "what laplace adds to every count", 1e-12, 1e12)


@dataclass(frozen=True)
class ArpaOptions:
    path: Path = required("an ARPA file, plain or gzipped")


def _train(options: Options, training: Training) -> BackoffModel:
    return estimate(training, options.order, options.smoothing, options.delta).on(training.device)


@hookimpl
def lmbench_models() -> list[ModelSpec[Any]]:
    counted = ModelSpec(
        "ngram",
        "Counts of n-grams, with five kinds of smoothing",
        Options,
        _train,
        lambda options: Properties(window=options.order - 1),
        DEVICES,
    )
    read = ModelSpec(
        "arpa",
        "An n-gram model from an ARPA file",
        ArpaOptions,
        lambda options, training: arpa.read(options.path).on(training.device),
        # A file may hold any numbers, and pruned or hand-made ones do not sum to one.
        lambda options: Properties(
            normalised=False, window=arpa.order_of(options.path) - 1, pretrained=True
        ),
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
def lmbench_export(model: BackoffModel, suffix: str) -> Iterable[str] | None:
    return arpa.write(model.on("cpu")) if suffix == ".arpa" else None
