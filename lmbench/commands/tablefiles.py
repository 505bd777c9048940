"""Writing a data frame to the file that `--items` or `score --out` names."""

import csv
import json
import shutil
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from lmbench.errors import InputError, file_errors, log
from lmbench.escaping import inert, inert_frame
from lmbench.files import check_writable, replacing

if TYPE_CHECKING:
    import polars

SUFFIXES = (".csv", ".tsv", ".jsonl", ".parquet")
LONGEST_HEADER = 2**20


@dataclass(frozen=True)
class TableFile:
    """It is checked when it is made, before the work starts."""

    path: Path
    marks: tuple[str, ...]
    """Parts of column names that mark an earlier file of this kind. No other is replaced."""

    def __post_init__(self) -> None:
        if self._suffix not in SUFFIXES:
            raise InputError(f"{self.path}: the name must end in {', '.join(SUFFIXES)}")
        check_writable(self.path)
        names = " ".join(self._names())
        if names and not all(mark in names for mark in self.marks):
            raise InputError(f"{self.path}: it exists and is not such a table; name another file")

    def write(self, frame: "polars.DataFrame") -> None:
        if lost := set(self._names()) - {*frame.columns, *map(inert, frame.columns)}:
            self._keep_copy(min(lost))
        with replacing(self.path) as draft, draft.open("wb") as file:
            if self._suffix == ".parquet":
                frame.write_parquet(file)
            elif self._suffix == ".jsonl":
                frame.write_ndjson(file)
            else:
                inert_frame(frame).write_csv(file, separator=self._separator)

    @property
    def _suffix(self) -> str:
        return self.path.suffix.lower()

    def _names(self) -> list[str]:
        """The columns of the file that is there now. One that cannot be read has just `?`."""
        import polars

        if not self.path.exists() or not self.path.stat().st_size:
            return []
        with file_errors(self.path), self.path.open("rb") as file:
            try:
                if self._suffix == ".parquet":
                    return list(polars.read_parquet_schema(file))
                first_line = file.readline(LONGEST_HEADER).decode("utf-8-sig")
                if self._suffix == ".jsonl":
                    return list(map(str, json.loads(first_line)))
                return next(csv.reader([first_line], delimiter=self._separator)) or ["?"]
            except (ValueError, TypeError, csv.Error, polars.exceptions.PolarsError):
                return ["?"]

    def _keep_copy(self, column: str) -> None:
        """The user may have added the column by hand."""
        names = (f"{self.path.name}.previous{number or ''}" for number in count())
        copy = next(path for path in map(self.path.with_name, names) if not path.exists())
        with replacing(copy) as draft:
            shutil.copy(self.path, draft)
        log.warning(
            "%s had other columns, such as %r, so it is kept as %s", self.path, column, copy
        )

    @property
    def _separator(self) -> str:
        return "\t" if self._suffix == ".tsv" else ","
