"""How much surprisal adds to the prediction of reading times."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lmbench.api import (
    ALL,
    Columns,
    ItemRows,
    Measurement,
    Metric,
    NotApplicableError,
    Requests,
    Subject,
    Tally,
)
from lmbench.kinds import fingerprint
from lmbench.text import Flags, Floats, Ints, Joined, Record
from lmbench_tasks.reading_times import regression

SPILLOVER = 2
"""Earlier words that also bear on a word's reading time."""
ROWS_A_PREDICTOR = 3
"""The fewest that each fit must have."""

GAIN = Metric("loglik_gain", "gain in log-likelihood, nats a word", "higher", digits=4)
BEYOND = Metric(
    "loglik_gain_beyond_punctuation", "the same, beyond punctuation", "higher", digits=4
)
USED = Metric("rows_used", "share of rows used", "higher")
ON_WORD = Metric("ms_per_bit", "ms a bit, on the word", None, digits=2)
IN_ALL = Metric("ms_per_bit_total", "ms a bit, with the two words after", None, digits=2)


@dataclass(frozen=True, eq=False)
class ReadingTimes:
    records: Sequence[Record]
    groups: Sequence[Sequence[int]]
    """The rows of each text, in the order in which they were read."""
    joined: Joined
    times: Floats
    frequencies: Floats

    def __iter__(self) -> Iterator[str]:
        return map("".join, self.joined.texts)

    def fingerprint(self) -> str:
        """Frequencies from the training text are left out, as that may change between runs."""
        given = [record["frequency"] for record in self.records]
        return fingerprint(self.joined.texts.fingerprint, self.groups, self.times.tolist(), given)

    def rows(self) -> ItemRows:
        size = len(self.records)
        words = [record["word"] for record in self.records]
        cells = [record.others("word") for record in self.records]
        columns: Columns = {"text": words, "log_frequency": self.frequencies}
        return ItemRows(np.arange(size), [(ALL,)] * size, columns, cells)

    def measure(self, model: Subject) -> Measurement:
        joined = self.joined
        given = np.zeros(len(joined.texts), np.int64)
        scores = model.score(
            Requests(joined.texts, given, whole_words=True, joined=joined.continues)
        )
        columns = {
            "logprob": joined.totals(scores.logprobs),
            "tokens": joined.totals(scores.token_counts).astype(np.int32),
            "unknown": joined.totals(scores.unknown_flags).astype(np.int32),
        }
        [measurement] = self.measure_together([columns])
        return measurement

    def measure_together(self, columns: Sequence[Columns]) -> list[Measurement]:
        """A word that one model does not know is left out for all."""
        lacks = [(np.asarray(each["unknown"]) > 0) | np.isinf(each["logprob"]) for each in columns]
        reasons = {
            "left out with no reading time": np.isnan(self.times),
            "left out as the first two words of a text": self._earlier[:, -1] < 0,
            "left out at or after a word with no frequency": self._near(np.isnan(self.frequencies)),
            "left out at or after a word that some model lacks": self._near(np.any(lacks, 0)),
        }
        used = np.ones(len(self.times), bool)
        counts = {}
        for reason, rows in reasons.items():
            counts[reason] = int((used & rows).sum())
            used &= ~rows
        return [self._measure_on(used, each, counts) for each in columns]

    def _measure_on(self, used: Flags, columns: Columns, counts: dict[str, int]) -> Measurement:
        earlier = self._earlier[used]
        times = self.times[used]
        lengths = np.array([len(record["word"]) for record in self.records])
        bits = -np.asarray(columns["logprob"]) / math.log(2)
        baseline = np.column_stack(
            [np.ones(len(times)), lengths[earlier], self.frequencies[earlier]]
        )
        full = np.column_stack([baseline, bits[earlier]])
        _, groups = np.unique(self._group_of_rows[used], return_inverse=True)
        largest_fold = np.bincount(groups % regression.FOLDS).max(initial=0)
        if len(times) - largest_fold < ROWS_A_PREDICTOR * full.shape[1] or not np.ptp(times):
            causes = "".join(f"; {reason}: {count}" for reason, count in counts.items() if count)
            raise NotApplicableError(f"{len(times)} rows are too few, or too alike, to fit{causes}")

        marked = np.array([not record["word"].isalnum() for record in self.records])[earlier]
        tallies = []
        for metric, controls in (GAIN, baseline), (BEYOND, np.column_stack([baseline, marked])):
            with_surprisal = np.column_stack([controls, bits[earlier]])
            gains = regression.held_out_loglikelihood(with_surprisal, times, groups)
            gains -= regression.held_out_loglikelihood(controls, times, groups)
            influence = (gains - gains.mean()) / len(gains)
            interval = regression.clustered_interval(float(gains.mean()), influence, groups)
            outcomes = np.zeros(len(used))
            outcomes[used] = gains
            tallies.append(Tally(ALL, metric.name, outcomes, used.astype(float), interval=interval))
        first = baseline.shape[1]
        for metric, words in (ON_WORD, 1), (IN_ALL, 1 + SPILLOVER):
            slope, influence = regression.slope(full, times, slice(first, first + words))
            interval = regression.clustered_interval(slope, influence, groups)
            tallies.append(Tally(ALL, metric.name, np.array([slope]), interval=interval))
        tallies.append(Tally(ALL, USED.name, used.astype(float)))
        outcomes = np.where(used, tallies[0].values, np.nan)
        return Measurement(tallies, counts, {**columns, "outcome": outcomes})

    @cached_property
    def _earlier(self) -> Ints:
        """[row, lag]: the row itself and those read just before it, or -1 before its text."""
        earlier = np.full((len(self.records), 1 + SPILLOVER), -1)
        for rows in self.groups:
            for lag in range(min(1 + SPILLOVER, len(rows))):
                earlier[rows[lag:], lag] = rows[: len(rows) - lag]
        return earlier

    @cached_property
    def _group_of_rows(self) -> Ints:
        numbers = np.empty(len(self.records), np.int64)
        for number, rows in enumerate(self.groups):
            numbers[rows] = number
        return numbers

    def _near(self, flags: Flags) -> Flags:
        """The rows that are flagged, or follow such a row within the spillover."""
        return np.asarray((flags[self._earlier] & (self._earlier >= 0)).any(1))
