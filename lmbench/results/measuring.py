"""From the outcomes of items to the figures of a run."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, islice, takewhile

import msgspec
import numpy as np

from lmbench.api import ALL, Slice, Tally
from lmbench.results.document import Figures, Measured, Reach, Run, Shortcut, pack
from lmbench.results.intervals import over_items
from lmbench.results.metrics import metric

SOLVED = 0.9
"""The accuracy that counts as holding."""
ERRORS_KEPT = 100
"""Wrong items of one slice whose text goes into the result file."""


def measure(run: Run, tallies: Iterable[Tally], window: int | None) -> None:
    """Fill in the figures of `run`, for a model that reads at most `window` words."""
    grouped: dict[Slice, dict[str, list[Tally]]] = defaultdict(lambda: defaultdict(list))
    for tally in tallies:
        grouped[tally.slice][tally.metric].append(tally)
    for part, metrics in grouped.items():
        figures: Figures = run
        if part != ALL:
            figures = Measured(dict(part.by), part.trained)
            run.slices.append(figures)
        joined = [_join(same) for same in metrics.values()]
        _describe(figures, joined[0], window)
        for tally in joined:
            _add_metric(figures, tally)
    run.slices = _ordered(run.slices)
    run.reach = _reach(run.slices)


def _join(tallies: Sequence[Tally]) -> Tally:
    first = tallies[0]
    if len(tallies) == 1:
        return first
    shared = [tally.shared for tally in tallies if tally.shared is not None]
    return Tally(
        first.slice,
        first.metric,
        np.concatenate([tally.values for tally in tallies]),
        np.concatenate([_weights(tally) for tally in tallies]),
        list(chain.from_iterable(tally.items for tally in tallies)),
        None
        if first.chance is None
        else float(
            np.average([t.chance or 0 for t in tallies], weights=[len(t.values) for t in tallies])
        ),
        {rule: np.concatenate([t.shortcuts[rule] for t in tallies]) for rule in first.shortcuts},
        min(shared, default=None),
    )


def _weights(tally: Tally) -> np.ndarray:
    return np.ones(len(tally.values)) if tally.weights is None else tally.weights


def _describe(figures: Figures, main: Tally, window: int | None) -> None:
    apart = np.isnan(main.values)
    figures.items, figures.too_long = round(float(_weights(main)[~apart].sum())), int(apart.sum())
    figures.chance = main.chance
    figures.blind = window is not None and main.shared is not None and window <= main.shared
    rules = [Shortcut(rule, float(outcomes.mean())) for rule, outcomes in main.shortcuts.items()]
    figures.shortcut = max(rules, key=lambda shortcut: shortcut.accuracy, default=None)
    if main.items:
        wrong = islice(np.flatnonzero(main.values < 1).tolist(), ERRORS_KEPT)
        figures.errors = pack(msgspec.json.encode({i: str(main.items[i]) for i in wrong}))


def _add_metric(figures: Figures, tally: Tally) -> None:
    judged = ~np.isnan(tally.values) & (_weights(tally) > 0)
    if not judged.any():
        return
    kind, values, weights = metric(tally.metric), tally.values[judged], _weights(tally)[judged]
    mean = float((values * weights).sum() / weights.sum())
    figures.metrics[tally.metric] = kind.of_mean(mean) if kind.of_mean else mean
    if kind.quality:
        figures.outcomes[tally.metric] = pack(tally.values.astype("<f4").tobytes())
        if (weights != 1).any() or len(weights) < (~np.isnan(tally.values)).sum():
            figures.weights[tally.metric] = pack(_weights(tally).astype("<f4").tobytes())
        if interval := over_items(values, weights, kind):
            figures.intervals[tally.metric] = interval


def _ordered(slices: list[Measured]) -> list[Measured]:
    """Slices with the same labels stay together, and the levels of a ladder rise."""
    kinds = list(dict.fromkeys(tuple(part.by) for part in slices))
    return sorted(
        slices, key=lambda s: (kinds.index(tuple(s.by)), (s.ladder and s.by[s.ladder]) or 0)
    )


def _reach(slices: Sequence[Measured]) -> dict[str, Reach]:
    ladders = defaultdict(list)
    for part in slices:
        if part.ladder and "accuracy" in part.metrics:
            ladders[part.ladder].append((part.by[part.ladder], part.metrics["accuracy"]))
    reach = {}
    for ladder, levels in ladders.items():
        held = [level for level, _ in takewhile(lambda step: step[1] >= SOLVED, levels)]
        reach[ladder] = Reach(held[-1] if held else None, len(held) == len(levels))  # type: ignore[arg-type]
    return reach
