"""The user's own training text."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self, get_args

from lmbench.api import Rows
from lmbench.errors import InputError, unknown
from lmbench.registry import Model
from lmbench.text import Split, TextUnit, read_corpus

PathLike = str | Path

_UNITS: dict[bool | None, TextUnit | None] = {True: "paragraph", False: "line", None: None}
"""What one text is, by `unwrap`."""


@dataclass(frozen=True, eq=False)
class Corpus:
    split: Split
    train: Rows | None
    dev: Rows | None

    @classmethod
    def read(
        cls,
        models: Sequence[Model],
        train: PathLike | None,
        dev: PathLike | None,
        split: Split | None,
        encoding: str | None,
        unwrap: bool | None,
    ) -> Self:
        """By default, text is split as it was for the trained models, or else into words."""
        if split is not None and split not in get_args(Split):
            raise unknown("split", split, get_args(Split))
        if dev is not None and train is None:
            raise InputError("--dev needs --train")
        for model in models:
            own = model.saved.manifest.split if model.saved else model.properties.split
            split = split or own
            if own not in (None, split):
                raise InputError(f"{model.label} was trained with --split {own}, not {split}")
        chosen = split or "words"

        def rows_in(path: PathLike | None) -> Rows | None:
            if path is None:
                return None
            return Rows(read_corpus(Path(path), chosen, encoding, unit=_UNITS[unwrap]))

        return cls(chosen, rows_in(train), rows_in(dev))

    def require(self, model: Model, purpose: str) -> None:
        """Refuse a model that cannot be used on real text with this corpus and its split."""
        if self.train is None and model.properties.needs_text and not model.properties.pretrained:
            raise InputError(f"{model.label} must be trained for {purpose}: give --train FILE")
        if reason := dict(model.properties.unsplittable).get(self.split):
            raise InputError(f"{model.label} does not fit --split {self.split}: {reason}")
