"""Perplexity on real text. Each line is a text, and its end is scored like a word."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from lmbench.api import (
    ALL,
    Episode,
    ItemRows,
    Measurement,
    Metric,
    Requests,
    Setting,
    Slice,
    Subject,
    Tally,
    TaskSpec,
    hookimpl,
    option,
    required,
)
from lmbench.kinds import score_columns
from lmbench.text import Flags, Floats, Ints, NgramCounts, Texts, TextUnit, read_corpus

METRICS = (
    Metric("perplexity", "perplexity per word", "lower", "perplexity", digits=2),
    Metric("perplexity_known", "perplexity without unknown words", "lower", "perplexity", digits=2),
    Metric("perplexity_token", "perplexity per model token", "lower", "perplexity", digits=2),
    Metric("bits_per_byte", "bits per byte", "lower", "bits"),
    Metric("unknown_rate", "share of unknown words", "lower"),
    Metric("unseen_rate", "share of n-grams unseen in training", None),
)


@dataclass(frozen=True)
class Options:
    path: Path = required("a text file, plain or gzipped, or a folder of them")
    text: TextUnit | None = option(None, "what is scored as one text (a line, unless wrapped)")
    orders: int = option(5, "slice by the longest n-gram seen in --train, up to this order", 0, 32)
    encoding: str | None = option(None, "the files' encoding, such as cp1252 or gbk (UTF-8)")


@dataclass(frozen=True, eq=False)
class RunningText:
    texts: Texts
    train: Texts | None
    orders: int

    @cached_property
    def requests(self) -> Requests:
        return Requests.whole(self.texts)

    def __iter__(self) -> Iterator[str]:
        return map("".join, self.texts)

    def fingerprint(self) -> str:
        return self.texts.fingerprint

    def measure(self, model: Subject) -> Measurement:
        scores = model.score(self.requests)
        ids = self.texts.ids
        logprobs = scores.logprobs
        every = np.ones(len(ids.values), bool)
        # The end of a line is one byte, its newline.
        sizes = np.array([len(word.encode()) or 1 for word in self.texts.lexicon])[ids.values]
        unknown = scores.unknown_flags
        whole = self._mean(ALL, "perplexity", logprobs, every)
        by_word = self._by_word(logprobs, ~unknown)
        if model.vocabulary is None and not unknown.any():
            tallies = [replace(whole, by_word=by_word)]
        else:
            known = self._mean(ALL, "perplexity_known", logprobs, ~unknown)
            rate = self._mean(ALL, "unknown_rate", unknown, every)
            rate = replace(rate, by_word=self._by_word(unknown, every))
            tallies = [whole, replace(known, by_word=by_word), rate]
        if scores.tokens is not None:
            each = np.full(len(logprobs), scores.tokens / len(logprobs))
            tallies.append(self._mean(ALL, "perplexity_token", logprobs, each))
        tallies += [self._mean(ALL, "bits_per_byte", logprobs, sizes), *self._by_order(logprobs)]
        counts = {"lines": len(ids), "words": len(ids.values) - len(ids), "bytes": int(sizes.sum())}
        counts["tokens"] = scores.tokens or len(ids.values)
        judged = {"outcome": whole.values, "weight": ids.lengths}
        return Measurement(tallies, counts, {**score_columns(self.requests, scores), **judged})

    def rows(self) -> ItemRows:
        return ItemRows(
            np.arange(len(self.texts)), [(ALL,)] * len(self.texts), {"text": list(self)}
        )

    def _mean(
        self, part: Slice, metric: str, values: Floats | Flags, units: Flags | Ints | Floats
    ) -> Tally:
        """Line by line, the sum of the values for each unit. A word with no units is left out."""
        weights = self.requests.totals(units)
        totals = self.requests.totals(np.where(units, values, 0))
        return Tally(part, metric, totals / np.where(weights, weights, 1), weights)

    def _by_word(self, values: Floats | Flags, counted: Flags) -> tuple[Floats, Floats]:
        words = self.texts.ids.values[counted]
        size = len(self.texts.lexicon)
        counts = np.bincount(words, minlength=size).astype(float)
        return np.bincount(words, values[counted], size) / np.maximum(counts, 1), counts

    def _by_order(self, logprobs: Floats) -> Iterator[Tally]:
        if self.train is None or not self.orders:
            return
        longest = self._longest_seen
        for n in np.flatnonzero(np.bincount(longest)).tolist():
            yield self._mean(Slice.of(longest_seen=n), "perplexity", logprobs, longest == n)
        for n in range(1, self.orders + 1):
            yield self._mean(Slice.of(order=n), "unseen_rate", longest < n, longest >= 0)

    @cached_property
    def _longest_seen(self) -> Ints:
        """For each word, the order of the longest n-gram that ends in it and occurs in training.

        The start of a line counts as any number of start markers.
        """
        assert self.train is not None
        counted = NgramCounts.of(self.train, self.orders)
        ranks = counted.find(self.texts)
        words = ranks[0]
        is_seen = counted.tables[0].counts[words] > 0
        orders_found = np.sum([rank >= 0 for rank in ranks], axis=0)
        is_marker = words == len(counted.vocabulary)
        longest = np.where(is_seen, orders_found, 0)[~is_marker]
        reaches_start = longest > self.texts.ids.positions + 1
        return np.where(reaches_start, self.orders, longest)


def episodes(options: Options, setting: Setting) -> list[Episode]:
    texts = read_corpus(options.path, setting.split, options.encoding, unit=options.text)
    return [Episode([RunningText(texts, setting.train, options.orders)])]


@hookimpl
def lmbench_tasks() -> list[TaskSpec[Options]]:
    summary = "Perplexity and bits per byte on your own text"
    return [TaskSpec("perplexity", 1, summary, Options, episodes, generated=False, metrics=METRICS)]
