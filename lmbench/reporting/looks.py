"""How each model is drawn: a colour for its family, and a marker and dashes of its own."""

import zlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from matplotlib.colors import to_hex, to_rgb

COLOURS = (
    *("#882255", "#e69f00", "#999933", "#0072b2", "#d55e00"),
    *("#332288", "#009e73", "#cc79a7", "#56b4e9", "#555555"),
)
"""From Okabe and Ito's palette and Paul Tol's, which colour-blind readers can tell apart."""
MARKERS = "osD^vPX<>*p"
DASHES = ("-", "-.", ":")
TINTS = (0, -0.5, 0.35)
"""For further models of a family: this share of the way to white or, if negative, to black."""


@dataclass(frozen=True)
class Look:
    colour: str
    marker: str
    dashes: str

    @property
    def style(self) -> dict[str, Any]:
        return {"color": self.colour, "marker": self.marker, "linestyle": self.dashes}


def looks_of(families: Mapping[str, str]) -> dict[str, Look]:
    """From each model's family. A family's name gives its colour, unless another took that."""
    colours: dict[str, str] = {}
    for family in sorted(set(families.values())):
        first = zlib.crc32(family.encode()) % len(COLOURS)
        preferred = COLOURS[first:] + COLOURS[:first]
        colours[family] = next((c for c in preferred if c not in colours.values()), preferred[0])
    looks = {}
    earlier = Counter[str]()
    for number, (model, family) in enumerate(families.items()):
        variant = earlier[family] % len(TINTS)
        earlier[family] += 1
        colour = _tinted(colours[family], TINTS[variant])
        looks[model] = Look(colour, MARKERS[number % len(MARKERS)], DASHES[variant])
    return looks


def _tinted(colour: str, tint: float) -> str:
    target = 1 if tint > 0 else 0
    red, green, blue = (part + abs(tint) * (target - part) for part in to_rgb(colour))
    return to_hex((red, green, blue))
