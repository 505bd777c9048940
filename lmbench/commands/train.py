"""`lmbench train`: train once, and keep the model."""

from collections.abc import Iterable
from pathlib import Path

from lmbench.api import Description, NotApplicableError, Setting
from lmbench.api.options import option_values
from lmbench.building.builder import build, check_seed
from lmbench.building.corpus import Corpus, PathLike
from lmbench.building.naming import ModelLike, one_model
from lmbench.errors import InputError
from lmbench.files import check_writable, replacing
from lmbench.registry import Model, Task, check_destination
from lmbench.registry.saved import TrainedOn
from lmbench.runner.seeded import SeededTask
from lmbench.text import Split, open_bytes, suffix, uncompressed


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

    `out` is a folder for `saved:`, or a file that the plugin exports, such as `model.arpa.gz`.
    """
    check_seed(seed)
    chosen = one_model(model, plugins)
    path = Path(out)
    if _may_export(chosen, path):
        _check_file(path, overwrite)
    else:
        _check_folder(chosen, path, overwrite)
    if task is not None and train is not None:
        raise InputError("give --train or --task, not both")
    corpus = Corpus.read([chosen], train, dev, split, encoding, unwrap)
    episode = None
    trained_on = None
    if task is None:
        corpus.require(chosen, "saving")
    else:
        source = Task.resolve(chosen.registry, task)
        trained_on = TrainedOn(source.spec.name, option_values(source.options), seed)
        episode, *others = SeededTask.of(source, Setting(seed)).episodes
        if others or episode.train is None:
            raise InputError(f"{task} does not have one set of training rows")
    try:
        built = build(chosen, corpus, seed, device, episode)
    except NotApplicableError as lack:
        raise InputError(f"{chosen.label}: {lack}; train it with --task") from None
    pieces = None
    if _may_export(chosen, path):
        pieces = chosen.call(
            "export", model=built.instance, suffix=suffix(path), split=corpus.split
        )
    if pieces is None:
        _check_folder(chosen, path, overwrite)  # Training is long enough for files to appear.
        built.save(path, corpus.split, trained_on)
    else:
        _check_file(path, overwrite)
        with replacing(path) as draft, open_bytes(draft, "wb") as file:
            for piece in pieces:
                file.write(piece.encode() if isinstance(piece, str) else piece)
    return built.description


def _may_export(model: Model, path: Path) -> bool:
    """Whether the plugin is to be offered the suffix. If it declines, the path names a folder."""
    if not model.implements("export") or path.is_dir():
        return False
    if model.spec.exports is not None:
        return suffix(path) in model.spec.exports
    return _has_suffix(path)


def _has_suffix(path: Path) -> bool:
    """The `.5` of `lstm-0.5` is none."""
    return suffix(path)[1:2].isalpha()


def _check_file(path: Path, overwrite: bool) -> None:
    if path.exists() and not overwrite:
        raise InputError(f"{path}: it exists; give --overwrite to replace it")
    check_writable(path)


def _check_folder(model: Model, path: Path, overwrite: bool) -> None:
    can_save = model.implements("save")
    names_a_file = path.is_file() or suffix(path) == ".arpa" or uncompressed(path) != path
    if _has_suffix(path) and (names_a_file or not can_save):
        advice = "; name a folder instead" if can_save else ""
        raise InputError(f"{model.label} cannot be written as {suffix(path)}{advice}")
    if not can_save:
        raise InputError(f"{model.label} cannot be saved")
    check_destination(path, overwrite=overwrite)
