"""The log, and the errors that lmbench reports without a traceback."""

import difflib
import logging
import sysconfig
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

log = logging.getLogger("lmbench")


class InputError(ValueError):
    """Wrong usage or input. The message names the cause and the place."""


class PluginError(RuntimeError):
    """A plugin broke the contract of one of its hooks."""


class NotApplicableError(Exception):
    """A task needs something that the model lacks. The run shows as n/a, with this reason."""


def unknown(kind: str, name: str, valid: Iterable[str]) -> InputError:
    """The error for a name that does not exist, with the nearest ones that do."""
    names = sorted(valid)
    nearest = difflib.get_close_matches(name.lower(), names)
    guess = f" Did you mean {' or '.join(nearest)}?" if nearest else ""
    return InputError(f"unknown {kind} {name!r}.{guess} Valid: {', '.join(names) or 'none'}")


@contextmanager
def file_errors(path: Path) -> Iterator[None]:
    """Report a failure of the file system as an `InputError` that names `path`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None


def explain(error: BaseException) -> str:
    """One line on any error. An unforeseen one comes with its place, in the user's code if any."""
    if isinstance(error, InputError | PluginError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    libraries = (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"), "<")
    own = [frame for frame in frames if not frame.filename.startswith(libraries)] or frames
    cause = f"{type(error).__name__}: {error}"
    if not own or isinstance(error, SyntaxError):  # A syntax error names its own place.
        return cause
    return f"{cause} (in {Path(own[-1].filename).name}, line {own[-1].lineno})"
