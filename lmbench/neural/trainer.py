"""The one trainer. It keeps the weights that did best on the development rows."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import chain, islice

import numpy as np
import torch
from torch import Tensor

from lmbench.api import Rows, Training, track
from lmbench.errors import PluginError
from lmbench.neural.batches import Batch, Pieces
from lmbench.neural.graphs import GraphedStep
from lmbench.neural.kernels import fast_linears, suits_onednn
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
    network, options = model.network.to(training.device), model.options
    first = training.rows.first_block
    sources = first.sources if network.needs_source else None
    model.longest = first.longest if sources is None else int(sources.max())
    if options.steps == 0:
        return model

    def pieces_of(rows: Rows) -> Pieces:
        return Pieces.of(rows, model.vocabulary, options.context, network.needs_source)

    fit_rows, dev_rows = training.held_out()
    fit, dev = pieces_of(fit_rows.first_block), pieces_of(dev_rows)
    counts = np.bincount(fit.labels[fit.labels >= 0], minlength=len(model.vocabulary))
    rates = np.zeros(len(counts)) if training.budget else unknown_rates(counts)
    expected = counts * (1 - rates)
    expected[Vocabulary.UNKNOWN_ID] += counts @ rates
    with torch.no_grad():  # Start from the unigram model.
        network.bias.copy_(torch.as_tensor(np.log((expected + 1) / (expected + 1).mean())))

    rng = np.random.default_rng(training.seed)
    steps_a_pass = math.ceil(len(fit) / options.batch)
    schedule = schedule_for(options.steps, steps_a_pass, real_text=training.budget is None)
    optimiser = Optimiser(network, options.decay)
    step_for = partial(_step, model, optimiser, expected, counts.sum() / steps_a_pass, rng)
    first_step = step_for(fit)

    def batches() -> Iterator[tuple[Step, Batch]]:
        """Pass after pass. Each later block gets its own step, as a graph has fixed shapes."""
        while True:
            later = map(pieces_of, islice(fit_rows.blocks(), 1, None))
            for block in chain([fit], later):
                take_step = first_step if block is fit else step_for(block)
                for batch in block.with_unknowns(rates, rng).shuffled(options.batch, rng):
                    yield take_step, batch

    best, kept = math.inf, {}
    with fast_linears(network.train()):
        for step, (take_step, batch) in enumerate(track(batches(), "training", schedule.total), 1):
            take_step(batch, options.lr * schedule.factor(step))
            if not schedule.checks_at(step):
                continue
            loss = _development_loss(network, dev)
            if not math.isfinite(loss):
                raise PluginError(
                    f"training diverged: the loss is {loss} at step {step}; try a lower lr"
                )
            model.curve.append((step, loss))
            gain = best - loss
            if gain > 0:
                best = loss
                kept = {name: value.clone() for name, value in network.state_dict().items()}
            if not schedule.goes_on(step, gain):
                break
    network.load_state_dict(kept)
    model.steps = step
    model.details["cuda_graph"] = getattr(first_step, "graph", None) is not None
    return model


def _step(
    model: NeuralModel,
    optimiser: Optimiser,
    counts: Floats,
    usual_labels: float,
    rng: np.random.Generator,
    fit: Pieces,
) -> Step:
    """The fastest way to make one update on this device.

    Losses are divided by the usual number of labels, so that words count alike in every batch.
    """
    network = model.network
    sampled = network.bias.is_cpu and len(counts) > 4 * SAMPLE
    model.details["softmax"] = "sampled" if sampled else "full"
    model.details["kernels"] = "onednn" if suits_onednn(network.bias) else "torch"
    if network.bias.is_cuda:

        def update(
            ids: Tensor, sources: Tensor, places: Tensor, labels: Tensor, rate: Tensor
        ) -> None:
            optimiser.step(full_loss(network, ids, sources, places, labels) / usual_labels, rate)

        return GraphedStep(update, network, fit, model.options.batch)
    loss = SampledSoftmax(counts, rng).loss if sampled else batch_loss
    return lambda batch, rate: optimiser.step(loss(network, batch) / usual_labels, rate)


def unknown_rates(counts: Ints) -> Floats:
    """How often each word stands in for the unknown word.

    This is absolute discounting: every word gives up the same part of one occurrence, so the
    unknown word gets the probability that new words have, and no word leaves the vocabulary.
    """
    once, twice = (counts == 1).sum(), (counts == 2).sum()
    rates: Floats = min(once / (once + 2 * twice + 1), 0.75) / np.maximum(counts, 1)
    rates[Vocabulary.END_ID] = 0
    return rates


@torch.no_grad()
def _development_loss(network: Network, dev: Pieces) -> float:
    kind = network.bias.device.type
    budget = min(BATCH_WORDS[kind], 4 * BATCH_LOGITS[kind] // len(network.bias))
    network.eval()
    total = sum(
        batch_loss(network, batch) for batch in dev.batches(batches_by_length(dev.lengths, budget))
    )
    network.train()
    return float(total) / int((dev.labels >= 0).sum())
