"""Options: declared once in a dataclass, and typed as `NAME[:ARG,...]`."""

import dataclasses
import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

import msgspec

from lmbench.errors import InputError, unknown
from lmbench.text import Frame

T = TypeVar("T")

_ARGUMENT = re.compile(
    r"""\s*(?:(?P<key>[A-Za-z_][\w-]*)\s*=\s*)?
        (?:"(?P<double>[^"]*)"\s*|'(?P<single>[^']*)'\s*|(?P<bare>[^,]*))(?:,|\Z)""",
    re.VERBOSE,
)


@dataclasses.dataclass(frozen=True)
class NoOptions:
    """For a model or task that takes none."""


def option(
    default: T,
    about: str,
    low: float | None = None,
    high: float | None = None,
    *,
    main: bool = False,
) -> T:
    """A dataclass field with its help text and, for numbers, its inclusive range.

    The main option takes a bare value. It is the first field, unless another is marked `main`.
    """
    metadata = {"about": about, "low": low, "high": high, "main": main}
    return dataclasses.field(default=default, metadata=metadata)


def required(about: str) -> Any:
    """A dataclass field that has no default."""
    return dataclasses.field(metadata={"about": about})


def parse_spec(text: str) -> tuple[str, dict[str, str]]:
    """The name and the arguments. A bare first value has the key `""`."""
    name, _, rest = text.partition(":")
    arguments: dict[str, str] = {}
    for match in _ARGUMENT.finditer(rest):
        if not match[0].strip(", "):
            continue
        key = (match["key"] or "").lower().replace("-", "_")
        value = match["double"] or match["single"] or (match["bare"] or "").strip()
        if not key and match.start():
            raise InputError(f"{value!r} is not key=value; quote a value that holds a comma")
        if key in arguments:
            raise InputError(f"{key} is given twice")
        arguments[key] = value
    return name.strip().lower(), arguments


def build_options(kind: type[T], arguments: Mapping[str, object]) -> T:
    """An options dataclass from typed text or from plain values."""
    fields = _fields(kind)
    hints = get_type_hints(kind)
    values = {}
    for given, value in arguments.items():
        if not fields:
            raise InputError("it takes no options")
        name = given or next(iter(fields))
        if name not in fields:
            raise unknown("option", name, fields)
        if name in values:
            raise InputError(f"{name} is given twice")
        values[name] = _convert(fields[name], hints[name], value)
    for name, field in fields.items():
        if name not in values and _default(field) is dataclasses.MISSING:
            raise InputError(f"it needs {name} after a colon: {field.metadata.get('about', name)}")
    return kind(**values)


def main_option(kind: type) -> str | None:
    """The name of the option that takes a bare value."""
    return next(iter(_fields(kind)), None)


def relative_to(folder: Path, options: T) -> T:
    """The options with each path, and each text that starts with `./` or `../`, under `folder`."""
    moved = {name: _under(folder, getattr(options, name)) for name in _fields(options)}
    return dataclasses.replace(options, **moved)  # type: ignore[type-var]


def _under(folder: Path, value: Any) -> Any:
    if isinstance(value, Path):
        return folder / value
    if type(value) is tuple:
        return tuple(_under(folder, part) for part in value)
    if not isinstance(value, str) or not value.startswith(("./", "../")) or folder == Path():
        return value
    # The text must still read as a path: a bare `gpt2` is a name on the hub.
    return str(folder / value) if folder.is_absolute() else f"./{(folder / value).as_posix()}"


def option_values(options: Any) -> dict[str, Any]:
    """The options as JSON values."""
    values: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(options, enc_hook=str))
    return values


def describe_options(kind: type) -> Iterator[tuple[str, str, str]]:
    """Each option's name, default and help."""
    hints = get_type_hints(kind)
    for name, field in _fields(kind).items():
        about = field.metadata.get("about", "")
        choices = ", ".join(_choices(hints[name]))
        yield name, _spell(_default(field)), ": ".join(part for part in (about, choices) if part)


def _default(field: dataclasses.Field[Any]) -> Any:
    factory = field.default_factory
    return field.default if factory is dataclasses.MISSING else factory()


def _spell(value: object) -> str:
    """A value as the user would type it."""
    if value is dataclasses.MISSING:
        return "required"
    if value is None:
        return "auto"
    if isinstance(value, tuple):
        return " ".join(map(_spell, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _choices(hint: Any) -> list[str]:
    if get_origin(hint) is Literal:
        return [_spell(choice) for choice in get_args(hint)]
    return [choice for part in get_args(hint) for choice in _choices(part)]


def _fields(kind: Any) -> dict[str, dataclasses.Field[Any]]:
    fields = sorted(dataclasses.fields(kind), key=lambda field: not field.metadata.get("main"))
    return {field.name: field for field in fields}


def _convert(field: dataclasses.Field[Any], hint: Any, value: object) -> Any:
    if isinstance(value, Frame):  # It stands in for a file.
        return value
    if field.default is None and value in (None, "auto"):
        return None
    if value is None and NoneType in get_args(hint):
        return None
    if value is None and field.default in (math.inf, -math.inf):  # JSON has no infinity.
        return field.default
    if type(value) is type(field.default) and value == field.default:
        return value  # A saved default loads again, even one that could not be typed, such as "".
    return _convert_to(field, hint, value)


def _convert_to(field: dataclasses.Field[Any], hint: Any, value: object) -> Any:
    if get_origin(hint) in (Union, UnionType):
        hint = next(member for member in get_args(hint) if member is not NoneType)
    if get_origin(hint) is Literal:
        return _choose(field.name, get_args(hint), _spell(value))
    if value == "":
        raise InputError(f"{field.name} has no value")
    if hint is tuple:
        raise InputError(f"{field.name} needs a type such as tuple[int, ...]")
    if get_origin(hint) is tuple:
        return _convert_tuple(field, get_args(hint), value)
    if hint is Path:
        return Path(str(value)).expanduser()
    return _convert_scalar(field, hint, value)


def _convert_scalar(field: dataclasses.Field[Any], hint: Any, value: object) -> Any:
    try:
        if hint is float:
            converted = float(str(value))
        else:
            converted = msgspec.convert(value, hint, strict=False)
    except ValueError:
        kinds = {int: "a whole number", float: "a number", bool: "true or false"}
        raise InputError(f"{field.name} must be {kinds.get(hint, hint)}, not {value!r}") from None
    low = field.metadata.get("low")
    high = field.metadata.get("high")
    if hint is float and not math.isfinite(converted):
        raise InputError(f"{field.name} must be finite, not {value}")
    if low is not None and converted < low:
        raise InputError(f"{field.name} must be at least {low:,}, not {value}")
    if high is not None and converted > high:
        raise InputError(f"{field.name} must be at most {high:,}, not {value}")
    return converted


def _convert_tuple(field: dataclasses.Field[Any], hints: tuple[Any, ...], value: object) -> Any:
    parts = value if isinstance(value, list | tuple) else re.split(r"[\s,]+", str(value).strip())
    if hints[-1] is ...:
        hints = hints[:1] * len(parts)
    if len(parts) != len(hints):
        raise InputError(f"{field.name} takes {len(hints)} values, not {len(parts)}")
    return tuple(_convert_to(field, hint, part) for hint, part in zip(hints, parts, strict=True))


def _choose(name: str, choices: tuple[Any, ...], typed: str) -> Any:
    """The choice that is spelt so. Case matters only between choices that differ in no more."""
    by_spelling = {_spell(choice): choice for choice in choices}
    if typed in by_spelling:
        return by_spelling[typed]
    alike = [spelling for spelling in by_spelling if spelling.lower() == typed.lower()]
    if len(alike) != 1:
        raise unknown(name, typed, by_spelling)
    return by_spelling[alike[0]]
