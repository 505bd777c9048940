"""The controls of a task: it repeats, leaks nothing, and has the right chance and answers."""

import math
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from lmbench.api import (
    ALL,
    Episode,
    ModelSpec,
    NoOptions,
    Oracle,
    Properties,
    Requests,
    Rows,
    Scores,
    Setting,
    Slice,
    Tally,
    Training,
)
from lmbench.api.options import build_options, option_values
from lmbench.building.naming import one_model
from lmbench.checks.specimen import CheckFailedError, CheckPartialError, require
from lmbench.kinds import fingerprint
from lmbench.probes.leaks import blocks_of, held_out, leaks, with_prompts
from lmbench.registry import LoadedModel, Model, Task
from lmbench.registry.locating import items_hash, items_of
from lmbench.results import SliceMetrics
from lmbench.text import Words, spell

BLOCKS = 2
"""Of the training rows. All blocks after the first are drawn alike."""
STANDARD_ERRORS, ROUNDING = 4, 1e-6


@dataclass(frozen=True, eq=False)
class TaskChecks:
    task: Task
    resolve: Callable[[], Any]
    """Loads the task anew."""

    def all(self) -> dict[str, Callable[[], None]]:
        return {
            "same seed, same items": self.repeatable,
            "no test item in training": self.no_leak,
            "uniform scores chance": self.chance,
            "the oracle scores 1": self.oracle,
        }

    @cached_property
    def episodes(self) -> Sequence[Episode]:
        return _episodes(self.task)

    def repeatable(self) -> None:
        """One draw is made in another process, as only there does a set's order change."""
        import loky

        hashes = _hashes(self.episodes)

        def compare(again: dict[str, str], fault: str) -> None:
            for what, digest in hashes.items():
                if again[what] != digest:
                    raise CheckFailedError(f"the {what} differ {fault}")

        compare(
            _hashes(_episodes(self.task)),
            "between two draws; take all randomness from the task's own generator",
        )
        options = option_values(self.task.options)
        hash_seed = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
        try:
            with loky.ProcessPoolExecutor(1, env={"PYTHONHASHSEED": hash_seed}) as process:
                elsewhere = process.submit(_hashes_of, self.resolve, options).result()
        except Exception as error:
            raise CheckPartialError(f"it could not be drawn in another process: {error}") from None
        compare(elsewhere, "in another process; sort any set before drawing from it")

    def no_leak(self) -> None:
        own = [episode for episode in self.episodes if episode.train is not None]
        require(bool(own), "it has no training rows of its own")
        for episode in own:
            items = with_prompts(items_of([episode]))
            require(bool(items), "its items have no `prompts`")
            if not held_out(items):
                raise CheckFailedError("every level has too few distinct items to hold any out")
            for prompt in leaks(held_out(items), blocks_of(episode, BLOCKS)):
                raise CheckFailedError(f"a training row opens with {spell(prompt)!r:.200}")

    def chance(self) -> None:
        uniform = one_model("uniform", [])
        declaring = [tally for tally in self._tallies(uniform) if tally.chance is not None]
        require(bool(declaring), "it declares no chance level")
        for tally in declaring:
            found = float(np.average(tally.values, weights=tally.weights))
            error = float(tally.values.std()) / math.sqrt(len(tally.values))
            if abs(found - (tally.chance or 0)) > STANDARD_ERRORS * error + ROUNDING:
                raise CheckFailedError(
                    f"on {_name(tally.slice)}, chance is declared as {tally.chance:.4g}, "
                    f"but uniform scores {found:.4g}"
                )

    def oracle(self) -> None:
        oracle = self.task.spec.oracle
        require(oracle is not None, "it gives no oracle")
        assert oracle is not None
        properties = Properties(normalised=False, pretrained=True)
        spec = ModelSpec("the-oracle", "", NoOptions, lambda *_: _OracleModel(oracle), properties)
        for tally in self._tallies(one_model(spec, [])):
            is_control = tally.slice != ALL and tally.slice.trained is None
            wrong = np.flatnonzero(tally.values < 1)
            if len(wrong) and not is_control:
                item = tally.items[wrong[0]] if tally.items else f"item {wrong[0] + 1}"
                raise CheckFailedError(f"it scores {tally.values.mean():.3f}, and misses {item}")

    def _tallies(self, model: Model) -> Iterator[Tally]:
        for episode in self.episodes:
            built = LoadedModel.of(model, Training(episode.train, episode.dev, episode.budget))
            for items in episode.items:
                yield from items.measure(built).tallies


@dataclass(frozen=True)
class _OracleModel:
    """The model that gives the oracle's answers a score of 0, and all else -1."""

    oracle: Oracle

    def score(self, requests: Requests) -> Scores:
        answers = cache(partial(_answers, self.oracle))
        right = []
        for words, given in zip(requests.texts.bare_rows(), requests.context.tolist(), strict=True):
            right += [words[n] in answers(words[:n]) for n in range(given, len(words))]
        top = np.array(right, float)
        return Scores(top - 1, top)


def _answers(oracle: Oracle, words: Words) -> set[str]:
    answer = oracle(words)
    if not isinstance(answer, Collection):
        raise CheckFailedError(f"it must return a word or a set of words, not {answer!r}")
    return {answer} if isinstance(answer, str) else set(answer)


def _episodes(task: Task) -> Sequence[Episode]:
    return task.spec.episodes(task.options, Setting())


def _hashes_of(resolve: Callable[[], Any], options: dict[str, Any]) -> dict[str, str]:
    spec = resolve().spec
    return _hashes(spec.episodes(build_options(spec.options, options), Setting()))


def _hashes(episodes: Sequence[Episode]) -> dict[str, str]:
    return {"test items": items_hash(episodes), "training rows": _rows_hash(episodes)}


def _rows_hash(episodes: Sequence[Episode]) -> str:
    blocks = (block for episode in episodes for block in blocks_of(episode, BLOCKS))
    return fingerprint(*((block.texts.fingerprint, _label_bytes(block)) for block in blocks))


def _label_bytes(rows: Rows) -> bytes:
    return b"" if rows.labels is None else rows.labels.tobytes()


def _name(part: Slice) -> str:
    return SliceMetrics(dict(part.by)).name or "the whole"
