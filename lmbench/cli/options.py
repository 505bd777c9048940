"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

from lmbench.errors import InputError
from lmbench.settings import Format, Split

SPEC = "NAME[:ARG,...]"
LABELLED = f"[LABEL=]{SPEC}"

OneModel = Annotated[str, Option("--model", "-m", metavar=SPEC, help="See `lmbench list`.")]
Train = Annotated[Path | None, Option(help="Training text: one text a line, a file or a folder.")]
Dev = Annotated[Path | None, Option(help="Development text. [default: a share of --train]")]
Splitting = Annotated[Split | None, Option(help="What a word is. [default: words]")]
Encoding = Annotated[str | None, Option(help="Of the files named outside a task. [default: UTF-8]")]
Unwrap = Annotated[
    bool | None,
    Option(
        "--unwrap/--keep-lines",
        help="In --train and --dev, a paragraph is one text, as in a book; or each line is.",
        show_default=False,
    ),
]
Seed = Annotated[int, Option(help="The random seed.")]
Device = Annotated[str, Option(metavar="auto|cpu|cuda[:N]|mps", help="Where models run.")]
Style = Annotated[Format, Option("--format", "-f", case_sensitive=False, help="How to print.")]
Plugins = Annotated[
    list[Path] | None, Option("--plugin", metavar="FILE.py", help="Load a plugin file. Repeatable.")
]
Slices = Annotated[
    list[str] | None,
    Option("--slice", metavar="NAME", help="Show only slices whose name starts so. Repeatable."),
]
Limit = Annotated[int, Option(min=0, help="How many from each slice; 0 for all.")]


def parse_values(option: str, texts: list[str]) -> dict[str, list[str]]:
    """From each `KEY=V1,V2`."""
    values_by_key: dict[str, list[str]] = {}
    for text in texts:
        key, _, values = text.partition("=")
        if not values:
            raise InputError(f"{option} {text}: expected KEY=V1,V2")
        listed = values_by_key.setdefault(key.strip().lower().replace("-", "_"), [])
        listed.extend(value.strip() for value in values.split(","))
    return values_by_key
