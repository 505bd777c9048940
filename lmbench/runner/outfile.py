"""The file that `--out` names: one command writes it at a time, and no finished run is lost."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from lmbench.errors import InputError, file_errors, log
from lmbench.files import check_replaceable, replacing
from lmbench.results import Results
from lmbench.runner.shards import ShardStore

MARK, KIND = b'"schema"', "a result file"


@dataclass
class OutFile:
    path: Path
    at_risk: bool
    """The file holds runs that the next write would remove."""

    @property
    def previous(self) -> Path:
        return self.path.with_name(f"{self.path.name}.previous")

    @property
    def shards(self) -> ShardStore:
        return ShardStore(self.path.resolve().with_name(f".{self.path.name}.shards"))

    def write(self, content: bytes, *, complete: bool) -> None:
        """`complete` says that no run failed or is pending, so the earlier file may go."""
        if self.at_risk and not complete and not self.previous.exists():
            with replacing(self.previous) as draft:
                shutil.copy(self.path, draft)
        with replacing(self.path) as draft:
            draft.write_bytes(content)
        self.at_risk = False
        if complete:
            self.shards.clear()
            with file_errors(self.previous):
                self.previous.unlink(missing_ok=True)


@contextmanager
def claim(path: Path) -> Iterator[OutFile]:
    """The operating system holds the lock, so a command that is killed leaves none behind."""
    import filelock

    check_replaceable(path, MARK, KIND)
    out = OutFile(path, at_risk=False)
    check_replaceable(out.previous, MARK, KIND)
    target = path.resolve()
    lock_path = target.with_name(f".{target.name}.lock")
    lock = filelock.FileLock(lock_path, blocking=False)
    with file_errors(path):
        try:
            lock.acquire()
        except filelock.Timeout:
            raise InputError(
                f"{path}: another lmbench is writing it; wait, or name another --out"
            ) from None
    try:
        out.at_risk = path.exists() and _holds_work(path)
        yield out
    finally:
        if out.previous.exists():
            log.info("the earlier results are in %s", out.previous)
        with suppress(OSError):  # Windows removes it on release.
            lock_path.unlink()
        lock.release()


def _holds_work(path: Path) -> bool:
    try:
        return any(run.status == "ok" for run in Results.load(path).runs)
    except InputError:  # What cannot be read here may still be worth keeping.
        return path.stat().st_size > 0
