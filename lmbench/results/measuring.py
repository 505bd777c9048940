"""From the outcomes of items to the metrics of a run."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain

import numpy as np

from lmbench.api import ALL, Metric, Slice, Tally
from lmbench.results.document import Metrics, Reach, Run, Shortcut, SliceMetrics
from lmbench.results.intervals import over_items
from lmbench.results.items import weights_of
from lmbench.results.packing import pack_numbers, pack_texts
from lmbench.text import Floats

ERRORS_KEPT = 100
"""Wrong items of one slice that the result file names."""

Locate = Callable[[object], str]


def measure(
    run: Run,
    tallies: Iterable[Tally],
    declared: Iterable[Metric],
    window: int | None = None,
    locate: Locate | None = None,
) -> None:
    """Fill in the metrics of `run`, for a model that reads at most `window` words.

    With `locate`, wrong items are named by the places that it gives, and their text is left out.
    """
    grouped: dict[Slice, dict[str, list[Tally]]] = defaultdict(lambda: defaultdict(list))
    for tally in tallies:
        grouped[tally.slice][tally.metric].append(tally)
    given = {name for metrics in grouped.values() for name in metrics}
    run.provenance.metrics = {metric.name: metric for metric in declared if metric.name in given}
    for part, metrics in grouped.items():
        measured: Metrics = run
        if part != ALL:
            measured = SliceMetrics(dict(part.by), part.trained, part.seen)
            run.slices.append(measured)
        joined = [_join(same) for same in metrics.values()]
        _describe(measured, joined[0], window)
        _name_errors(measured, joined[0], run.metric(joined[0].metric), locate)
        for tally in joined:
            _add_metric(measured, tally, run)
    run.slices = _ordered(run.slices)
    run.reach = _reach(run)


def _join(tallies: Sequence[Tally]) -> Tally:
    first = tallies[0]
    if len(tallies) == 1:
        return first
    chance = None
    if all(tally.chance is not None for tally in tallies):
        sizes = [len(tally.values) for tally in tallies]
        chance = float(np.average([tally.chance or 0 for tally in tallies], weights=sizes))
    rules = dict.fromkeys(rule for tally in tallies for rule in tally.shortcuts)
    shortcuts = {rule: np.concatenate([_follow(rule, t) for t in tallies]) for rule in rules}
    shared = [tally.shared for tally in tallies]
    by_word = None
    if parts := [tally.by_word for tally in tallies if tally.by_word]:
        means, counts = zip(*parts, strict=True)
        by_word = np.concatenate(means), np.concatenate(counts)
    return Tally(
        first.slice,
        first.metric,
        np.concatenate([tally.values for tally in tallies]),
        np.concatenate([weights_of(tally) for tally in tallies]),
        list(chain.from_iterable(tally.items for tally in tallies)),
        chance,
        shortcuts,
        None if None in shared else min(size or 0 for size in shared),
        by_word,
    )


def _follow(rule: str, tally: Tally) -> Floats:
    """On items that it was not made for, a rule guesses."""
    if rule in tally.shortcuts:
        return tally.shortcuts[rule]
    return np.full(len(tally.values), tally.chance or 0.0)


def _describe(measured: Metrics, main: Tally, window: int | None) -> None:
    apart = np.isnan(main.values)
    measured.items = round(float(weights_of(main)[~apart].sum()))
    measured.too_long = int(apart.sum())
    measured.chance = main.chance
    measured.blind = window is not None and main.shared is not None and window <= main.shared
    rules = [Shortcut(rule, float(outcomes.mean())) for rule, outcomes in main.shortcuts.items()]
    measured.shortcut = max(rules, key=lambda shortcut: shortcut.accuracy, default=None)


def _name_errors(measured: Metrics, main: Tally, metric: Metric, locate: Locate | None) -> None:
    if len(main.items) != len(main.values):
        return
    wrong = main.values > 0 if metric.direction == "lower" else main.values < 1
    first = np.flatnonzero(wrong)[:ERRORS_KEPT].tolist()
    if locate is None:
        measured.errors = pack_texts({number: str(main.items[number]) for number in first})
    else:
        measured.places = pack_texts({number: locate(main.items[number]) for number in first})


def _add_metric(measured: Metrics, tally: Tally, run: Run) -> None:
    name = tally.metric
    metric = run.metric(tally.metric)
    every_weight = weights_of(tally)
    judged = ~np.isnan(tally.values) & (every_weight > 0)
    if not judged.any():
        return
    values = tally.values[judged]
    weights = every_weight[judged]
    measured.metrics[name] = metric.value(float((values * weights).sum() / weights.sum()))
    if tally.interval:
        measured.intervals[name] = tally.interval
    is_diagnostic = name in run.provenance.metrics and metric.direction is None
    if is_diagnostic:
        return
    measured.outcomes[name] = pack_numbers(tally.values)
    if (every_weight != 1).any():
        measured.weights[name] = pack_numbers(every_weight)
    if tally.by_word:
        means, counts = tally.by_word
        measured.by_word[name] = pack_numbers(means), pack_numbers(counts)
    if interval := tally.interval or over_items(values, weights, metric):
        measured.intervals[name] = interval


def _ordered(slices: list[SliceMetrics]) -> list[SliceMetrics]:
    """Slices with the same labels stay together, and the levels of a ladder rise."""
    kinds = list(dict.fromkeys(tuple(part.by) for part in slices))
    return sorted(slices, key=lambda part: (kinds.index(tuple(part.by)), part.level or 0))


def _reach(run: Run) -> dict[str, Reach]:
    """A ladder goes by the first metric of its levels, if that says what counts as solved."""
    ladders = defaultdict(list)
    for part in run.slices:
        if part.ladder and part.main and run.metric(part.main).solved is not None:
            solved = run.metric(part.main).solves(part.metrics[part.main])
            ladders[part.ladder].append((part.level, solved))
    return {ladder: _climb(levels) for ladder, levels in ladders.items()}


def _climb(levels: Sequence[tuple[int | float | None, bool]]) -> Reach:
    reached = None
    for level, solved in levels:
        if not solved:
            return Reach(reached, at_least=False)
        reached = level
    return Reach(reached, at_least=True)
