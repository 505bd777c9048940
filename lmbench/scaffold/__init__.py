"""`lmbench new`: a plugin package that works as it is."""

import re
from importlib.resources import files
from pathlib import Path
from string import Template

from lmbench.commands.listing import listing
from lmbench.errors import InputError
from lmbench.files import check_writable, replacing


def new(
    name: str, folder: str | Path = ".", *, whole_network: bool = False, task: bool = False
) -> Path:
    """Write the package of a plugin called `name` into a new folder of that name.

    It holds a sequence mixer for `neural.Stack`, or else a whole network or a task.
    """
    if task and whole_network:
        raise InputError("--whole-network is for a model; leave it or --task out")
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name):
        raise InputError(f"{name!r} cannot name a plugin: use letters, digits and hyphens")
    path = Path(folder, name)
    package = f"lmbench_{name.lower().replace('-', '_')}"
    taken = {"all", "models", "probes", "tasks", *(entry.name for entry in listing().entries)}
    if name.lower() in taken:
        raise InputError(f"the name {name} is taken; choose another")
    if path.exists():
        raise InputError(f"{path}: it exists already")
    check_writable(path)
    kind = "network" if whole_network else "mixer"
    tests = f"tests/test_{package}.py"
    if task:
        layout = {
            "task_README.md": "README.md",
            "task.py": f"{package}/__init__.py",
            "task_test.py": tests,
        }
    else:
        layout = {
            "README.md": "README.md",
            f"{kind}_plugin.py": f"{package}/__init__.py",
            f"{kind}.py": f"{package}/{kind}.py",
            "test.py": tests,
        }
    layout["pyproject.toml"] = "pyproject.toml"
    with replacing(path) as draft:
        for template, target in layout.items():
            text = Template(files(__name__).joinpath(f"{template}.template").read_text("utf-8"))
            (draft / target).parent.mkdir(parents=True, exist_ok=True)
            (draft / target).write_text(
                text.substitute(name=name, package=package, kind=kind), "utf-8"
            )
    return path
