"""`lmbench train`: train once, and keep the model."""

import gzip
from collections.abc import Iterable
from pathlib import Path

from lmbench.api import Description, NotApplicableError, Setting
from lmbench.building.builder import build, check_seed
from lmbench.building.corpus import Corpus, PathLike
from lmbench.building.naming import ModelLike, one_model
from lmbench.errors import InputError
from lmbench.files import check_writable, replacing
from lmbench.registry import Built, Model, Task, check_destination
from lmbench.runner.trials import Trial
from lmbench.text import Split, suffix

EXPORTS = (".arpa",)


def train(
    model: ModelLike,
    train: PathLike | None = None,
    *,
    out: PathLike,
    task: str | None = None,
    dev: PathLike | None = None,
    split: Split | None = None,
    encoding: str | None = None,
    unwrap: bool | None = None,
    seed: int = 0,
    device: str = "auto",
    overwrite: bool = False,
    plugins: Iterable[object] = (),
) -> Description:
    """Train on a text, or on the rows of a generated `task`, and write the model to `out`.

    `out` is a folder for `saved:`, or a file that ends in `.arpa` or `.arpa.gz`.
    """
    check_seed(seed)
    chosen, path = one_model(model, plugins), Path(out)
    _check(chosen, path, overwrite)
    if task is not None and train is not None:
        raise InputError("give --train or --task, not both")
    corpus = Corpus.read([chosen], train, dev, split, encoding, unwrap)
    episode = None
    if task is None:
        corpus.require(chosen, "saving")
    else:
        episode, *others = Trial.of(Task.resolve(chosen.registry, task), Setting(seed)).episodes
        if others or episode.train is None:
            raise InputError(f"{task} does not have one set of training rows")
    try:
        built = build(chosen, corpus, seed, device, episode)
    except NotApplicableError as lack:
        raise InputError(f"{chosen.label}: {lack}; train it with --task") from None
    if suffix(path) in EXPORTS:
        _export(built, path)
    else:
        check_destination(path, overwrite=overwrite)  # Training is long enough for files to appear.
        built.save(path, corpus.split)
    return built.description


def _check(model: Model, path: Path, overwrite: bool) -> None:
    if suffix(path) not in EXPORTS:
        if not model.implements("save"):
            raise InputError(f"{model.label} cannot be saved")
        check_destination(path, overwrite=overwrite)
    elif not model.implements("export"):
        raise InputError(
            f"{model.label} cannot be written as {suffix(path)}; name a folder instead"
        )
    elif path.exists() and not overwrite:
        raise InputError(f"{path}: it exists; give --overwrite to replace it")
    else:
        check_writable(path)


def _export(built: Built, path: Path) -> None:
    text = built.model.call("export", model=built.built, suffix=suffix(path))
    if text is None:
        raise InputError(f"{built.model.label} cannot be written as {suffix(path)}")
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with replacing(path) as draft, opener(draft, "wt", encoding="utf-8", newline="\n") as file:
        file.writelines(text)
