"""What `lmbench score` prints."""

import math
from collections.abc import Sequence

from lmbench.commands.score import ScoredText
from lmbench.files import to_json
from lmbench.render.formats import Cell, Table, render
from lmbench.settings import Format, Unit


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
