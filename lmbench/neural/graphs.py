"""Training on a GPU. Small models are bound by kernel launches, so steps replay as a graph."""

import random
import warnings
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from lmbench.neural.batches import Batch, Segments

WARM_UP = 3


class GraphedStep:
    """Every batch is padded to one shape and copied into one buffer, which the graph reads.

    A replay repeats the kernels and skips the Python around them. A module that waits for the
    GPU, or whose Python state changes from step to step, therefore keeps running eagerly.
    """

    def __init__(
        self, update: Callable[..., None], module: nn.Module, segments: Segments, rows: int
    ) -> None:
        self.update = update
        self.module = module
        self.device = next(module.parameters()).device
        self.shape = min(rows, len(segments)), int(segments.lengths.max())
        trained = np.add.reduceat(segments.labels >= 0, segments.starts, dtype=np.int64)
        most_labels = int(np.sort(trained)[-rows:].sum())
        height, width = self.shape
        sizes = [height * width, height, most_labels, most_labels]  # As the fields of `Batch`.
        self.host = np.zeros(sum(sizes), np.int64)
        self.host_parts = np.split(self.host, np.cumsum(sizes[:-1]))
        self.buffer = torch.as_tensor(self.host, device=self.device)
        self.rate = torch.zeros((), device=self.device)
        ids, *others = self.buffer.split(sizes)
        self.inputs: list[Tensor] = [ids.view(self.shape), *others, self.rate]
        self.graph: torch.cuda.CUDAGraph | None = None
        self.trials = 0
        self.repeatable = True

    def __call__(self, batch: Batch, rate: float) -> None:
        self._load(batch, rate)
        if self.graph is None and self.repeatable and self.trials == WARM_UP:
            self.graph = torch.cuda.CUDAGraph()
            # Torch's own capture stream stays on the first device that it was used with.
            with torch.cuda.graph(self.graph, stream=torch.cuda.Stream(self.device)):
                self.update(*self.inputs)
        if self.graph is not None:
            self.graph.replay()
        elif self.repeatable:
            self._trial()
        else:
            self.update(*self.inputs)

    def _load(self, batch: Batch, rate: float) -> None:
        rows, time = batch.ids.shape
        size = len(batch.labels)
        ids, sources, places, labels = self.host_parts
        self.host[:] = 0
        ids.reshape(self.shape)[:rows, :time] = batch.ids
        sources[:rows] = batch.sources
        places[:size] = np.ravel_multi_index(np.divmod(batch.places, time), self.shape)
        labels[size:] = -1
        labels[:size] = batch.labels
        self.buffer.copy_(torch.from_numpy(self.host), non_blocking=True)
        self.rate.fill_(rate)

    def _trial(self) -> None:
        """An eager step that shows whether a replay would do the same. The first may differ."""
        self.trials += 1
        before = self._python_state()
        mode = torch.cuda.get_sync_debug_mode()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            torch.cuda.set_sync_debug_mode("warn")
            try:
                self.update(*self.inputs)
            finally:
                torch.cuda.set_sync_debug_mode(mode)
        waits = any("called a synchronizing" in str(warning.message) for warning in caught)
        changes = before != self._python_state()
        self.repeatable = self.trials == 1 or not (waits or changes)

    def _python_state(self) -> object:
        values = [
            id(value) if isinstance(value, Tensor) else value
            for module in self.module.modules()
            for value in (*vars(module).values(), *module.buffers(recurse=False))
            if isinstance(value, int | float | Tensor)
        ]
        generators = random.getstate(), repr(np.random.get_state()), torch.get_rng_state().tolist()
        return values, generators
