"""The one way to build a model, for `run`, `score` and `train`."""

from lmbench.api import Episode, Training
from lmbench.building.corpus import Corpus
from lmbench.building.devices import choose_device
from lmbench.errors import InputError, NotApplicableError
from lmbench.registry import NEEDS_SOURCE, LoadedModel, Model

LARGEST_KEPT_BLOCK = 31 * 2**20
"""Bytes. glibc raises its threshold no further than 32 MB."""


def check_seed(seed: int) -> None:
    if not 0 <= seed < 2**32:
        raise InputError(f"--seed must be from 0 to {2**32 - 1}, not {seed}")


def build(
    model: Model, corpus: Corpus, seed: int, device: str, episode: Episode | None = None
) -> LoadedModel:
    """Load a pretrained model. Train any other on the episode's rows, or else on the corpus."""
    _keep_freed_memory()
    device = choose_device(device, model)
    if model.properties.pretrained:
        return LoadedModel.of(model, Training(device=device))
    if episode is not None and episode.train is not None:
        training = Training(episode.train, episode.dev, episode.budget, seed, device)
    else:
        training = Training(corpus.train, corpus.dev, None, seed, device)
    if model.properties.needs_source and training.rows.first_block.sources is None:
        raise NotApplicableError(NEEDS_SOURCE)
    return LoadedModel.of(model, training)


def _keep_freed_memory() -> None:
    """glibc hands freed blocks back to the system, unless it has seen a larger one freed.

    Each batch would then fault its pages in again, which takes up to a quarter of its time.
    """
    bytes(LARGEST_KEPT_BLOCK)
