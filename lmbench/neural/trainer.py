"""The one trainer. It keeps the weights that did best on the development rows."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from lmbench.api import Training, track
from lmbench.errors import PluginError
from lmbench.neural.batches import Batch, Pieces
from lmbench.neural.losses import SAMPLE, SampledSoftmax, batch_loss
from lmbench.neural.model import NeuralModel
from lmbench.neural.network import Network
from lmbench.neural.optimiser import Optimiser
from lmbench.neural.schedules import Budgeted, UntilFlat
from lmbench.neural.scorer import BATCH_LOGITS, BATCH_WORDS
from lmbench.text import Floats, Ints, Vocabulary, batches_by_length


@contextmanager
def seeded(seed: int, device: str) -> Iterator[None]:
    """Torch's generators start from `seed`, and are put back afterwards."""
    gpus = [torch.device(device)] if device.startswith("cuda") else []
    with torch.random.fork_rng(gpus), torch.enable_grad():
        torch.manual_seed(seed)
        torch.set_flush_denormal(True)  # Vanishing gradients would otherwise slow a CPU manyfold.
        try:
            yield
        finally:
            torch.set_flush_denormal(False)


def train(model: NeuralModel, training: Training) -> NeuralModel:
    network, options = model.network.to(training.device), model.options
    fit, dev = (
        Pieces.of(rows, model.vocabulary, options.context, network.needs_source)
        for rows in training.held_out()
    )
    if options.steps == 0:
        return model
    counts = np.bincount(fit.labels[fit.labels >= 0], minlength=len(model.vocabulary))
    rng = np.random.default_rng(training.seed)
    rates = np.zeros(len(counts)) if training.budget else unknown_rates(counts)
    expected = counts * (1 - rates)
    expected[Vocabulary.UNKNOWN_ID] += counts @ rates
    sampled = (
        SampledSoftmax(expected, rng) if len(counts) > 4 * SAMPLE and network.bias.is_cpu else None
    )
    model.details["softmax"] = "sampled" if sampled else "full"
    with torch.no_grad():
        network.bias.copy_(torch.as_tensor(np.log((expected + 1) / (expected + 1).mean())))

    def batches() -> Iterator[Batch]:
        while True:
            yield from fit.with_unknowns(rates, rng).shuffled(options.batch, rng)

    steps_a_pass = math.ceil(len(fit) / options.batch)
    schedule = UntilFlat(steps_a_pass) if options.steps is None else Budgeted(options.steps)
    optimiser = Optimiser(network.train(), options.decay)
    labels_a_batch = counts.sum() / steps_a_pass
    best, kept = math.inf, {}
    for step, batch in enumerate(track(batches(), "training", schedule.total), 1):
        loss = sampled.loss(network, batch) if sampled else batch_loss(network, batch)
        optimiser.step(loss / labels_a_batch, options.lr * schedule.factor(step))
        if not schedule.checks_at(step):
            continue
        found = _development_loss(network, dev)
        if not math.isfinite(found):
            raise PluginError(
                f"training diverged: the loss is {found} at step {step}; try a lower lr"
            )
        model.curve.append((step, found))
        gain = best - found
        if gain > 0:
            best, kept = (
                found,
                {name: value.clone() for name, value in network.state_dict().items()},
            )
        if not schedule.goes_on(step, gain):
            break
    network.load_state_dict(kept)
    model.steps = step
    return model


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
