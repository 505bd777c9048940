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
        """By default, text is split as it was for the saved models, or else into Unicode words."""
        if split is not None and split not in get_args(Split):
            raise unknown("split", split, get_args(Split))
        if dev is not None and train is None:
            raise InputError("--dev needs --train")
        for label, own in {m.label: m.saved.manifest.split for m in models if m.saved}.items():
            split = split or own
            if split != own:
                raise InputError(f"{label} was trained with --split {own}, not {split}")
        rule = split or "words"
        unit: TextUnit = "paragraph" if unwrap else "line"
        rows = [
            None if path is None else Rows(read_corpus(Path(path), rule, encoding, unit=unit))
            for path in (train, dev)
        ]
        return cls(rule, *rows)

    def require(self, model: Model, purpose: str) -> None:
        if self.train is None and model.properties.needs_text and not model.properties.pretrained:
            raise InputError(f"{model.label} must be trained for {purpose}: give --train FILE")
