"""A hash of the code behind a run, so that `--resume` notices when it changes."""

import hashlib
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from uuid import uuid4

HARNESS = Path(__file__).parents[1]
LIBRARIES = frozenset({"site-packages", "dist-packages"})
# Imports, even those within functions, and modules named as in "package.module:Class".
_MENTION = re.compile(rb"""(?m)^[ \t]*(?:from +(\w+)|import +([\w., ]+))|["'](\w+)[\w.]*:\w+["']""")


@dataclass(frozen=True, eq=False)
class Sources:
    """A source is a file or a package's folder. Each is read only once."""

    _read: dict[Path, tuple[str, set[Path]]] = field(default_factory=dict)

    def hashes(self, roots: list[Path | None]) -> list[str]:
        """Of the harness, these sources and, in turn, the user's own modules that they import."""
        if None in roots:  # Code with no file may have changed in any way.
            return [uuid4().hex]
        found = dict[Path, str]()
        left = {HARNESS, *filter(None, roots)}
        while left:
            source = left.pop()
            if source not in self._read:
                self._read[source] = _examine(source)
            found[source], imported = self._read[source]
            left |= imported - found.keys()
        return sorted(found.values())


def _examine(source: Path) -> tuple[str, set[Path]]:
    files = sorted(source.rglob("*.py")) if source.is_dir() else [source]
    code = b"\n".join(map(Path.read_bytes, files))
    imported = set() if source == HARNESS else set(_own_modules(code))
    return hashlib.sha256(code).hexdigest(), imported


def _own_modules(code: bytes) -> Iterator[Path]:
    """Where the modules that this code names are, unless they are installed libraries."""
    for name in _mentioned(code) - sys.stdlib_module_names:
        module = sys.modules.get(name)
        spec = getattr(module, "__spec__", None) if module else find_spec(name)
        if spec is None:
            continue
        places = spec.submodule_search_locations or []
        if not places and spec.has_location:
            places = [spec.origin]
        yield from (place for place in map(Path, places) if LIBRARIES.isdisjoint(place.parts))


def _mentioned(code: bytes) -> set[str]:
    """The top-level names. `import a.b, c` mentions `a` and `c`."""
    mentions = [b"".join(groups).decode() for groups in _MENTION.findall(code)]
    return set(re.findall(r"(?:^|,) *(\w+)", ",".join(mentions)))
