"""What a reader must know so as not to draw a wrong conclusion from a table."""

from collections.abc import Iterator, Sequence

from lmbench.results import Run, Summary, candidates

UNEQUAL = 1.5
"""The ratio of sizes from which a table says that they differ."""
_COUNTS = {"ties": "ties:", "windowed": "texts longer than its context:"}


def notes(models: Sequence[Summary]) -> Iterator[str]:
    done = [model for model in models if model.done]
    if any(part.intervals for model in done for part in model.done[0].parts.values()):
        yield f"[95% intervals] cover {'; '.join(_coverage(done))}."
    if any(part.blind for model in done for part in model.done[0].slices):
        yield "blind: the cue lies outside the model's window, so it can only score chance."
    yield from warnings(models, with_sweeps=True)


def warnings(models: Sequence[Summary], *, with_sweeps: bool = False) -> Iterator[str]:
    """The notes that hold for a summary too."""
    for model in models:
        yield from (f"{model.model}: {note}." for note in _of_model(model, with_sweeps))
    firsts = [model.done[0] for model in models if model.done]
    yield from _unequal_sizes(firsts)
    of_logprobs = [run for run in firsts if run.metric(run.main or "").of_logprobs]
    if len({run.provenance.vocabulary_hash for run in of_logprobs}) > 1:
        yield "The vocabularies differ, so these metrics do not rank the models."


def _unequal_sizes(runs: Sequence[Run]) -> Iterator[str]:
    """Of networks that were trained here, and whose size is no axis of the results."""
    trained = [run for run in runs if run.layers and not run.provenance.zero_shot and not run.vary]
    sizes = [run.parameters for run in trained if run.parameters]
    if sizes and max(sizes) > UNEQUAL * min(sizes):
        yield (
            f"The networks have from {min(sizes):,} to {max(sizes):,} parameters. "
            "To compare architectures, give each the same parameters=N."
        )


def _coverage(models: Sequence[Summary]) -> Iterator[str]:
    for size in dict.fromkeys(len(model.done) for model in models):
        names = ", ".join(model.model for model in models if len(model.done) == size)
        covered = "items only, with one seed" if size == 1 else f"items and {size} seeds"
        yield covered if all(len(m.done) == size for m in models) else f"{covered} ({names})"


def _of_model(model: Summary, with_sweeps: bool) -> Iterator[str]:
    undone = [run for run in model.runs if run.status != "ok"]
    for status, reason in dict.fromkeys((run.status, run.reason) for run in undone):
        seeds = _seeds([run for run in undone if run.reason == reason], model)
        yield f"{status}{seeds}: {reason}".removesuffix(": ")
    if model.done and model.done[0].reason:
        yield f"partly n/a: {model.done[0].reason}"
    yield from dict.fromkeys(note for run in model.done for note in run.notes)
    if model.runs[0].sweep and with_sweeps:
        yield from _sweep(model)
    if runs := model.unlearned:
        yield f"not learned in {runs[0].steps:,} steps{_seeds(runs, model)}"
    counts = model.done[0].counts if model.done else {}
    found = [f"{what} {counts[key]:,}" for key, what in _COUNTS.items() if counts.get(key)]
    found += [
        f"{key}: {count:,}" for key, count in counts.items() if count and key.startswith("left out")
    ]
    if unknown := counts.get("unknown_words"):
        found.append(f"{unknown / counts['scored_words']:.1%} of scored words unknown")
    if model.done and (apart := model.done[0].too_long):
        found.append(f"{apart:,} items set apart as too long")
    if found:
        yield "; ".join(found) + _seeds(model.done[:1], model)


def _sweep(model: Summary) -> Iterator[str]:
    def spelt(run: Run) -> str:
        return ",".join(f"{key}={value}" for key, value in run.sweep.items())

    losses = "; ".join(f"{spelt(runs[0])} {loss:.4f}" for loss, runs in candidates(model.tried))
    yield f"chose {spelt(model.runs[0])} by development loss in nats ({losses})"
    for key, value in model.runs[0].sweep.items():
        grid = {run.sweep[key] for run in model.tried}
        is_ordered = len(grid) > 1 and type(value) in (int, float) and None not in grid
        if is_ordered and value in (min(grid), max(grid)):
            yield f"the best {key} is at the edge of its grid"


def _seeds(runs: Sequence[Run], model: Summary) -> str:
    numbers = ", ".join(str(run.seed) for run in runs)
    return "" if len(runs) == len(model.runs) else f" (seed {numbers})"
