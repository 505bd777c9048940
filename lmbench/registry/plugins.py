"""Loading plugins, so that a broken one is named and the rest still work."""

import copyreg
import hashlib
import pkgutil
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import MISSING, fields
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

import pluggy

from lmbench.api import ModelSpec, TaskSpec, hooks
from lmbench.api.options import build_options, parse_spec
from lmbench.errors import InputError, PluginError, explain, file_errors, unknown

Spec = ModelSpec[Any] | TaskSpec[Any]


class Registry:
    """The installed plugins, and `extra` ones: Python files, modules or other objects."""

    def __init__(self, extra: Iterable[object] = ()) -> None:
        self._manager = pluggy.PluginManager("lmbench")
        self._manager.add_hookspecs(hooks)
        self._offers: dict[str, dict[str, list[tuple[Any, object]]]] = {
            kind: defaultdict(list) for kind in ("model", "task")
        }
        self._sources: dict[str, Path | None] = {}
        self._composites: dict[int, object] = {}
        self.broken: dict[str, str] = {}
        for point in entry_points(group="lmbench"):
            try:
                self._add(point.load(), f"{point.name} ({point.value})", _source(point.module))
            except (Exception, SystemExit) as error:
                self.broken[point.name] = explain(error)
        self.extra = [self._add_extra(plugin) for plugin in extra]

    def __reduce__(self) -> tuple[Callable[..., "Registry"], tuple[object]]:
        return Registry, (self.extra,)

    def specs(self, kind: str) -> dict[str, Any]:
        """The specs of every model or every task, by name."""
        return {name: offers[0][0] for name, offers in sorted(self._offers[kind].items())}

    def clashes(self) -> Iterator[str]:
        for kind, names in self._offers.items():
            yield from (self._clash(kind, name) for name in names if len(names[name]) > 1)

    def find(self, kind: str, name: str, also: Iterable[str] = ()) -> tuple[Any, object]:
        """The spec of this name and the plugin that offers it."""
        if name not in self._offers[kind]:
            error = unknown(kind, name, [*self._offers[kind], *also])
            notes = (
                f"\nThe plugin {point} did not load: {why}" for point, why in self.broken.items()
            )
            raise InputError(f"{error}{''.join(notes)}")
        if len(self._offers[kind][name]) > 1:
            raise InputError(self._clash(kind, name))
        return self._offers[kind][name][0]

    def groups(self) -> dict[str, list[str]]:
        """The tasks in each named group. A task's own name wins over a group's."""
        tasks = self.specs("task")
        groups = defaultdict(list)
        for name, spec in tasks.items():
            for group in spec.groups:
                groups[group.lower()].append(name)
        return {group: members for group, members in groups.items() if group not in tasks}

    def sources(self, kind: str, name: str) -> list[Path | None]:
        """The code behind a model or task, wrappers included. None stands for a loose object."""
        _, owner = self.find(kind, name.lower())
        is_composite = owner in self._composites.values()
        sources = []
        for label, plugin in self._manager.list_name_plugin():
            may_be_part = is_composite and getattr(plugin, "mixer", None)
            wraps = any(map(_is_wrapper, self._hooks_of(plugin).values()))
            if plugin is owner or may_be_part or wraps:
                sources.append(self._sources[label])
        return sources

    def implements(self, family: str, hook: str) -> bool:
        _, plugin = self.find("model", family)
        return hook in self._hooks_of(plugin)

    def call(self, family: str, hook: str, **arguments: object) -> Any:
        """Call the hook of this family's plugin, inside any wrappers that other plugins add."""
        _, plugin = self.find("model", family)
        others = [
            impl.plugin
            for impl in getattr(self._manager.hook, hook).get_hookimpls()
            if impl.plugin is not plugin and not _is_wrapper(impl)
        ]
        return self._manager.subset_hook_caller(hook, others)(**arguments)

    def _clash(self, kind: str, name: str) -> str:
        owners = (str(self._manager.get_name(plugin)) for _, plugin in self._offers[kind][name])
        return f"the {kind} name {name!r} is taken by {' and '.join(owners)}; rename or remove one"

    def _add_extra(self, plugin: object) -> object:
        name = str(plugin) if isinstance(plugin, str | Path) else repr(plugin)
        try:
            loaded = _load_file(Path(plugin)) if isinstance(plugin, str | Path) else plugin
            source = _source(loaded.__name__) if isinstance(loaded, ModuleType) else None
            self._add(loaded, name, source)
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            raise InputError(f"the plugin {name} did not load: {explain(error)}") from error
        return loaded

    def _add(self, plugin: object, name: str, source: Path | None) -> None:
        """A module brings along the plugin objects that it holds, such as a neural `Family`."""
        members = vars(plugin) if isinstance(plugin, ModuleType) else {}
        parts = {name: plugin} | {
            f"{name}:{key}": member
            for key, member in members.items()
            if hasattr(type(member), "lmbench_models") or hasattr(type(member), "lmbench_tasks")
        }
        self._sources |= dict.fromkeys(parts, source)
        has_hooks = [self._register(self._bound(part), label) for label, part in parts.items()]
        if not any(has_hooks):
            raise PluginError("it implements no lmbench hook; mark each one with @hookimpl")

    def _bound(self, plugin: Any) -> object:
        """A plugin that is made of other models, as `hybrid` is, gets a way to find them."""
        if not hasattr(type(plugin), "with_models"):
            return plugin
        return self._composites.setdefault(id(plugin), plugin.with_models(self._find_model))

    def _find_model(self, text: str, defaults: Mapping[str, object]) -> tuple[object, Any]:
        """The plugin and the options of `NAME[:ARG,...]`. It takes the defaults that it knows."""
        name, arguments = parse_spec(text)
        spec, plugin = self.find("model", name)
        names = {field.name for field in fields(spec.options)}
        known = {key: value for key, value in defaults.items() if key in names}
        return plugin, build_options(spec.options, known | arguments)

    def _register(self, plugin: object, name: str) -> bool:
        if self._manager.is_registered(plugin):
            return True
        try:
            self._manager.register(plugin, name)
            self._manager.check_pending()
            offers = self._offers_of(plugin)
        except BaseException:
            self._manager.unregister(plugin, name)
            raise
        for kind, spec in offers:
            self._offers[kind][spec.name.lower()].append((spec, plugin))
        return bool(self._hooks_of(plugin))

    def _hooks_of(self, plugin: object) -> dict[str, pluggy.HookImpl]:
        return {
            caller.name: impl
            for caller in self._manager.get_hookcallers(plugin) or []
            for impl in caller.get_hookimpls()
            if impl.plugin is plugin
        }

    def _offers_of(self, plugin: object) -> list[tuple[str, Spec]]:
        impls = self._hooks_of(plugin)
        for name, impl in impls.items():
            if impl.kwargnames:
                raise PluginError(f"{name} must not give {impl.kwargnames[0]} a default")
        offers: list[tuple[str, Any]] = []
        for kind in "model", "task":
            listing: Any = impls.get(f"lmbench_{kind}s")
            if listing and not listing.wrapper:
                offers += [(kind, spec) for spec in listing.function()]
        for kind, spec in offers:
            if not isinstance(spec, ModelSpec if kind == "model" else TaskSpec):
                raise PluginError(f"lmbench_{kind}s returned {spec!r}, which is not a {kind} spec")
            if kind == "model" and "lmbench_score" not in impls:
                raise PluginError(f"it offers {spec.name} but does not implement lmbench_score")
        return offers


def _is_wrapper(impl: pluggy.HookImpl) -> bool:
    return impl.wrapper or impl.hookwrapper


def _source(module: str) -> Path | None:
    """The folder of a module's top-level package, or its own file."""
    file = getattr(sys.modules.get(module.partition(".")[0]), "__file__", None)
    if file is None:
        return None
    path = Path(file)
    return path.parent if path.stem == "__init__" else path


def _load_file(path: Path) -> ModuleType:
    """Run a plugin file as a module of its own, which is sent whole to any worker.

    Like a script, it can import the modules beside it.
    """
    import cloudpickle

    with file_errors(path):
        source = path.read_bytes()
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.append(folder)
    module = ModuleType(f"lmbench_plugin_{hashlib.sha256(source).hexdigest()[:16]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    exec(compile(source, path, "exec"), vars(module))  # A plugin is code, named by the user.
    cloudpickle.register_pickle_by_value(module)
    # Its options are sent too, and a worker knows a field without a default by this very object.
    copyreg.pickle(type(MISSING), lambda _: (pkgutil.resolve_name, ("dataclasses:MISSING",)))
    return module
