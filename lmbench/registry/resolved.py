"""A model or task as the user named it, with its spec found and its options checked."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Self

from lmbench.api import ModelSpec, Properties, TaskSpec, Training
from lmbench.api.options import build_options, main_option, option_values, parse_spec, relative_to
from lmbench.errors import InputError
from lmbench.registry.plugins import Registry
from lmbench.registry.saved import MANIFEST, SAVED, Saved


@contextmanager
def _naming(text: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{text}: {error}") from None


def option_names(registry: Registry, kind: str, text: str) -> list[str]:
    """Those of the model or task that this text names."""
    spec, _ = _find(registry, kind, text)
    return [each.name for each in fields(spec.options)]


def _find(registry: Registry, kind: str, text: str) -> tuple[Any, dict[str, str]]:
    with _naming(text):
        name, arguments = parse_spec(text)
    if (kind, name) == ("model", SAVED.name):
        return SAVED, arguments
    spec, _ = registry.find(kind, name, [SAVED.name] if kind == "model" else [])
    return spec, arguments


def _parse(
    registry: Registry, kind: str, text: str, changes: Mapping[str, object], folder: Path
) -> tuple[Any, Any]:
    spec, arguments = _find(registry, kind, text)
    if main_option(spec.options) in changes:
        arguments.pop("", None)
    with _naming(text):
        return spec, relative_to(folder, build_options(spec.options, {**arguments, **changes}))


@dataclass(frozen=True, eq=False)
class Model:
    label: str
    spec: ModelSpec[Any]
    options: Any
    properties: Properties
    registry: Registry
    saved: Saved | None = None
    sweep: Mapping[str, Any] = field(default_factory=dict)
    """The options that a sweep has set."""
    vary: Mapping[str, Any] = field(default_factory=dict)
    """Those that place it on an axis of the results."""

    @classmethod
    def resolve(
        cls,
        registry: Registry,
        text: str,
        label: str = "",
        changes: Mapping[str, object] = {},
        folder: Path = Path(),
    ) -> Self:
        spec, options = _parse(registry, "model", text, changes, folder)
        saved = Saved.read(options.path) if spec is SAVED else None
        if saved:
            with _naming(str(options.path)):
                spec, _ = registry.find("model", saved.manifest.family)
                options = build_options(spec.options, saved.manifest.options)
        properties = spec.properties(options) if callable(spec.properties) else spec.properties
        if saved:
            properties = replace(
                properties, pretrained=True, stochastic=False, weights=saved.checksum
            )
        sweep = {key: value for key, value in option_values(options).items() if key in changes}
        return cls(label or text, spec, options, properties, registry, saved, sweep)

    def call(self, hook: str, **arguments: object) -> Any:
        return self.registry.call(self.spec.name.lower(), f"lmbench_{hook}", **arguments)

    def implements(self, hook: str) -> bool:
        return self.registry.implements(self.spec.name.lower(), f"lmbench_{hook}")

    def build(self, training: Training) -> object:
        if self.saved is None:
            return self.spec.build(self.options, training)
        state = self.saved.state
        with _naming(str(self.saved.path)):
            try:
                model = self.call("load", options=self.options, state=state, device=training.device)
            except KeyError as key:
                raise InputError(f"{MANIFEST} lacks {key}") from None
            if model is None:
                raise InputError(f"the plugin of {self.spec.name} cannot load models")
        return model


@dataclass(frozen=True, eq=False)
class Task:
    label: str
    spec: TaskSpec[Any]
    options: Any
    vary: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def resolve(
        cls,
        registry: Registry,
        text: str,
        label: str = "",
        folder: Path = Path(),
        changes: Mapping[str, object] = {},
    ) -> Self:
        return cls(label or text, *_parse(registry, "task", text, changes, folder))

    @property
    def generated(self) -> bool:
        generated = self.spec.generated
        return generated(self.options) if callable(generated) else generated
