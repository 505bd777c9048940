"""`lmbench score`: the probability of each word of some texts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lmbench.api import Requests
from lmbench.building.builder import build, check_seed
from lmbench.building.corpus import Corpus, PathLike
from lmbench.building.naming import ModelLike, one_model
from lmbench.errors import InputError, NotApplicableError
from lmbench.kinds import too_long
from lmbench.text import (
    TABLE_SUFFIXES,
    Split,
    Texts,
    read_records,
    read_texts,
    suffix,
)

TEXT_COLUMNS = ("text", "sentence", "stimulus")


@dataclass(frozen=True)
class ScoredWord:
    word: str
    """With the whitespace before it, so that the words join back to the text."""
    logprob: float
    """The whole-word log-probability, in nats."""
    unknown: bool


@dataclass(frozen=True)
class ScoredText:
    text: str
    logprob: float
    """The plain sum over the model's tokens, in nats, with no end token."""
    words: list[ScoredWord]
    windowed: bool
    columns: Mapping[str, str]
    """The other cells of the text's row, if it came from a table."""


def score(
    model: ModelLike,
    texts: str | Iterable[str] | Path,
    *,
    column: str | None = None,
    sheet: str | None = None,
    train: PathLike | None = None,
    dev: PathLike | None = None,
    split: Split | None = None,
    encoding: str | None = None,
    unwrap: bool | None = None,
    seed: int = 0,
    device: str = "auto",
    plugins: Iterable[object] = (),
) -> list[ScoredText]:
    """Score a text, several, or a `Path`: a file with one text a line, or a table of stimuli."""
    check_seed(seed)
    chosen = one_model(model, plugins)
    rows = _read(texts, column, sheet, encoding) if isinstance(texts, Path) else _given(texts)
    corpus = Corpus.read([chosen], train, dev, split, encoding, unwrap)
    corpus.require(chosen, "scoring")
    split_texts = Texts.split((text for text, _ in rows), corpus.split)
    requests = Requests.whole(split_texts, whole_words=True)
    try:
        built = build(chosen, corpus, seed, device)
        scores = built.score(requests)
    except NotApplicableError as lack:
        raise InputError(f"{chosen.label}: {lack}") from None
    plain = (
        built.score(Requests.whole(split_texts)).logprobs if scores.plain is None else scores.plain
    )
    unknown = np.zeros(len(plain), bool) if scores.unknown is None else scores.unknown
    windowed = too_long(requests, scores).tolist()
    values = zip(scores.logprobs.tolist(), unknown.tolist(), strict=True)
    return [
        ScoredText(text, total, [ScoredWord(word, *next(values)) for word in words], slid, cells)
        for (text, cells), words, total, slid in zip(
            rows, split_texts, requests.totals(plain).tolist(), windowed, strict=True
        )
    ]


def _given(texts: str | Iterable[str]) -> list[tuple[str, Mapping[str, str]]]:
    listed = [texts] if isinstance(texts, str) else list(texts)
    for number, text in enumerate(listed or [""], 1):
        if not isinstance(text, str) or not text.strip():
            raise InputError(f"text {number} is {text!r}; each text must hold a word")
    return [(text.strip(), {}) for text in listed]


def _read(
    path: Path, column: str | None, sheet: str | None, encoding: str | None
) -> list[tuple[str, Mapping[str, str]]]:
    if column is None and sheet is None and suffix(path) not in TABLE_SUFFIXES:
        if lines := list(read_texts(path, encoding)):
            return [(text, {}) for _, text in lines]
        raise InputError(f"{path}:1: there is no text")
    wanted = {"text": [column] if column else TEXT_COLUMNS}
    hint = "name the column with --column"
    return [
        (row["text"], {key: cell for key, cell in row.cells.items() if key != row.columns["text"]})
        for row in read_records(path, wanted, hint=hint, encoding=encoding, sheet=sheet)
    ]
