"""A suite: the models, tasks, seeds and floors of a run, in a TOML file."""

import re
import tomllib
from pathlib import Path
from typing import Any, Self

import msgspec

from lmbench.errors import InputError, unknown
from lmbench.results import Floor
from lmbench.text import Split, read_lines


class Suite(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    models: Any = ()
    """Names, or a table from labels to names. So too `tasks`."""
    tasks: Any = ()
    train: Path | None = None
    dev: Path | None = None
    split: Split | None = None
    encoding: str | None = None
    unwrap: bool | None = None
    seed: int = 0
    seeds: int | None = None
    sweep: dict[str, list[Any]] = {}
    vary: dict[str, list[Any]] = {}
    tune: bool = False
    plugins: list[Any] = []
    floors: list[Floor] = []

    @classmethod
    def read(cls, path: Path) -> Self:
        """Paths in the file are relative to its folder."""

        def located(_: type, name: object) -> Path:
            return path.parent / Path(msgspec.convert(name, str)).expanduser()

        text = "".join(read_lines(path))
        try:
            suite = msgspec.convert(_lowered(tomllib.loads(text)), cls, dec_hook=located)
            for key in "models", "tasks":
                names = {key: getattr(suite, key)}
                msgspec.convert(names, dict[str, str | list[str] | dict[str, str]])
            suite.plugins = [located(Path, name) for name in suite.plugins]
        except (ValueError, RecursionError) as error:
            if match := re.match(r"Object contains unknown field `(.*?)`( - at|$)", str(error)):
                key, is_in_floor = match.groups()
                keys = Floor.__struct_fields__ if is_in_floor else cls.__struct_fields__
                raise InputError(f"{path}: {unknown('key', key, keys)}") from None
            raise InputError(f"{path}: {error}") from None
        return suite

    def but(self, **given: object) -> Self:
        """This suite, with whatever else was asked for taking precedence."""
        changes = {key: value for key, value in given.items() if not _is_empty(value)}
        return msgspec.structs.replace(self, **changes)


def _is_empty(value: object) -> bool:
    return value is None or (isinstance(value, tuple | list | dict) and not value)


def _lowered(table: Any) -> Any:
    """The suite's own keys, and those of its floors, in lower case. Labels stay as typed."""
    if not isinstance(table, dict):
        return table
    lowered = {key.lower(): value for key, value in table.items()}
    if len(lowered) < len(table):
        raise ValueError("a key is given twice, in different letter cases")
    if isinstance(lowered.get("floors"), list):
        lowered["floors"] = list(map(_lowered, lowered["floors"]))
    return lowered
