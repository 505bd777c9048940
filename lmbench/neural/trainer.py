"""The one trainer. It keeps the weights that did best on the development rows."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import islice

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from lmbench.api import Rows, Training, track
from lmbench.errors import PluginError
from lmbench.neural.batches import Batch, Segments
from lmbench.neural.fast import fast_layers
from lmbench.neural.graphs import GraphedStep
from lmbench.neural.kernels import fast_linear, suits_onednn
from lmbench.neural.losses import SAMPLE, SampledSoftmax, batch_loss, full_loss
from lmbench.neural.model import NeuralModel
from lmbench.neural.network import Network
from lmbench.neural.optimiser import Optimiser
from lmbench.neural.schedules import schedule_for
from lmbench.neural.scorer import BATCH_LOGITS, BATCH_WORDS
from lmbench.text import Floats, Ints, Vocabulary, batches_by_length

Step = Callable[[Batch, float], None]
"""One update, from a batch and a learning rate."""


@contextmanager
def seeded(seed: int, device: str) -> Iterator[None]:
    """Torch's generators start from `seed`, and are put back afterwards."""
    gpus = [torch.device(device)] if device.startswith("cuda") else []
    current = torch.cuda.device(gpus[0]) if gpus else nullcontext()
    with current, torch.random.fork_rng(gpus), torch.enable_grad():
        torch.manual_seed(seed)
        torch.set_flush_denormal(True)  # Vanishing gradients would otherwise slow a CPU manyfold.
        try:
            yield
        finally:
            torch.set_flush_denormal(False)


def train(model: NeuralModel, training: Training) -> NeuralModel:
    network = model.network.to(training.device)
    options = model.options
    first_block = training.rows.first_block
    sources = first_block.sources if network.needs_source else None
    model.longest = first_block.longest if sources is None else int(sources.max())
    if options.steps == 0:
        return model

    fit_rows, dev_rows = training.held_out()
    updates = _Updates(model, fit_rows, training)
    dev = model.segments(dev_rows)
    schedule = schedule_for(options.steps, updates.steps_a_pass, real_text=training.budget is None)
    best_loss = math.inf
    best_weights = {}
    with fast_layers(network.train()):
        for step, update in enumerate(track(updates, "training", schedule.total), 1):
            update(options.lr * schedule.factor(step))
            if not schedule.checks_at(step):
                continue
            loss = _development_loss(network, dev)
            if not math.isfinite(loss):
                raise PluginError(
                    f"training diverged: the loss is {loss} at step {step}; try a lower lr"
                )
            model.curve.append((step, loss))
            gain = best_loss - loss
            if gain > 0:
                best_loss = loss
                best_weights = _copy_of_weights(network)
            if not schedule.goes_on(step, gain):
                break
    network.load_state_dict(best_weights)
    model.steps = step
    model.details |= updates.details
    return model


def _copy_of_weights(network: Network) -> dict[str, Tensor]:
    return {name: value.clone() for name, value in network.state_dict().items()}


class _Updates:
    """An endless series of updates, each of which is called with its learning rate."""

    def __init__(self, model: NeuralModel, rows: Rows, training: Training) -> None:
        self.model = model
        self.rows = rows
        self.rng = np.random.default_rng(training.seed)
        self.optimiser = Optimiser(model.network, model.options.decay)
        self.first_block = model.segments(rows.first_block)
        self.steps_a_pass = math.ceil(len(self.first_block) / model.options.batch)

        labels = self.first_block.labels
        counts = np.bincount(labels[labels >= 0], minlength=len(model.vocabulary))
        # Losses are divided by this, so that words count alike in every batch.
        self.usual_labels = counts.sum() / self.steps_a_pass
        self.unknown_rates = np.zeros(len(counts)) if training.budget else unknown_rates(counts)
        expected = counts * (1 - self.unknown_rates)
        expected[Vocabulary.UNKNOWN_ID] += counts @ self.unknown_rates
        _start_as_unigram(model.network, expected)

        self.is_sampled = model.network.bias.is_cpu and len(counts) > 4 * SAMPLE
        self.loss = SampledSoftmax(expected, self.rng).loss if self.is_sampled else batch_loss
        self.first_step = self._step_for(self.first_block)

    def __iter__(self) -> Iterator[Callable[[float], None]]:
        while True:
            yield from self._one_pass(self.first_block, self.first_step)
            for rows in islice(self.rows.blocks(), 1, None):
                block = self.model.segments(rows)
                yield from self._one_pass(block, self._step_for(block))

    @property
    def details(self) -> dict[str, object]:
        is_graphed = isinstance(self.first_step, GraphedStep) and self.first_step.graph is not None
        return {
            "softmax": "sampled" if self.is_sampled else "full",
            "kernels": "onednn" if suits_onednn(self.model.network.bias) else "torch",
            "cuda_graph": is_graphed,
        }

    def _one_pass(self, block: Segments, step: Step) -> Iterator[Callable[[float], None]]:
        block = block.with_unknowns(self.unknown_rates, self.rng)
        for batch in block.shuffled(self.model.options.batch, self.rng):
            yield partial(step, batch)

    def _step_for(self, block: Segments) -> Step:
        """A CUDA graph has fixed shapes, so on a GPU each block needs its own."""
        if not self.model.network.bias.is_cuda:
            return self._eager_step
        return GraphedStep(self._graphed_step, self.model.network, block, self.model.options.batch)

    def _eager_step(self, batch: Batch, rate: float) -> None:
        self.optimiser.step(self.loss(self.model.network, batch) / self.usual_labels, rate)

    def _graphed_step(
        self, ids: Tensor, sources: Tensor, places: Tensor, labels: Tensor, rate: Tensor
    ) -> None:
        loss = full_loss(self.model.network, ids, sources, places, labels)
        self.optimiser.step(loss / self.usual_labels, rate)


@torch.no_grad()
def _start_as_unigram(network: Network, counts: Floats) -> None:
    smoothed = counts + 1
    network.bias.copy_(torch.as_tensor(np.log(smoothed / smoothed.mean())))


def unknown_rates(counts: Ints) -> Floats:
    """How often each word stands in for the unknown word.

    This is absolute discounting: every word gives up the same part of one occurrence, so the
    unknown word gets the probability that new words have, and no word leaves the vocabulary.
    """
    once = (counts == 1).sum()
    twice = (counts == 2).sum()
    discount = min(once / (once + 2 * twice + 1), 0.75)
    rates: Floats = discount / np.maximum(counts, 1)
    rates[Vocabulary.END_ID] = 0
    return rates


@torch.no_grad()
def _development_loss(network: Network, dev: Segments) -> float:
    device = network.bias.device
    rows_at_once = max(2 * BATCH_LOGITS[device.type] // len(network.bias), 1)
    logits_of = fast_linear(network.output, network.bias)
    total = torch.zeros((), device=device)
    network.eval()
    for batch in dev.batches(batches_by_length(dev.lengths, BATCH_WORDS[device.type])):
        ids, sources, places, labels = (torch.as_tensor(array, device=device) for array in batch)
        states = network(ids, sources, places)
        for first in range(0, len(labels), rows_at_once):
            part = slice(first, first + rows_at_once)
            total += functional.cross_entropy(
                logits_of(states[part]), labels[part], reduction="sum"
            )
    network.train()
    return float(total) / int((dev.labels >= 0).sum())
