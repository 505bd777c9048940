"""Short names for charts, and the footnote on the models' sizes."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from lmbench.render import printable
from lmbench.render.runs import heading
from lmbench.render.sizes import sizes_in_words
from lmbench.results import Summary

LONGEST = 48


def short_names(labels: Iterable[str]) -> dict[str, str]:
    """`hf:openai-community/gpt2` as `gpt2`, unless another model would have that name too."""
    shortened = {label: re.sub(r"^[\w-]+:[^,=]*/(?=[^/])", "", label) for label in labels}
    clipped = {label: _clipped(name) for label, name in shortened.items()}
    uses = Counter(clipped.values())
    return {label: printable(name if uses[name] == 1 else label) for label, name in clipped.items()}


def _clipped(name: str) -> str:
    """Without its middle, as names tend to differ at the ends."""
    half = LONGEST // 2
    return name if len(name) <= LONGEST else f"{name[:half]}…{name[-half:]}"


def chart_label(summary: Summary, names: Mapping[str, str]) -> str:
    """The short name, with any remark that tables add to the model's."""
    return names[summary.model] + heading(summary).removeprefix(summary.model)


def sizes_note(models: Mapping[str, Sequence[Summary]]) -> str:
    sizes = {name: sizes_in_words([each.size for each in runs]) for name, runs in models.items()}
    return " ".join(f"{name}: {words}." for name, words in sizes.items() if words)
