"""What each metric means. All are functions of a weighted mean of outcomes."""

import math
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Metric:
    title: str
    of_mean: Callable[[float], float] | None = None
    """Turns a mean log-probability in nats into a cost, for which lower is better."""
    quality: bool = True
    """Whether it says how good a model is. Only such metrics have intervals and are compared."""
    digits: int = 3


def _perplexity(mean: float) -> float:
    return math.exp(-mean) if mean > -700 else math.inf


_METRICS = {
    "accuracy": Metric("accuracy"),
    "top_word": Metric("top choice per word"),
    "top_string": Metric("top choice per string"),
    "exact_match": Metric("exact match"),
    "perplexity": Metric("perplexity per word", _perplexity, digits=2),
    "perplexity_known": Metric("perplexity without unknown words", _perplexity, digits=2),
    "perplexity_token": Metric("perplexity per model token", _perplexity, digits=2),
    "bits_per_byte": Metric("bits per byte", lambda mean: -mean / math.log(2)),
    "unknown_rate": Metric("share of unknown words", quality=False),
    "unseen_rate": Metric("share of n-grams unseen in training", quality=False),
    "coverage": Metric("share of questions covered", quality=False),
    "gradient_slope": Metric("slope of the log gradient norm, in nats a word", quality=False),
    "log10_gradient": Metric("log10 of the gradient norm", quality=False, digits=2),
}


def metric(name: str) -> Metric:
    """A metric that a task plugin brings is a plain mean, and higher is better."""
    return _METRICS.get(name, Metric(name.replace("_", " ")))
