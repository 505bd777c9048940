"""The loss of a batch: the full softmax, or a sample of it where that is too slow."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from lmbench.neural.batches import Batch
from lmbench.neural.kernels import rough_linear
from lmbench.neural.network import Network
from lmbench.text import Floats, Ints

SAMPLE = 1024
"""Words drawn for each update, besides those in the batch."""
SHAPE_STEP = 64
"""Sizes are rounded up to a multiple of this, as oneDNN compiles and keeps a kernel for each."""
NEVER = 10_000
"""Taken from the logit of a word that is only padding."""


def full_loss(
    network: Network, ids: Tensor, sources: Tensor, places: Tensor, labels: Tensor
) -> Tensor:
    """The summed negative log-probability of the labels. A label of -1 is left out."""
    logits = network.logits(network(ids, sources, places))
    return functional.cross_entropy(logits, labels, reduction="sum", ignore_index=-1)


def batch_loss(network: Network, batch: Batch) -> Tensor:
    tensors = (torch.as_tensor(array, device=network.bias.device) for array in batch)
    return full_loss(network, *tensors)


class Likelihood(nn.Module):
    """The log-probability of one batch, as a function of the parameters alone."""

    def __init__(self, network: Network, batch: Batch) -> None:
        super().__init__()
        self.network = network
        self.batch = batch

    def forward(self) -> Tensor:
        return -batch_loss(self.network, self.batch)


class SampledSoftmax:
    """A softmax over the batch's own labels and a sample of other words (Jean et al. 2015).

    Each logit is lowered by the log of its word's chance to be included, so that training still
    aims at the full softmax, which is what scores are taken from.
    """

    def __init__(self, counts: Floats, rng: np.random.Generator) -> None:
        """`counts` says how often each word is expected as a label."""
        self.rng = rng
        self.shares = counts / counts.sum()
        flattened = np.sqrt(counts + 1)
        self.chance_drawn = np.minimum(SAMPLE * flattened / flattened.sum(), 1)

    def loss(self, network: Network, batch: Batch) -> Tensor:
        words, log_chances = self._sample(batch.labels)
        labels = _padded(np.searchsorted(words, batch.labels), fill=-1)
        places = _padded(batch.places, fill=0)
        index = _padded(words, fill=0)
        corrections = _padded(log_chances, fill=NEVER).float()

        # Sparse look-ups spare the backward pass a matrix of zeros for each.
        x = network.embed(torch.as_tensor(batch.ids), sparse=True)
        states = network.read(x, torch.as_tensor(batch.sources), places)
        weights = functional.embedding(index, network.output, sparse=True)
        logits = rough_linear(states, weights, network.bias[index] - corrections)
        return functional.cross_entropy(logits, labels, reduction="sum", ignore_index=-1)

    def _sample(self, labels: Ints) -> tuple[Ints, Floats]:
        """The words of one softmax, and the log of the chance that each had to be among them."""
        is_included = self.rng.random(len(self.shares)) < self.chance_drawn
        is_included[labels] = True
        words = np.flatnonzero(is_included)
        chance_no_label = np.exp(-len(labels) * self.shares[words])
        return words, np.log(1 - (1 - self.chance_drawn[words]) * chance_no_label)


def _padded(values: Ints | Floats, fill: int) -> Tensor:
    padding = -len(values) % SHAPE_STEP
    return torch.as_tensor(np.pad(values, (0, padding), constant_values=fill))
