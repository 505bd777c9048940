"""The application that the commands belong to."""

import logging
from typing import Annotated

import typer
from typer import Option

import lmbench
from lmbench.errors import log

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _version(asked: bool) -> None:
    if asked:
        print(f"lmbench {lmbench.__version__}")
        raise typer.Exit


@app.callback()
def start(
    debug: Annotated[bool, Option("--debug", help="Show tracebacks.")] = False,
    _: Annotated[bool, Option("--version", callback=_version, help="Show the version.")] = False,
) -> None:
    """Show what a language model can and cannot do.

    Try: lmbench run --model lstm --task agreement
    """
    if debug:
        log.setLevel(logging.DEBUG)
