"""The ways to name models and tasks from Python."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

from lmbench import subword
from lmbench.api import ModelSpec, Requests, TaskSpec, hookimpl
from lmbench.api.options import build_options, parse_spec
from lmbench.errors import InputError
from lmbench.neural import Family
from lmbench.probes import Probe
from lmbench.registry import SAVED, Model, Registry, Task
from lmbench.text import Frame

T = TypeVar("T")

ModelLike = (
    str
    | ModelSpec[Any]
    | Family[Any]
    | subword.Family[Any]
    | subword.Wrapped
    | Callable[[Any], Any]
)
"""`NAME[:ARG,...]`, a spec, a family, a wrapped network, or a function that makes a module."""


@dataclass(frozen=True, eq=False)
class OnFrame:
    """A task whose file is a data frame."""

    text: str
    frame: Frame


def task(name: str, frame: Any) -> OnFrame:
    """A task on a pandas or Polars frame: `task("pairs:by=condition", frame)`."""
    if not Frame.is_one(frame):
        raise InputError(f"a {type(frame).__name__} is not a data frame")
    return OnFrame(name, Frame.of(frame))


TaskLike = str | TaskSpec[Any] | Probe[Any] | OnFrame
Several: TypeAlias = T | Sequence[T] | Mapping[str, T]
"""One, a list, or a mapping from the labels that the results are to use."""


@dataclass(frozen=True, eq=False)
class _BareSpec:
    """The plugin of a spec that came without one. What it builds must have a `score` method."""

    spec: ModelSpec[Any] | TaskSpec[Any]

    @hookimpl
    def lmbench_models(self) -> list[object]:
        return [self.spec] if isinstance(self.spec, ModelSpec) else []

    @hookimpl
    def lmbench_tasks(self) -> list[object]:
        return [self.spec] if isinstance(self.spec, TaskSpec) else []

    @hookimpl
    def lmbench_score(self, model: Any, requests: Requests) -> Any:
        return model.score(requests)


def name_all(given: Several[Any], plugins: list[object]) -> dict[str, str]:
    """Each label with its `NAME[:ARG,...]`. Objects are added to `plugins`, and named."""
    if isinstance(given, Mapping):
        return {label: _name(one, plugins) for label, one in given.items()}
    labelled: dict[str, str] = {}
    for one in _listed(given):
        label, text = _parted(_name(one, plugins))
        if labelled.setdefault(label, text) != text:
            raise InputError(f"the label {label!r} is given to {labelled[label]} and to {text}")
    return labelled


def _parted(text: str) -> tuple[str, str]:
    """`LABEL=NAME[:ARG,...]` in two. Without a label, the text is its own."""
    match = re.fullmatch(r"([^:=]+)=(.+)", text, re.DOTALL)
    return (match[1].strip(), match[2].strip()) if match else (text, text)


def frames_of(tasks: Several[TaskLike]) -> dict[str, Frame]:
    """The data frame of each task that has one, by its label."""
    if isinstance(tasks, Mapping):
        return {label: one.frame for label, one in tasks.items() if isinstance(one, OnFrame)}
    on_frames = [one for one in _listed(tasks) if isinstance(one, OnFrame)]
    frames = {_parted(one.text)[0]: one.frame for one in on_frames}
    if len(frames) < len(on_frames):
        raise InputError("two tasks on data frames have one name; give a mapping from labels")
    return frames


def _listed(given: Any) -> list[Any]:
    several = isinstance(given, Iterable) and not isinstance(given, str) and not Frame.is_one(given)
    return list(given) if several else [given]


def expand(kind: str, names: Mapping[str, str], registry: Registry) -> dict[str, str]:
    """`all` stands for every model that needs no argument, or every generated task.

    A group stands for its tasks, and gives its arguments to each.
    """
    if not names:
        raise InputError(f"no {kind} was given; name one with --{kind} (see `lmbench list`)")
    specs = registry.specs(kind)
    groups = registry.groups() if kind == "task" else {}
    expanded: dict[str, str] = {}
    for label, text in names.items():
        name, colon, arguments = text.partition(":")
        name = name.strip().lower()
        if name == "all":
            members = [member for member, spec in specs.items() if _stands_alone(spec)]
        elif name in groups:
            members = groups[name]
        else:
            expanded[label] = text
            continue
        for member in members:
            spelt = member + colon + arguments
            expanded[spelt] = spelt
    return expanded


def _stands_alone(spec: ModelSpec[Any] | TaskSpec[Any]) -> bool:
    try:
        options = build_options(spec.options, {})
    except InputError:
        return False
    return isinstance(spec, ModelSpec) or Task("", spec, options).generated


def one_model(given: ModelLike, plugins: Iterable[object]) -> Model:
    extra = list(plugins)
    name = _name(given, extra)
    return Model.resolve(Registry(extra), name)


def model_or_task(
    given: ModelLike | TaskSpec[Any] | Probe[Any], plugins: Iterable[object]
) -> Model | Task:
    """A name that both have is the model's."""
    extra = list(plugins)
    text = _name(given, extra)
    registry = Registry(extra)
    name, _ = parse_spec(text)
    names_a_task = name in registry.specs("task") and name not in registry.specs("model")
    if names_a_task or isinstance(given, TaskSpec | Probe):
        return Task.resolve(registry, text)
    if name != SAVED.name:
        registry.find("model", name, also=[SAVED.name, *registry.specs("task")])
    return Model.resolve(registry, text)


def _name(given: ModelLike | TaskLike, plugins: list[object]) -> str:
    if isinstance(given, str):
        return given
    if Frame.is_one(given):
        raise InputError('say which task the data frame is for: lmbench.task("pairs", frame)')
    if isinstance(given, OnFrame):
        return given.text
    if isinstance(given, ModelSpec | TaskSpec):
        if not any(isinstance(plugin, _BareSpec) and plugin.spec is given for plugin in plugins):
            plugins.append(_BareSpec(given))
        return given.name
    plugin_types = (Family, subword.Family, subword.Wrapped, Probe)
    family = given if isinstance(given, plugin_types) else _family(given, plugins)
    plugins.append(family)
    return family.name


def _family(body: Any, plugins: list[object]) -> Family[Any]:
    """The family of a function. Functions of the same name, such as lambdas, are numbered."""
    if not callable(body) or (hasattr(body, "state_dict") and not isinstance(body, type)):
        raise InputError(
            f"a {type(body).__name__} is not a model: give a name, a spec, "
            "lmbench.subword.wrap(network, tokenizer), "
            "or a function that makes a torch module from its options"
        )
    stem = f"my-{getattr(body, '__name__', 'module').strip('<>')}"
    taken = {plugin.name.lower() for plugin in plugins if isinstance(plugin, Family)}
    name = stem
    number = 1
    while name.lower() in taken:
        number += 1
        name = f"{stem}-{number}"
    return Family(name, "", body)
