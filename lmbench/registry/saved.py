"""A saved model: a folder with its arrays in safetensors and all else in JSON."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np

from lmbench.api import ModelSpec, State, required
from lmbench.errors import InputError, file_errors
from lmbench.files import check_writable, read_versioned, replacing
from lmbench.text import Split

FORMAT = 1
MANIFEST, ARRAYS = "model.json", "model.safetensors"


@dataclass(frozen=True)
class SavedOptions:
    path: Path = required("a folder that `lmbench train` wrote")


SAVED = ModelSpec("saved", "A model that `lmbench train` saved", SavedOptions, lambda *_: None)
"""Only a name: the family that trained a saved model also loads and scores it."""


class TrainedOn(msgspec.Struct, frozen=True):
    """What it takes to draw a generated task's training rows again."""

    task: str
    options: dict[str, Any]
    seed: int


class Manifest(msgspec.Struct, frozen=True, omit_defaults=True):
    format: int
    family: str
    options: dict[str, Any]
    split: Split
    sha256: str
    values: dict[str, Any]
    trained_on: TrainedOn | None = None


@dataclass(frozen=True, eq=False)
class Saved:
    path: Path
    manifest: Manifest
    state: State

    @property
    def checksum(self) -> str:
        return hashlib.sha256(msgspec.json.encode(self.manifest)).hexdigest()

    @classmethod
    def read(cls, path: Path) -> Self:
        import safetensors.numpy

        manifest = read_versioned(path / MANIFEST, Manifest, "format", FORMAT, "a saved model")
        with file_errors(path / ARRAYS):
            if _checksum(path / ARRAYS) != manifest.sha256:
                raise InputError(
                    f"{path / ARRAYS}: damaged; its checksum is not that in {MANIFEST}"
                )
            arrays = safetensors.numpy.load_file(path / ARRAYS)
        return cls(path, manifest, State(arrays, manifest.values))


def check_destination(path: Path, *, overwrite: bool) -> None:
    """Only an earlier model is ever replaced, and only when asked."""
    check_writable(path)
    with file_errors(path):
        held = {file.name for file in path.iterdir()} if path.exists() else set()
    if others := sorted(held - {MANIFEST, ARRAYS}):
        raise InputError(f"{path}: it holds other files, such as {others[0]}; name a new folder")
    if held and not overwrite:
        raise InputError(f"{path}: it already holds a model; give --overwrite to replace it")


def write_saved(
    path: Path,
    family: str,
    options: dict[str, Any],
    split: Split,
    state: State,
    trained_on: TrainedOn | None,
) -> None:
    import safetensors.numpy

    arrays = {name: np.asarray(array, order="C") for name, array in state.arrays.items()}
    with replacing(path) as draft:
        draft.mkdir()
        (draft / ARRAYS).write_bytes(safetensors.numpy.save(arrays))
        checksum = _checksum(draft / ARRAYS)
        manifest = Manifest(
            FORMAT, family, options, split, checksum, dict(state.values), trained_on
        )
        (draft / MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(manifest)))


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
