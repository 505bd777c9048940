"""The commands that show, check and make plugins."""

from typing import Annotated

from typer import Argument, Option

import lmbench
from lmbench.cli.app import app
from lmbench.cli.command import Command, Output
from lmbench.cli.options import SPEC, Device, Limit, Plugins, Seed, Style
from lmbench.errors import log


@app.command("list", cls=Command)
def list_names(
    name: Annotated[str | None, Argument(help="Show the options of this one.")] = None,
    style: Style = "table",
    plugin: Plugins = None,
) -> Output:
    """List the models and tasks."""
    from lmbench.render.listing import format_listing

    listing = lmbench.list(name, plugins=plugin or [])
    return Output(format_listing(listing, style, options=bool(name)))


@app.command(cls=Command)
def items(
    task: Annotated[str, Argument(metavar=SPEC, help="The task.")],
    seed: Seed = 0,
    limit: Limit = 3,
    style: Style = "table",
    plugin: Plugins = None,
) -> Output:
    """Show a task's test items."""
    from lmbench.render.items import format_items

    found = lmbench.items(task, seed=seed, limit=limit, plugins=plugin or [])
    return Output(format_items(found, style))


@app.command(cls=Command)
def check(
    model: Annotated[str, Argument(metavar=SPEC, help="The model or task to check.")],
    examples: Annotated[int, Option(min=1, help="Inputs to try in each check.")] = 25,
    device: Device = "auto",
    style: Style = "table",
    plugin: Plugins = None,
) -> Output:
    """Check a model's scores and gradients, or a task's controls."""
    from lmbench.render.checks import format_verdicts

    verdicts = lmbench.check(model, device=device, examples=examples, plugins=plugin or [])
    passed = all(verdict.status != "failed" for verdict in verdicts)
    return Output(format_verdicts(verdicts, style), passed)


@app.command(cls=Command)
def new(
    name: Annotated[str, Argument(help="The name of the model or task, and of its folder.")],
    whole_network: Annotated[
        bool, Option("--whole-network", help="Write all the layers, not only a sequence mixer.")
    ] = False,
    task: Annotated[bool, Option("--task", help="Write a task, not a model.")] = False,
) -> None:
    """Write a plugin package with a working model or task."""
    path = lmbench.new(name, whole_network=whole_network, task=task)
    log.info("wrote %s; next: pip install -e ./%s && lmbench check %s", path, path, name)
