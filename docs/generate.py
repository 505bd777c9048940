"""Write the references of the commands and of the Python API: `python docs/generate.py`."""

import importlib
import inspect
import re
from pathlib import Path
from typing import Literal, get_args, get_origin, get_type_hints

import typer

import lmbench
from lmbench.cli import app

NOTICE = "`python docs/generate.py` writes this page from the code."
MODULES = ["api", "probes", "kinds", "neural", "subword", "testing"]


def cell(text):
    return " ".join(text.split()).replace("|", r"\|")


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def commands():
    parts = ["# Commands", NOTICE]
    for name, command in typer.main.get_command(app).commands.items():
        hints = get_type_hints(inspect.unwrap(command.callback))
        rows = [[spelling(each), cell(about(each, hints[each.name]))] for each in command.params]
        parts += [f"## lmbench {name}", command.help, table(["Argument", "Meaning"], rows)]
    return parts


def spelling(parameter):
    if parameter.param_type_name == "argument":
        return f"`{parameter.name.upper()}`"
    return ", ".join(f"`{flag}`" for flag in [*parameter.opts, *parameter.secondary_opts])


def about(parameter, hint):
    text = parameter.help or ""
    for each in hint, *get_args(hint):
        if get_origin(each) is Literal:
            text += f" One of {', '.join(get_args(each))}."
    if parameter.default is not None and parameter.default is not False:
        text += f" [default: {parameter.default}]"
    return text


def api():
    parts = ["# Python API", NOTICE]
    modules = [lmbench, *(importlib.import_module(f"lmbench.{name}") for name in MODULES)]
    for module in modules:
        names = sorted(getattr(module, "__all__", None) or dir(module), key=str.lower)
        members = {name: getattr(module, name) for name in names if not name.startswith("_")}
        rows = [
            [f"`{name}{arguments(member)}`", cell(summary(member))]
            for name, member in members.items()
            if is_ours(member)
        ]
        parts += [f"## {module.__name__}", summary(module), table(["Name", "Meaning"], rows)]
    return parts


def is_ours(member):
    is_definition = inspect.isfunction(member) or inspect.isclass(member)
    return is_definition and member.__module__.startswith("lmbench")


def arguments(member):
    """Their names. Those that may be left out end in `=`."""
    if hasattr(member, "_fields"):
        return f"({', '.join(member._fields)})"
    if inspect.isclass(member) and not inspect.isfunction(vars(member).get("__init__")):
        return ""
    parameters = inspect.signature(member).parameters.values()
    names = [
        re.split("[:=]", str(p))[0] + ("" if p.default is p.empty else "=") for p in parameters
    ]
    return "" if "**kwargs" in names else f"({', '.join(names)})"


def summary(member):
    """The first paragraph. A dataclass without a docstring is given its signature for one."""
    text = inspect.cleandoc(member.__doc__ or "")
    return "" if text.startswith(f"{member.__name__}(") else text.partition("\n\n")[0]


def pages():
    return {page.__name__: "\n\n".join(page()) + "\n" for page in (commands, api)}


if __name__ == "__main__":
    for name, text in pages().items():
        Path(__file__).with_name(f"{name}.md").write_text(text, "utf-8")
