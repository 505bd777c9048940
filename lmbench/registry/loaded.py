"""A built model, as tasks see it: its hooks routed and their answers checked."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from lmbench.api import Description, Properties, Requests, Rows, Scores, Training
from lmbench.api.options import option_values
from lmbench.errors import NotApplicableError, PluginError
from lmbench.registry.labels import by_requests, needs_whole_words
from lmbench.registry.resolved import Model
from lmbench.registry.saved import TrainedOn, write_saved
from lmbench.text import Floats, Split, Vocabulary, Words

NEEDS_SOURCE = "an encoder-decoder needs texts that are split into source and target"
ROUNDING = 1e-5
"""How far float32 arithmetic may carry the logarithm of a certainty above zero."""


class LoadedModel:
    """It also keeps count of what it has scored, for the record of one run."""

    def __init__(self, model: Model, instance: object, training: Training) -> None:
        self.model = model
        self.instance = instance
        """What the plugin built, which its hooks are given."""
        self.training = training
        self.counts: Counter[str] = Counter()
        self.convention: dict[str, Any] = {}
        self.unknown_targets: list[int] = []

    @classmethod
    def of(cls, model: Model, training: Training) -> Self:
        return cls(model, model.build(training), training)

    def for_next_run(self) -> "LoadedModel":
        """The same model, with nothing counted yet."""
        return LoadedModel(self.model, self.instance, self.training)

    @property
    def properties(self) -> Properties:
        return self.model.properties

    @cached_property
    def vocabulary(self) -> Vocabulary | None:
        vocabulary: Vocabulary | None = self.call("vocabulary")
        return vocabulary

    @cached_property
    def description(self) -> Description:
        return self.call("describe") or Description()

    def call(self, hook: str, **arguments: object) -> Any:
        return self.model.call(hook, model=self.instance, **arguments)

    def checked_scores(self, requests: Requests) -> Scores:
        """The plugin's answer. `score` also counts it."""
        return self._checked(requests, self.call("score", requests=requests))

    def score(self, requests: Requests) -> Scores:
        self._check_sources(requests)
        scores = self.checked_scores(requests)
        self.convention.update(whole_words=requests.whole_words, end=requests.end)
        if self.vocabulary is not None:
            targets = self.vocabulary.encode(requests.texts).values[requests.targets]
            scores = replace(scores, unknown=targets == Vocabulary.UNKNOWN_ID)
        elif scores.unknown is not None:
            self.unknown_targets += np.flatnonzero(scores.unknown).tolist()
        self._count(scores)
        return scores

    def score_labels(self, rows: Rows, candidates: Words) -> Scores:
        assert rows.labels is not None
        self._check_sources(rows)
        labels = rows.labels[rows.labels >= 0]
        scores: Scores | None = None
        if self.model.implements("score_labels"):
            scores = self.call("score_labels", rows=rows, candidates=candidates)
        if scores is None:
            scores = by_requests(rows, candidates, self.checked_scores, self.properties.window)
        if scores.top is None or not len(scores.logprobs) == len(scores.top) == len(labels):
            raise self._fault("other than one score and one top choice for each label")
        if np.isnan(scores.logprobs).any():
            raise self._fault("NaN for a label")
        self.convention.update(whole_words=needs_whole_words(candidates), end=False)
        if self.vocabulary is not None:
            ids = self.vocabulary.ids(rows.texts.lexicon)[labels]
            scores = replace(scores, unknown=ids == Vocabulary.UNKNOWN_ID)
        self._count(scores)
        return scores

    def _count(self, scores: Scores) -> None:
        self.counts["scored_words"] += len(scores.logprobs)
        windowed = 0 if scores.windowed is None else int(scores.windowed.sum())
        self.counts["windowed"] += windowed
        if scores.unknown is not None:
            self.counts["unknown_words"] += int(scores.unknown.sum())

    def vectors(self, words: Sequence[str]) -> Floats:
        return self._optional("vectors", "the model has no word vectors", words=words)

    def gradients(self, right: Requests, wrong: Requests) -> Floats:
        self._check_sources(right)
        return self._optional("gradients", "the model gives no gradients", right=right, wrong=wrong)

    def save(self, path: Path, split: Split, trained_on: TrainedOn | None = None) -> None:
        options = option_values(self.model.options) | dict(self.description.options)
        state = self.call("save")
        write_saved(path, self.model.spec.name.lower(), options, split, state, trained_on)

    def _optional(self, hook: str, lack: str, **arguments: object) -> Floats:
        answer = self.call(hook, **arguments)
        if answer is None:
            raise NotApplicableError(lack)
        return np.asarray(answer, np.float64)

    def _check_sources(self, requests: Requests | Rows) -> None:
        if self.properties.needs_source and requests.sources is None:
            raise NotApplicableError(NEEDS_SOURCE)

    def _fault(self, what: str) -> PluginError:
        return PluginError(f"the plugin of {self.model.spec.name} returned {what}")

    def _checked(self, requests: Requests, answer: Scores | Iterable[Any] | None) -> Scores:
        def fault(what: str, request: int | None = None) -> PluginError:
            item = "" if request is None else f" for {requests.texts.text(request)!r:.200}"
            return self._fault(what + item)

        if answer is None:
            raise fault("nothing from lmbench_score")
        if not isinstance(answer, Scores):
            rows = [list(row) if isinstance(row, Iterable) else [row] for row in answer]
            if len(rows) != len(requests):
                raise fault(f"{len(rows)} lists of scores for {len(requests)} requests")
            for number, (row, wanted) in enumerate(zip(rows, requests.lengths, strict=True)):
                if len(row) != wanted:
                    raise fault(f"{len(row)} scores instead of {wanted}", number)
            answer = Scores(np.array([float(value) for row in rows for value in row]))
        logprobs = np.asarray(answer.logprobs, np.float64)
        if logprobs.shape != requests.targets.shape:
            raise fault(f"{logprobs.size} scores for {requests.targets.size} target words")
        is_invalid = np.isnan(logprobs) | np.isposinf(logprobs)
        if is_invalid.any():
            first = int(is_invalid.argmax())
            raise fault("NaN" if np.isnan(logprobs[first]) else "infinity", requests.owners[first])
        is_positive = logprobs > ROUNDING
        if self.properties.normalised and is_positive.any():
            first = int(is_positive.argmax())
            raise fault(f"a positive log-probability, {logprobs[first]:g},", requests.owners[first])
        return replace(answer, logprobs=logprobs)
