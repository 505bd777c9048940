"""Filling in what the result files of earlier releases left unsaid. Nothing in them is dropped."""

import numpy as np

from lmbench.api import ACCURACY, TOP_STRING, TOP_WORD, Metric
from lmbench.results.document import Results, Run
from lmbench.results.packing import pack_numbers

_METRICS_OF_SCHEMA_1 = (
    ACCURACY,
    TOP_WORD,
    TOP_STRING,
    Metric("exact_match", "exact match", "higher", solved=ACCURACY.solved),
    Metric("perplexity", "perplexity per word", "lower", "perplexity", digits=2),
    Metric("perplexity_known", "perplexity without unknown words", "lower", "perplexity", digits=2),
    Metric("perplexity_token", "perplexity per model token", "lower", "perplexity", digits=2),
    Metric("bits_per_byte", "bits per byte", "lower", "bits"),
    Metric("unknown_rate", "share of unknown words", "lower"),
    Metric("unseen_rate", "share of n-grams unseen in training", None),
    Metric("coverage", "share of questions covered", None),
    Metric("gradient_slope", "slope of the log gradient norm, in nats a word", None),
    Metric("log10_gradient", "log10 of the gradient norm", None, digits=2),
)


def upgrade(results: Results) -> None:
    if results.schema == 1:
        for run in results.runs:
            _from_schema_1(run)
        results.schema = 2


def _from_schema_1(run: Run) -> None:
    provenance = run.provenance
    given = {name for part in run.parts.values() for name in part.metrics}
    provenance.metrics = {
        metric.name: metric for metric in _METRICS_OF_SCHEMA_1 if metric.name in given
    }
    if run.steps is not None:
        run.layers = provenance.options.get("layers")
        run.learning_rate = provenance.options.get("lr")
    if provenance.family == "hf":
        provenance.convention["start_token"] = True
    if {"perplexity", "perplexity_known"} <= run.outcomes.keys():
        words = run.weight("perplexity")
        known = run.weight("perplexity_known")
        run.outcomes["unknown_rate"] = pack_numbers((words - known) / np.maximum(words, 1))
        run.weights["unknown_rate"] = pack_numbers(words)
