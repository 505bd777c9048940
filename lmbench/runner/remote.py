"""A pretrained model that each of several workers loads once, and is then asked there."""

import pickle
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from lmbench.api import Requests, Scores, Training
from lmbench.building.devices import choose_device, limited_to
from lmbench.registry import LoadedModel, Model
from lmbench.runner import workers

QUEUED_A_WORKER = 2


@dataclass(frozen=True, eq=False)
class InWorkers:
    model: Model
    asked_device: str
    threads: int
    executor: Executor
    workers: int

    @cached_property
    def device(self) -> str:
        """The one that a worker chose. Asking for it loads the model there."""
        [(_, device)] = self._finished({self._submit("device"): 0})
        return str(device)

    def call(self, hook: str, **arguments: object) -> Any:
        [(_, answer)] = self._finished({self._submit(hook, **arguments): 0})
        return answer

    def score_each(self, shards: Sequence[Requests]) -> Iterator[tuple[int, Scores]]:
        running: dict[Future[Any], int] = {}
        for number, shard in enumerate(shards):
            running[self._submit("score", requests=shard)] = number
            if len(running) >= QUEUED_A_WORKER * self.workers:
                yield from self._finished(running)
        while running:
            yield from self._finished(running)

    @cached_property
    def _packed(self) -> bytes:
        import cloudpickle

        return bytes(cloudpickle.dumps(self.model))

    def _submit(self, hook: str, **arguments: object) -> Future[Any]:
        place = self._packed, self.asked_device, self.threads
        return self.executor.submit(answer, place, hook, arguments)

    def _finished(self, running: dict[Future[Any], int]) -> list[tuple[int, Any]]:
        """Wait for at least one, and take those that are done out of `running`."""
        while not (done := workers.wait_for(running, self.executor)):
            pass
        return [(running.pop(future), future.result()) for future in done]


def answer(
    place: tuple[bytes, str, int], hook: str, arguments: dict[str, Any], gpu: int | None = None
) -> Any:
    """What a worker does. `device` is no hook, but asks where the model is."""
    packed, device, threads = place
    with workers.ONE_AT_A_TIME, limited_to(threads):
        built = _loaded(packed, workers.on_gpu(device, gpu))
        if hook == "device":
            return built.training.device
        if hook == "score":
            return built.checked_scores(**arguments)
        return built.call(hook, **arguments)


_LOADED: dict[tuple[bytes, str], LoadedModel] = {}
"""A worker's last model. It is let go before the next is loaded, so that one need fit at a time."""


def _loaded(packed: bytes, device: str) -> LoadedModel:
    if (packed, device) not in _LOADED:
        _LOADED.clear()
        model = pickle.loads(packed)
        _LOADED[packed, device] = LoadedModel.of(
            model, Training(device=choose_device(device, model))
        )
    return _LOADED[packed, device]
