"""Scoring a pretrained model's requests in shards, which can be kept on disk and shared out."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from lmbench.api import Requests, Scores, TokenScores, Training
from lmbench.errors import InputError, log
from lmbench.files import replacing
from lmbench.progress import track
from lmbench.registry import LoadedModel, Model
from lmbench.text import Ints, spans

WORK_A_SHARD = 2 * 10**12
"""Parameters times words. One core does this in about a quarter of a minute."""
GPU_SPEED = 30
MOST_WORDS, WORDS_OF_UNKNOWN_COST = 500_000, 4000

Arrays = dict[str, NDArray[Any]]


class Host(Protocol):
    """Where the loaded model is: in this process, or in each of some workers."""

    @property
    def workers(self) -> int: ...

    @property
    def device(self) -> str: ...

    def call(self, hook: str, **arguments: object) -> Any: ...

    def score_each(self, shards: Sequence[Requests]) -> Iterator[tuple[int, Scores]]:
        """Each shard's number and scores, as it finishes."""


@dataclass(frozen=True, eq=False)
class Here:
    built: LoadedModel
    workers: int = 1

    @property
    def device(self) -> str:
        return self.built.training.device

    def call(self, hook: str, **arguments: object) -> Any:
        return self.built.call(hook, **arguments)

    def score_each(self, shards: Sequence[Requests]) -> Iterator[tuple[int, Scores]]:
        return enumerate(map(self.built.checked_scores, shards))


@dataclass(frozen=True)
class ShardStore:
    """The scores of finished shards, in a folder beside the result file. They hold no text."""

    folder: Path

    def load(self, name: str) -> Arrays | None:
        import safetensors.numpy

        with suppress(OSError, safetensors.SafetensorError):
            return safetensors.numpy.load(self._path(name).read_bytes())
        return None

    def save(self, name: str, arrays: Arrays) -> None:
        import safetensors.numpy

        try:
            self.folder.mkdir(exist_ok=True)
            with replacing(self._path(name)) as draft:
                draft.write_bytes(safetensors.numpy.save(arrays))
        except (OSError, InputError) as error:
            log.warning("%s; going on", error)

    def clear(self) -> None:
        with suppress(OSError):
            for path in self.folder.glob("*.safetensors"):
                path.unlink()
            self.folder.rmdir()

    def _path(self, name: str) -> Path:
        return self.folder / f"{name}.safetensors"


class Sharded(LoadedModel):
    """`key` stands for all that the scores depend on, besides the requests."""

    def __init__(self, model: Model, host: Host, store: ShardStore | None, key: str) -> None:
        super().__init__(model, None, Training(device=host.device))
        self.host = host
        self.store = store
        self.key = key

    def call(self, hook: str, **arguments: object) -> Any:
        return self.host.call(hook, **arguments)

    def checked_scores(self, requests: Requests) -> Scores:
        shards = self._divide(requests)
        names = [self._name(requests, rows) for rows in shards]
        done = [self.store.load(name) if self.store else None for name in names]
        left = [number for number, arrays in enumerate(done) if arrays is None]
        finished = self.host.score_each([requests.take(shards[number]) for number in left])
        for position, scores in track(finished, "shards", len(left)):
            number = left[position]
            arrays = _to_arrays(scores)
            done[number] = arrays
            if self.store:
                self.store.save(names[number], arrays)
        return _merged(requests, np.concatenate(shards), [arrays or {} for arrays in done])

    def _divide(self, requests: Requests) -> list[Ints]:
        """The numbers of each shard's requests. Texts that begin alike stay together."""
        lengths = requests.texts.ids.lengths.astype(np.int64)
        costs = lengths if self.properties.causal else lengths * requests.lengths
        parameters = self.description.parameters
        budget = WORDS_OF_UNKNOWN_COST
        if parameters:
            budget = min(WORK_A_SHARD // parameters, MOST_WORDS)
        if self.host.device.startswith("cuda"):
            budget *= GPU_SPEED
        count = max(math.ceil(costs.sum() / max(budget, 1)), self.host.workers)
        if count == 1:
            return [np.arange(len(requests))]
        order = requests.texts.ids.sort_order()
        cost_before = np.cumsum(costs[order]) - costs[order]
        shard_of = cost_before * count // costs.sum()
        return np.split(order, np.flatnonzero(np.diff(shard_of)) + 1)

    def _name(self, requests: Requests, rows: Ints) -> str:
        asked = self.key, requests.texts.fingerprint, requests.whole_words, requests.top
        digest = hashlib.sha256(repr(asked).encode())
        digest.update(np.stack([rows, requests.context[rows]]).tobytes())
        return digest.hexdigest()[:32]


def _to_arrays(scores: Scores) -> Arrays:
    names = "logprobs", "top", "windowed", "plain", "unknown", "tokens"
    values = {name: getattr(scores, name) for name in names}
    if scores.by_token is not None:
        values |= {f"token_{name}": value for name, value in vars(scores.by_token).items()}
    return {
        name: np.ascontiguousarray(value) for name, value in values.items() if value is not None
    }


def _merged(requests: Requests, order: Ints, shards: Sequence[Arrays]) -> Scores:
    """The scores of all shards, whose requests stand in `order`, in the requests' own order."""
    if any("unknown" in shard for shard in shards):
        for shard in shards:
            shard.setdefault("unknown", np.zeros(len(shard["logprobs"]), bool))
    names = [name for name in shards[0] if all(name in shard for shard in shards)]
    arrays = {name: np.concatenate([shard[name] for shard in shards]) for name in names}
    by_request = np.argsort(order)
    by_target = _restoring(requests.lengths[order], by_request)

    def restored(name: str, places: Ints) -> Any:
        return arrays[name][places] if name in arrays else None

    tokens = None
    if "token_counts" in arrays:
        by_token = _restoring(arrays["token_counts"], by_target)
        counts = restored("token_counts", by_target)
        spanned = restored("token_spanned", by_target)
        tokens = TokenScores(counts, restored("token_logprobs", by_token), spanned)
    return Scores(
        restored("logprobs", by_target),
        top=restored("top", by_target),
        windowed=restored("windowed", by_request),
        plain=restored("plain", by_target),
        tokens=int(arrays["tokens"].sum()) if "tokens" in arrays else None,
        unknown=restored("unknown", by_target),
        by_token=tokens,
    )


def _restoring(lengths: Ints, order: Ints) -> Ints:
    """The indices that put stretches into `order`. Lengths [2, 1] in order [1, 0] give 2 0 1."""
    starts = np.cumsum(lengths) - lengths
    return spans(starts[order], lengths[order])
