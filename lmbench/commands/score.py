"""`lmbench score`: the probability of each word of some texts."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

from lmbench.api import Requests
from lmbench.building.builder import build, check_seed
from lmbench.building.corpus import Corpus, PathLike
from lmbench.building.naming import ModelLike, Several, name_all
from lmbench.commands.scored import ModelScores, ScoredTexts
from lmbench.commands.stimuli import Stimuli, TableLayout, read_stimuli
from lmbench.commands.tablefiles import TableFile
from lmbench.commands.units import JoinedRows
from lmbench.errors import InputError, NotApplicableError, log, unknown
from lmbench.registry import LoadedModel, Model, Registry
from lmbench.settings import Measure, Unit
from lmbench.text import Split


def score(
    model: Several[ModelLike],
    texts: str | Iterable[str] | Path | Any,
    *,
    column: str | None = None,
    group: str | Sequence[str] = (),
    order: str | None = None,
    join: str | None = None,
    alone: bool = False,
    also: str | Sequence[str] = (),
    sheet: str | None = None,
    train: PathLike | None = None,
    dev: PathLike | None = None,
    split: Split | None = None,
    encoding: str | None = None,
    unwrap: bool | None = None,
    seed: int = 0,
    device: str = "auto",
    plugins: Iterable[object] = (),
    out: PathLike | None = None,
    unit: Unit = "nats",
) -> ScoredTexts:
    """Score a text, several, a data frame, or a `Path`: a file with one text a line, or a table.

    With `group`, the rows that share those columns are joined into one text. `out` takes the
    table, with its surprisals in `unit`.
    """
    check_seed(seed)
    measures = list(dict.fromkeys(_listed(also)))
    for measure in measures:
        if measure not in get_args(Measure):
            raise unknown("measure", measure, get_args(Measure))
    file = None if out is None else TableFile(Path(out), ("surprisal_plain_", "shares_token"))
    if file and isinstance(texts, Path) and file.path.resolve() == texts.resolve():
        raise InputError(f"{out}: it is the input; name another --out")
    extra = list(plugins)
    names = name_all(model, extra)
    if not names:
        raise InputError("no model was given; name one with --model (see `lmbench list`)")
    registry = Registry(extra)
    models = [Model.resolve(registry, text, label) for label, text in names.items()]
    corpus = Corpus.read(models, train, dev, split, encoding, unwrap)
    layout = TableLayout(column, _listed(group), order, join, alone, sheet)
    stimuli = read_stimuli(texts, layout, corpus.split, encoding)
    for each in models:
        corpus.require(each, "scoring")
    scored = []
    for each in models:
        try:
            scored.append(_score(build(each, corpus, seed, device), stimuli, measures))
        except NotApplicableError as lack:
            raise InputError(f"{each.label}: {lack}") from None
    result = ScoredTexts(stimuli, scored, measures)
    if file:
        file.write(result.table(unit))
    return result


def _listed(names: str | Sequence[str]) -> list[str]:
    """Names come as a list, or with commas between them."""
    parts = [names] if isinstance(names, str) else names
    return [name.strip() for part in parts for name in part.split(",") if name.strip()]


def _score(built: LoadedModel, stimuli: Stimuli, measures: Sequence[str]) -> ModelScores:
    label = built.model.label
    units = stimuli.units
    joined = units.joined.continues if isinstance(units, JoinedRows) else None
    plain_requests = replace(Requests.whole(stimuli.texts), joined=joined)
    requests = replace(plain_requests, whole_words=True, distribution=bool(measures))
    scores = built.score(requests)
    if measures and scores.distribution is None:
        raise NotApplicableError(f"it cannot give {' or '.join(measures)}")
    plain = built.score(plain_requests).logprobs if scores.plain is None else scores.plain
    if scores.windowed is not None and (slid := scores.windowed.sum()):
        log.warning("%d texts are longer than the context of %s, so a window slid", slid, label)
    if share := scores.unknown_flags.mean():
        log.warning("%.1f%% of the words are unknown to %s", 100 * share, label)
    for note in built.description.notes:
        log.warning("%s: %s", label, note)
    return ModelScores(label, requests, scores, plain)
