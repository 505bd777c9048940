"""What `lmbench score` gives: each text as an object, or all words as one table."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import NDArray

from lmbench.api import Requests, Scores
from lmbench.commands.stimuli import Stimuli
from lmbench.kinds import too_long
from lmbench.results.frames import beside, own_columns
from lmbench.settings import Unit
from lmbench.text import Floats

if TYPE_CHECKING:
    import polars


@dataclass(frozen=True)
class ScoredWord:
    """A word or, with `group`, a row."""

    word: str
    """With the whitespace before it, so that the words join back to the text."""
    logprob: float
    """The whole-word log-probability, in nats."""
    unknown: bool
    plain: float
    """The sum over its tokens, in nats."""
    tokens: int
    start: int
    end: int
    """`text[start:end]` is the word without its whitespace."""
    shares_token: bool
    """Its first token began in the word before, and counts there."""
    entropy: float | None = None
    rank: int | None = None
    top: str | None = None


_MEASURES = [each.name for each in fields(ScoredWord) if each.name != "word"]


@dataclass(frozen=True)
class ScoredText:
    text: str
    logprob: float
    """The plain sum over the model's tokens, in nats, with no end token."""
    words: list[ScoredWord]
    windowed: bool
    columns: Mapping[str, str]
    """The other cells of the text's row, if it came from a table. With `group`, the group's."""
    model: str = field(compare=False)


@dataclass(frozen=True, eq=False)
class ModelScores:
    model: str
    requests: Requests
    scores: Scores
    plain: Floats


@dataclass(frozen=True, eq=False)
class ScoredTexts(Sequence[ScoredText]):
    """Every text under each model in turn. The objects are made only if they are asked for."""

    stimuli: Stimuli
    models: Sequence[ModelScores]
    also: Sequence[str]

    def table(self, unit: Unit = "nats") -> "polars.DataFrame":
        """A row for each word or, with `group`, for each row of the input."""
        import polars

        return polars.concat([self._table(each, unit) for each in self.models], rechunk=False)

    def __len__(self) -> int:
        return len(self.models) * len(self.stimuli.texts)

    @overload
    def __getitem__(self, index: int) -> ScoredText: ...

    @overload
    def __getitem__(self, index: slice) -> list[ScoredText]: ...

    def __getitem__(self, index: int | slice) -> ScoredText | list[ScoredText]:
        return self._texts[index]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and self._texts == list(other)

    def __add__(self, other: Sequence[ScoredText]) -> list[ScoredText]:
        return [*self, *other]

    def __repr__(self) -> str:
        return repr(self._texts)

    def _repr_html_(self) -> str:
        return self.table()._repr_html_()

    def _measures(self, scored: ModelScores) -> dict[str, NDArray[Any]]:
        """Under the names of the fields of `ScoredWord`, a value for each unit."""
        scores = scored.scores
        units = self.stimuli.units
        spanned = np.zeros(len(scores.logprobs), bool)
        if scores.by_token is not None:
            spanned = scores.by_token.spanned
        start, end = units.offsets
        measures = {
            "logprob": units.totals(scores.logprobs),
            "unknown": units.totals(scores.unknown_flags) > 0,
            "plain": units.totals(scored.plain),
            "tokens": units.totals(scores.token_counts).astype(np.int32),
            "start": start,
            "end": end,
            "shares_token": units.firsts(spanned, False),
        }
        if (distribution := scores.distribution) is not None:
            extra = {
                "entropy": units.firsts(distribution.entropy, np.nan),
                "rank": units.firsts(distribution.rank, np.nan),
                "top": units.firsts(np.array(distribution.likeliest, object), ""),
            }
            measures |= {name: extra[name] for name in self.also}
        return measures

    def _table(self, scored: ModelScores, unit: Unit) -> "polars.DataFrame":
        import polars

        measures = self._measures(scored)
        stimuli = self.stimuli
        places: dict[str, Any] = {}
        if len(self.models) > 1:
            places["model"] = polars.repeat(scored.model, len(measures["logprob"]), eager=True)
        places["text_id"] = stimuli.units.text + 1
        places["position"] = stimuli.units.position + 1
        theirs = own_columns(stimuli.cells)
        if not stimuli.grouped:
            lexicon = polars.Series(stimuli.texts.bare_lexicon)
            places["word"] = lexicon.gather(stimuli.texts.ids.values)
            theirs = {name: column.gather(stimuli.units.text) for name, column in theirs.items()}
        return beside(theirs, places | _measure_columns(measures, unit))

    @cached_property
    def _texts(self) -> list[ScoredText]:
        return [text for scored in self.models for text in self._texts_of(scored)]

    def _texts_of(self, scored: ModelScores) -> Iterator[ScoredText]:
        measures = self._measures(scored)
        stimuli = self.stimuli
        columns = {name: column.tolist() for name, column in measures.items()}
        if "rank" in columns:
            columns["rank"] = [None if math.isnan(rank) else int(rank) for rank in columns["rank"]]
        absent = [None] * len(columns["end"])
        values = list(zip(*(columns.get(name, absent) for name in _MEASURES), strict=True))
        totals = scored.requests.totals(scored.plain).tolist()
        windowed = too_long(scored.requests, scored.scores).tolist()
        texts = map("".join, stimuli.texts)
        for number, (text, units) in enumerate(zip(texts, stimuli.units.of_texts(), strict=True)):
            scored_words = []
            start = 0
            for unit in units:
                end = columns["end"][unit]
                scored_words.append(ScoredWord(text[start:end], *values[unit]))
                start = end
            cells = stimuli.cells_of_text(number, units)
            yield ScoredText(
                text, totals[number], scored_words, windowed[number], cells, scored.model
            )


def table_of(texts: Sequence[ScoredText], unit: Unit) -> "polars.DataFrame":
    """The table of any selection of scored texts."""
    words = [word for text in texts for word in text.words]
    owners = [text for text in texts for _ in text.words]
    places: dict[str, Any] = {}
    if len({text.model for text in texts}) > 1:
        places["model"] = [text.model for text in owners]
    places["text_id"] = [number for number, text in enumerate(texts, 1) for _ in text.words]
    places["position"] = [n for text in texts for n in range(1, len(text.words) + 1)]
    places["word"] = [word.word.strip() or word.word for word in words]
    measures = {}
    for name in _MEASURES:
        values = [getattr(word, name) for word in words]
        if not words or any(value is not None for value in values):
            measures[name] = np.array(values, float if name == "rank" else None)
    theirs = own_columns([text.columns for text in owners])
    return beside(theirs, places | _measure_columns(measures, unit))


def _measure_columns(measures: Mapping[str, NDArray[Any]], unit: Unit) -> dict[str, Any]:
    import polars

    nats = math.log(2) if unit == "bits" else 1.0
    # Subtracting from zero, unlike negating, never gives -0.
    columns: dict[str, Any] = {
        f"surprisal_{unit}": 0.0 - measures["logprob"] / nats,
        "unknown": measures["unknown"].astype(np.int8),
        f"surprisal_plain_{unit}": 0.0 - measures["plain"] / nats,
        "tokens": measures["tokens"],
        "start": measures["start"],
        "end": measures["end"],
        "shares_token": measures["shares_token"].astype(np.int8),
    }
    if "entropy" in measures:
        columns[f"entropy_{unit}"] = polars.Series(measures["entropy"] / nats, nan_to_null=True)
    if "rank" in measures:
        columns["rank"] = polars.Series(measures["rank"], nan_to_null=True).cast(polars.Int64)
    if "top" in measures:
        columns["top"] = polars.Series(measures["top"].tolist())
    return columns
