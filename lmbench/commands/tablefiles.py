"""Writing a data frame to the file that `--items` or `score --out` names."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from lmbench.errors import InputError, file_errors
from lmbench.escaping import inert_frame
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
        if self.path.exists():
            names = self._names()
            if self.path.stat().st_size and not all(mark in names for mark in self.marks):
                raise InputError(
                    f"{self.path}: it exists and is not such a table; name another file"
                )

    def write(self, frame: "polars.DataFrame") -> None:
        with replacing(self.path) as draft, draft.open("wb") as file:
            if self._suffix == ".parquet":
                frame.write_parquet(file)
            elif self._suffix == ".jsonl":
                frame.write_ndjson(file)
            else:
                inert_frame(frame).write_csv(
                    file, separator="\t" if self._suffix == ".tsv" else ","
                )

    @property
    def _suffix(self) -> str:
        return self.path.suffix.lower()

    def _names(self) -> str:
        import polars

        with file_errors(self.path), self.path.open("rb") as file:
            if self._suffix != ".parquet":
                return file.readline(LONGEST_HEADER).decode(errors="replace")
            try:
                return " ".join(polars.read_parquet_schema(file))
            except polars.exceptions.PolarsError:
                return ""
