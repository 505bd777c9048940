"""The item table: a row for each scored candidate of each run."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from lmbench.api import ALL, Columns, Episode, ItemRows, Tabled, Tally
from lmbench.results.frames import free_name, own_columns
from lmbench.text import Floats

if TYPE_CHECKING:
    import polars

FIRST = ("model", "task", "seed", "item", "context", "text", "correct")
LAST = ("logprob", "tokens", "unknown", "score", "margin", "metric", "outcome", "weight")


@dataclass(frozen=True, eq=False)
class ItemScores:
    """What a run keeps in memory. The text of its items is laid out only when it is asked for."""

    place: dict[str, Any]
    """The columns that name the run."""
    metric: str
    episodes: Callable[[], Sequence[Episode]]
    columns: Sequence[Columns]
    """For each group of items, the model's side. One that could not be measured has none."""


def weights_of(tally: Tally) -> Floats:
    return np.ones(len(tally.values)) if tally.weights is None else tally.weights


def outcome_columns(tallies: Sequence[Tally]) -> Columns:
    """For items that lay out no rows of their own: one for each outcome of the first metric."""
    whole = [tally for tally in tallies if tally.slice == ALL]
    main = [tally for tally in whole if tally.metric == whole[0].metric]
    if not main:
        return {}
    texts: list[str | None] = []
    for tally in main:
        named = len(tally.items) == len(tally.values)
        texts += map(str, tally.items) if named else [None] * len(tally.values)
    weights = [weights_of(tally) for tally in main]
    return {
        "text": texts,
        "metric": [main[0].metric] * len(texts),
        "outcome": np.concatenate([tally.values for tally in main]),
        "weight": np.concatenate(weights),
    }


def item_table(runs: Sequence[ItemScores]) -> "polars.DataFrame":
    """The user's columns keep their names. One of ours that has such a name gains a prefix."""
    import polars

    laid_out: dict[object, list[_TaskColumns | None]] = {}
    parts: list[tuple[dict[str, Any], dict[str, Any]]] = []
    for run in runs:
        if run.episodes not in laid_out:
            groups = (items for episode in run.episodes() for items in episode.items)
            laid_out[run.episodes] = [
                _TaskColumns.of(items.rows()) if isinstance(items, Tabled) else None
                for items in groups
            ]
        parts += _parts(run, laid_out[run.episodes])
    if not parts:
        return polars.DataFrame(schema=[*FIRST, *LAST])
    theirs = list(dict.fromkeys(name for own, _ in parts for name in own))
    present = dict.fromkeys(name for _, ours in parts for name in ours)
    middle = [name for name in present if name not in (*FIRST, *LAST)]
    names = {}
    for name in [*FIRST, *middle, *LAST]:
        if name in present or name not in {"context", "score"}:
            names[name] = free_name(name, theirs)
    frames = [
        polars.DataFrame(own | {names[name]: column for name, column in ours.items()})
        for own, ours in parts
    ]
    table = polars.concat(frames, how="diagonal_relaxed")
    absent = [polars.lit(None).alias(name) for name in names.values() if name not in table.columns]
    return table.with_columns(absent).select([*names.values(), *theirs])


@dataclass(frozen=True, eq=False)
class _TaskColumns:
    """A task's side of the table, made once for all the runs on it."""

    item: Any
    in_whole: Any
    ours: dict[str, "polars.Series"]
    theirs: dict[str, "polars.Series"]

    @classmethod
    def of(cls, rows: ItemRows) -> "_TaskColumns":
        import polars

        theirs = own_columns(rows.cells)
        labels = [
            {key: value for part in slices for key, value in part.by} for slices in rows.slices
        ]
        ours = {name: _series(column) for name, column in rows.columns.items()}
        for key in dict.fromkeys(key for each in labels for key in each):
            if key.casefold() not in map(str.casefold, theirs):
                by_item = polars.Series([each.get(key) for each in labels], strict=False)
                ours[free_name(key, [*FIRST, *LAST, *ours])] = by_item.gather(rows.item)
        in_whole = np.array([ALL in slices for slices in rows.slices])[rows.item]
        return cls(rows.item, in_whole, ours, theirs)


def _parts(
    run: ItemScores, layouts: Sequence[_TaskColumns | None]
) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """For each group of items, the user's columns and ours. Items are numbered from 1."""
    import polars

    first_item = 1
    for layout, measured in zip(layouts, run.columns, strict=True):
        size = len(measured.get("outcome", ()))
        item = np.arange(size) if layout is None else layout.item
        if size:
            counts = ~np.isnan(measured["outcome"])
            if layout is not None:
                counts &= layout.in_whole
            constants = {**run.place, "metric": run.metric}
            ours = {
                name: polars.Series([value]).new_from_index(0, size)
                for name, value in constants.items()
            }
            ours["item"] = polars.Series(item + first_item)
            ours |= {} if layout is None else layout.ours
            ours |= {name: _series(column) for name, column in measured.items()}
            ours["weight"] = polars.Series(np.where(counts, measured.get("weight", 1.0), 0.0))
            yield ({} if layout is None else layout.theirs), ours
        first_item += int(item.max(initial=-1)) + 1


def _series(column: Any) -> "polars.Series":
    """Flags are 1 and 0, as R and pandas both read them."""
    import polars

    series = polars.Series(column, nan_to_null=True)
    return series.cast(polars.Int8) if series.dtype == polars.Boolean else series
