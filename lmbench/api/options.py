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

T = TypeVar("T")

_ARGUMENT = re.compile(
    r"""\s*(?:(?P<key>[A-Za-z_][\w-]*)\s*=\s*)?
        (?:"(?P<double>[^"]*)"\s*|'(?P<single>[^']*)'\s*|(?P<bare>[^,]*))(?:,|\Z)""",
    re.VERBOSE,
)


@dataclasses.dataclass(frozen=True)
class NoOptions:
    pass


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
    fields, hints = _fields(kind), get_type_hints(kind)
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
        if name not in values and field.default is field.default_factory is dataclasses.MISSING:
            raise InputError(f"it needs {name} after a colon: {field.metadata.get('about', name)}")
    return kind(**values)


def relative_to(folder: Path, options: T) -> T:
    """The options with each path, and each text that starts with `./` or `../`, under `folder`."""
    moved: dict[str, Any] = {
        name: folder / value if isinstance(value, Path) else str(folder / value)
        for name in _fields(options)
        if isinstance(value := getattr(options, name), Path)
        or (isinstance(value, str) and value.startswith(("./", "../")))
    }
    return dataclasses.replace(options, **moved)  # type: ignore[type-var]


def option_values(options: Any) -> dict[str, Any]:
    """The options as JSON values."""
    values: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(options, enc_hook=str))
    return values


def describe_options(kind: type) -> Iterator[tuple[str, str, str]]:
    """Each option's name, default and help."""
    hints = get_type_hints(kind)
    for name, field in _fields(kind).items():
        default = {None: "auto", dataclasses.MISSING: "required"}.get(field.default, field.default)
        shown = " ".join(map(str, default)) if isinstance(default, tuple) else str(default)
        choices = get_args(hints[name]) if get_origin(hints[name]) is Literal else ()
        about = field.metadata.get("about", "")
        yield name, shown.lower(), f"{about}: {', '.join(choices)}" if choices else about


def _fields(kind: Any) -> dict[str, dataclasses.Field[Any]]:
    fields = sorted(dataclasses.fields(kind), key=lambda field: not field.metadata.get("main"))
    return {field.name: field for field in fields}


def _convert(field: dataclasses.Field[Any], hint: Any, value: object) -> Any:
    if field.default is None and value in (None, "auto"):
        return None
    if get_origin(hint) in (Union, UnionType):
        [hint, *_] = (member for member in get_args(hint) if member is not NoneType)
    if value == "":
        raise InputError(f"{field.name} has no value")
    if get_origin(hint) is tuple:
        parts = (
            value if isinstance(value, list | tuple) else re.split(r"[\s,]+", str(value).strip())
        )
        return tuple(_convert(field, get_args(hint)[0], part) for part in parts)
    if get_origin(hint) is Literal:
        if str(value).lower() not in get_args(hint):
            raise unknown(field.name, str(value), get_args(hint))
        return str(value).lower()
    if hint is Path:
        return Path(str(value)).expanduser()
    try:
        converted = (
            float(str(value)) if hint is float else msgspec.convert(value, hint, strict=False)
        )
    except ValueError:
        kinds = {int: "a whole number", float: "a number", bool: "true or false"}
        raise InputError(f"{field.name} must be {kinds.get(hint, hint)}, not {value!r}") from None
    low, high = field.metadata.get("low"), field.metadata.get("high")
    if hint is float and not math.isfinite(converted):
        raise InputError(f"{field.name} must be finite, not {value}")
    if low is not None and converted < low:
        raise InputError(f"{field.name} must be at least {low:,}, not {value}")
    if high is not None and converted > high:
        raise InputError(f"{field.name} must be at most {high:,}, not {value}")
    return converted
