"""The labels by which a user's items are sliced."""

import unicodedata
from collections.abc import Iterable

from lmbench.errors import InputError
from lmbench.text.places import Place


def check_labels(name: str, labels: Iterable[tuple[str, Place]]) -> None:
    """Refuse labels that differ only in case or spacing. `name` says what they are labels of."""
    first_places: dict[str, Place] = {}
    for label, place in labels:
        first_places.setdefault(label, place)
    spellings: dict[str, str] = {}
    for label, place in first_places.items():
        plain = "".join(unicodedata.normalize("NFKC", label).casefold().split())
        earlier = spellings.setdefault(plain, label)
        if earlier != label:
            other = first_places[earlier]
            raise InputError(
                f"{place.file}:{place.line}: the {name} {label!r} differs only in case or spacing "
                f"from {earlier!r} at {other.file}:{other.line}; spell them alike for one slice, "
                "or rename one for two"
            )
