"""What `lmbench score` prints."""

import io
from collections.abc import Sequence

from lmbench.commands.scored import ScoredText, ScoredTexts, table_of
from lmbench.escaping import inert_frame
from lmbench.files import to_json
from lmbench.render.formats import Table, render
from lmbench.settings import Format, Unit


def format_scores(texts: Sequence[ScoredText], style: Format = "table", unit: Unit = "nats") -> str:
    """One row a word, with its surprisal. JSON holds log-probabilities, always in nats."""
    if style == "json":
        return to_json(list(texts))
    frame = texts.table(unit) if isinstance(texts, ScoredTexts) else table_of(texts, unit)
    if style == "csv":
        text = io.BytesIO()  # Polars is three times as slow in making a string.
        inert_frame(frame).write_csv(text)
        return text.getvalue().decode()
    return render([Table("", frame.columns, frame.rows())], style)
