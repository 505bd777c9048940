"""Public data sets, downloaded once from pinned commits and held to their checksums."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cached_property
from importlib.resources import files
from pathlib import Path

from lmbench.api import InputError, track, unknown

HOST = "https://raw.githubusercontent.com"
RETRIES = 3
"""For each file. Pooch waits a second longer before each."""


@dataclass(frozen=True)
class DataSet:
    name: str
    repository: str
    commit: str
    folder: str

    @cached_property
    def checksums(self) -> dict[str, str]:
        listing = files(__name__).joinpath(f"{self.name}.sha256").read_text().splitlines()
        return {name: f"sha256:{checksum}" for checksum, name in map(str.split, listing)}

    def fetch(self, only: Sequence[str]) -> list[Path]:
        """The files with these stems, or all. `LMBENCH_MIRROR` stands in for the host."""
        import pooch

        names = [path.name for path in choose(list(map(Path, self.checksums)), only)]
        base = f"{os.environ.get('LMBENCH_MIRROR', HOST).rstrip('/')}/{self.repository}"
        cache = Path(os.environ.get("LMBENCH_CACHE") or pooch.os_cache("lmbench"), self.name)
        url = f"{base}/{self.commit}/{self.folder}/"
        store = pooch.create(cache, url, registry=self.checksums, retry_if_failed=RETRIES)
        pooch.get_logger().setLevel("WARNING")
        try:
            return [Path(store.fetch(name)) for name in track(names, "downloading", len(names))]
        except (OSError, ValueError) as error:
            raise InputError(
                f"{self.name} could not be downloaded from {base} to {cache} ({_cause(error)}). "
                f"Copy the folder {self.folder} of github.com/{self.repository}, and pass it as "
                f"--task {self.name}:FOLDER"
            ) from None


def _cause(error: BaseException) -> str:
    """The server's status, or else the first error in the chain, which the others only wrap."""
    if (response := getattr(error, "response", None)) is not None:
        return f"HTTP {response.status_code} {response.reason}"
    if type(error) is ValueError and "hash" in str(error):
        return "its checksum is wrong"
    while error.__context__ is not None:
        error = error.__context__
    return f"{type(error).__name__}: {error}"


def choose(paths: Sequence[Path], only: Sequence[str]) -> list[Path]:
    """The files whose stem matches one of the patterns, or all if there are none."""
    chosen = set() if only else set(paths)
    for pattern in only:
        matches = {path for path in paths if fnmatch(path.stem.lower(), pattern.lower())}
        if not matches:
            raise unknown("file", pattern, [path.stem for path in paths])
        chosen |= matches
    return sorted(chosen)


BLIMP = DataSet("blimp", "alexwarstadt/blimp", "3e56b06fcabca9b30822fc66435fca6b1aa40bb1", "data")
SYNTAXGYM = DataSet(
    "syntaxgym",
    "cpllab/syntactic-generalization",
    "43f1f86b746254406dafc89bd17b9d4976607ef6",
    "test_suites/json",
)
