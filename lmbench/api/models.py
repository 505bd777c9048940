"""How a plugin declares a model family."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from lmbench.api.rows import Budget, Rows
from lmbench.errors import InputError
from lmbench.text import Flags, Ragged, Split, Texts, spans

O = TypeVar("O")  # noqa: E741

DEV_SHARE, DEV_BLOCKS, MAX_DEV_WORDS = 0.05, 10, 50_000
ROUNDING = 1e-9
FEWEST_ROWS, FEWEST_WORDS = 5, 2000
"""Training text with less than both of these has none to spare."""


@dataclass(frozen=True)
class Properties:
    """What a model declares of itself. The harness and its checks rely on these, not on names."""

    normalised: bool = True
    """The probabilities of all next words sum to one."""
    causal: bool = True
    """Later words never change earlier scores."""
    window: int | None = None
    """It reads at most this many words before a target."""
    pretrained: bool = False
    """It comes trained, and takes every task zero-shot."""
    needs_text: bool = True
    """Unless pretrained, it cannot be built without training text."""
    stochastic: bool = False
    """Its training is random, so it runs with several seeds."""
    needs_source: bool = False
    """It is an encoder-decoder."""
    weights: str = ""
    """What identifies pretrained weights that no option names as a file, such as a commit."""
    split: Split | None = None
    """The split that made a pretrained model's words. It is the default, and another an error."""
    unsplittable: tuple[tuple[Split, str], ...] = ()
    """If `split` is unknown: each that cannot have made its words, with a reason to print."""
    memory: int | None = None
    """The bytes that a pretrained model takes once loaded, which limits the number of workers."""


@dataclass(frozen=True)
class Training:
    """All that `build` is given. Test items are never part of it."""

    train: Rows | None = None
    dev: Rows | None = None
    budget: Budget | None = None
    """Set by generated tasks. On real text, training stops by the development rows."""
    seed: int = 0
    device: str = "cpu"

    @property
    def rows(self) -> Rows:
        if self.train is None:
            raise InputError("this model needs training text; give --train FILE")
        return self.train

    def held_out(self) -> tuple[Rows, Rows]:
        """Rows to fit and rows to tune on: `dev`, or else a share of `train`.

        The share is taken in blocks, since neighbouring lines have more words in common than a
        test text has with them. A few long texts each give their tail, and text too short to spare
        anything serves as both.
        """
        rows = self.rows
        if self.dev is not None:
            return rows, self.dev
        size = len(rows)
        words = len(rows.texts.ids.values)
        share = min(DEV_SHARE, MAX_DEV_WORDS / max(words, 1))
        if size < FEWEST_ROWS:
            is_long_text = words >= FEWEST_WORDS and rows.sources is None and rows.labels is None
            return _without_tails(rows.texts, share) if is_long_text else (rows, rows)
        share = max(share, 1 / size)
        blocks = min(DEV_BLOCKS, max(int(share * size), 1))
        is_held = _ends_of_blocks(size, blocks, share)
        return rows.take(np.flatnonzero(~is_held)), rows.take(np.flatnonzero(is_held))


def _ends_of_blocks(size: int, blocks: int, share: float) -> Flags:
    """For each of `size` rows, whether it lies in the last `share` of its block."""
    blocks_passed = np.arange(size) * blocks / size
    way_through_block = blocks_passed % 1
    return way_through_block >= 1 - share - ROUNDING


def _without_tails(texts: Texts, share: float) -> tuple[Rows, Rows]:
    """The texts less this share of their last words, and those words. Both keep the end word."""
    ids = texts.ids
    ends = ids.starts + ids.lengths - 1
    spared = (share * ids.lengths).astype(np.int64)
    tails = ids.cut(ends - spared, spared + 1).take(np.flatnonzero(spared))
    heads = Ragged(np.delete(ids.values, spans(ends - spared, spared)), ids.lengths - spared)
    return Rows(Texts(texts.lexicon, heads)), Rows(Texts(texts.lexicon, tails))


@dataclass(frozen=True)
class ModelSpec(Generic[O]):
    """A model family, as `lmbench_models` offers it."""

    name: str
    summary: str
    options: type[O]
    """A dataclass. Its first field is the main option."""
    build: Callable[[O, Training], object]
    """Trains or loads. What it returns is passed to this plugin's hooks."""
    properties: Properties | Callable[[O], Properties] = Properties()
    devices: tuple[str, ...] = ("cpu",)
    """Kinds of device, best first: `--device auto` takes the first that is present."""
    exports: tuple[str, ...] | None = None
    """The suffixes that `lmbench_export` writes, so that others can be refused before training."""


@dataclass(frozen=True)
class Description:
    """What the result file records of a built model."""

    parameters: int | None = None
    steps: int | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    """The values that automatic options took."""
    convention: Mapping[str, Any] = field(default_factory=dict)
    """Choices that change what a score means. Runs that differ in them are not compared."""
    curve: tuple[tuple[int, float], ...] = ()
    """Steps, each with the development loss in nats a word."""
    details: Mapping[str, Any] = field(default_factory=dict)
    layers: int | None = None
    learning_rate: float | None = None
    state: int | None = None
    """How many numbers it carries from one word to the next, if that is fixed."""
    step: int | None = None
    """For a checkpoint, the step of its training."""
    notes: tuple[str, ...] = ()
    """What a reader of its scores must know, such as a reduced precision. Tables show these."""


@dataclass(frozen=True)
class State:
    """A trained model as arrays and JSON values."""

    arrays: Mapping[str, NDArray[Any]]
    values: Mapping[str, Any]
