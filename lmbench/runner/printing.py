"""What `score` and `list` print."""

import math
from collections.abc import Sequence
from typing import Literal

from lmbench.render import Cell, Format, Table, render
from lmbench.results import to_json
from lmbench.runner.listing import Listing
from lmbench.runner.scoring import ScoredText

Unit = Literal["nats", "bits"]


def format_scores(texts: Sequence[ScoredText], style: Format = "table", unit: Unit = "nats") -> str:
    """One row a word, with its surprisal. JSON holds log-probabilities, always in nats."""
    if style == "json":
        return to_json(texts)
    size = math.log(2) if unit == "bits" else 1.0
    theirs = list(dict.fromkeys(name for text in texts for name in text.columns))
    ours = ["text_id", "position", "word", f"surprisal_{unit}", "unknown"]
    for number, name in enumerate(ours):
        while name in theirs:
            name = ours[number] = f"lmbench_{name}"
    rows: list[list[Cell]] = [
        [
            *(text.columns.get(name, "") for name in theirs),
            *(number, position, word.word.strip() or word.word),
            *(0.0 - word.logprob / size, int(word.unknown)),
        ]
        for number, text in enumerate(texts, 1)
        for position, word in enumerate(text.words, 1)
    ]
    return render([Table("", [*theirs, *ours], rows)], style)


def format_listing(listing: Listing, style: Format = "table", *, options: bool = False) -> str:
    if style == "json":
        return to_json(listing)
    if options:
        tables = [
            Table(
                f"{entry.kind} {entry.name}: {entry.summary}",
                ["option", "default", ""],
                [[option.name, option.default, option.about] for option in entry.options],
            )
            for entry in listing.entries
        ]
        return render(tables, style)
    rows = [[entry.kind, entry.name, entry.summary] for entry in listing.entries]
    notes = [*listing.problems, "`lmbench list NAME` shows the options of one."]
    return render([Table("", ["kind", "name", "summary"], rows, notes)], style)
