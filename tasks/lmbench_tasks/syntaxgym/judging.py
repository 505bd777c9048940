"""Putting suites to a model, and averaging them as Hu et al. 2020 do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from pathlib import Path

import numpy as np

from lmbench.api import (
    ALL,
    Columns,
    ItemRows,
    Measurement,
    NotApplicableError,
    Requests,
    Slice,
    Subject,
    Tally,
)
from lmbench.kinds import fingerprint
from lmbench.text import Place, Split, Texts
from lmbench_tasks.syntaxgym.regions import Regions
from lmbench_tasks.syntaxgym.suites import Item, Suite

LEFT_OUT = {
    "981bc5bba93b493c": "fgd-embed3",
    "60615b2984c6485c": "fgd-embed4",
    "0c931d7d82161b68": "nn-nv-rpl",
}
"""The published suites that the paper's mean leaves out. They are known by a hash of their
content, so that a copy is left out too, and a user's own suite of the same name is not."""


@dataclass(frozen=True)
class PlacedItem:
    item: Item
    place: Place

    def __str__(self) -> str:
        return str(self.item)


@dataclass(frozen=True, eq=False)
class SuiteFile:
    path: Path
    suite: Suite

    @cached_property
    def items(self) -> list[PlacedItem]:
        numbered = enumerate(self.suite.items, 1)
        return [PlacedItem(item, Place(self.path, f"item {number}")) for number, item in numbered]

    @cached_property
    def left_out(self) -> bool:
        return fingerprint(self.suite)[:16] in LEFT_OUT


@dataclass(frozen=True, eq=False)
class Suites:
    """The overall accuracy is the mean over suites, each by its first prediction."""

    files: Sequence[SuiteFile]
    split: Split

    @cached_property
    def requests(self) -> Requests:
        """For a model with no start token: a first word that no formula reads is context."""
        sentences, reads_first = [], []
        for file in self.files:
            for condition, is_read in file.suite.openings():
                sentences.append(condition.sentence)
                reads_first.append(is_read)
        texts = Texts.split(sentences, self.split)
        only_word = texts.ids.lengths == 1  # Every request has a target.
        return Requests(texts, np.where(np.array(reads_first, bool) | only_word, 0, 1))

    def __iter__(self) -> Iterator[PlacedItem]:
        return (item for file in self.files for item in file.items)

    def fingerprint(self) -> str:
        return fingerprint([file.suite for file in self.files])

    def rows(self) -> ItemRows:
        regions = self._regions.every
        slices = [
            (ALL, Slice.of(suite=file.suite.meta.name)) for file in self.files for _ in file.items
        ]
        columns: Columns = {
            "condition": [region.condition for region in regions],
            "region": [region.number for region in regions],
            "text": [region.text for region in regions],
        }
        return ItemRows(np.array([region.item for region in regions]), slices, columns)

    def measure(self, model: Subject) -> Measurement:
        try:
            requests = Requests.whole(self.requests.texts)
            scores = model.score(requests)
        except NotApplicableError:
            requests = self.requests
            scores = model.score(requests)
        columns = self._regions.columns(requests, scores)
        values = iter(columns["region_bits"].tolist())
        tallies, item_outcomes, item_weights = [], [], []
        for file, weight in zip(self.files, self._item_weights(), strict=True):
            outcomes = [holds.astype(float) for holds in file.suite.judge(values)]
            weights = np.full(len(file.items), weight)
            tallies.append(Tally(ALL, "accuracy", outcomes[0], weights, file.items))
            for number, holds in enumerate(outcomes, 1):
                part = Slice.of(suite=file.suite.meta.name, prediction=number)
                tallies.append(Tally(part, "accuracy", holds, items=file.items))
            item_outcomes += np.transpose(outcomes).tolist()
            item_weights += weights.tolist()
        items = [region.item for region in self._regions.every]
        for number, by_item in enumerate(zip_longest(*item_outcomes, fillvalue=np.nan), 1):
            name = "outcome" if number == 1 else f"outcome_{number}"
            columns[name] = np.array(by_item)[items]
        columns["weight"] = np.array(item_weights)[items]
        return Measurement(tallies, {}, columns)

    @cached_property
    def _regions(self) -> Regions:
        return Regions.of([file.suite for file in self.files], self.split)

    def _item_weights(self) -> list[float]:
        """For each suite, the weight of one item. The suites that count weigh the same in all.

        Left-out suites weigh nothing, unless no others were chosen.
        """
        counted = [file for file in self.files if not file.left_out] or self.files
        mean_size = sum(len(file.items) for file in counted) / len(counted)
        return [mean_size / len(file.items) if file in counted else 0.0 for file in self.files]
