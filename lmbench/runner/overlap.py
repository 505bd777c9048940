"""Keeping the test text out of the training text."""

import filecmp
from collections.abc import Iterator
from pathlib import Path

from lmbench.errors import InputError
from lmbench.registry import Task
from lmbench.text import suffix


def tests_on(task: Task, path: Path, option: str) -> bool:
    """Whether the task was asked to test on this very text. An overlap by accident is refused."""
    tested = [value for value in vars(task.options).values() if isinstance(value, Path)]
    if any(_same(each, path) for each in tested):
        return True
    by_size: dict[int, list[Path]] = {}
    for file in _text_files(path):
        by_size.setdefault(file.stat().st_size, []).append(file)
    for test in (file for each in tested for file in _text_files(each)):
        for trained in by_size.get(test.stat().st_size, []):
            if trained.samefile(test):
                cause = f"{test} is also read by {option} {path}"
            elif filecmp.cmp(trained, test, shallow=False):
                cause = f"{test} has the same text as {trained}, which {option} reads"
            else:
                continue
            raise InputError(
                f"{task.label}: {cause}, so the model would be tested on what it has learnt. "
                "Keep the two apart or, if that is meant, give both the same path"
            )
    return False


def _same(one: Path, other: Path) -> bool:
    if one.is_file() and other.is_file():
        return filecmp.cmp(one, other, shallow=False)
    return one.exists() and one.samefile(other)


def _text_files(path: Path) -> Iterator[Path]:
    """Those that hold anything."""
    files = [path]
    if path.is_dir():
        files = [file for file in path.rglob("*") if suffix(file) == ".txt"]
    return (file for file in files if file.is_file() and file.stat().st_size)
