"""What all commands do alike."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any, NamedTuple

import typer
from typer.core import TyperCommand

from lmbench.errors import InputError

NAMES_A_THING = frozenset(
    {"column", "dev", "items", "model", "order", "out", "sheet", "suite", "task", "train"}
)
"""Options of which a second would silently drop the first. A number may be overridden."""
STDOUT, STDERR = 1, 2


class Output(NamedTuple):
    """What a command returns."""

    text: str | Callable[[], str]
    """A function is called when standard output is the user's again, so it can ask about it."""
    passed: bool = True
    error: Exception | None = None
    """Raised once the text is printed."""


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            if times > 1 and not option.multiple and option.name in NAMES_A_THING:
                raise InputError(f"{option.opts[0]} is given {times} times; {self.name} takes one")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> None:
        with _prints_to_stderr():
            output: Output | None = super().invoke(ctx)
        if output is None:
            return
        text = output.text() if callable(output.text) else output.text
        print(text, end="", flush=True)
        if output.error:
            raise output.error
        if not output.passed:
            raise typer.Exit(1)


@contextmanager
def _prints_to_stderr() -> Iterator[None]:
    """Standard output is for results. Compiled code and workers write to its file descriptor."""
    kept = os.dup(STDOUT)
    os.dup2(STDERR, STDOUT)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(kept, STDOUT)
        os.close(kept)
