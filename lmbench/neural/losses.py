"""The loss of a batch: the full softmax, or a sample of it where that is too slow."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from lmbench.neural.batches import Batch
from lmbench.neural.kernels import linear
from lmbench.neural.network import Network
from lmbench.text import Floats

SAMPLE = 1024
"""Words drawn for each update, besides those in the batch."""


def full_loss(
    network: Network, ids: Tensor, sources: Tensor, places: Tensor, labels: Tensor
) -> Tensor:
    """The summed negative log-probability of the labels. A label of -1 is left out."""
    logits = network.logits(network(ids, sources, places))
    return functional.cross_entropy(logits, labels, reduction="sum", ignore_index=-1)


def batch_loss(network: Network, batch: Batch) -> Tensor:
    return full_loss(
        network, *(torch.as_tensor(part, device=network.bias.device) for part in batch)
    )


class Likelihood(nn.Module):
    """The log-probability of one batch, as a function of the parameters alone."""

    def __init__(self, network: Network, batch: Batch) -> None:
        super().__init__()
        self.network, self.batch = network, batch

    def forward(self) -> Tensor:
        return -batch_loss(self.network, self.batch)


@dataclass(frozen=True, eq=False)
class SampledSoftmax:
    """A softmax over the batch's own labels and a sample of other words (Jean et al. 2015).

    Each logit is lowered by the log of its word's chance to be included, so that training still
    aims at the full softmax, which is what scores are taken from.
    """

    counts: Floats
    """How often each word is expected as a label."""
    rng: np.random.Generator

    def loss(self, network: Network, batch: Batch) -> Tensor:
        shares, flat = self.counts / self.counts.sum(), np.sqrt(self.counts + 1)
        drawn = np.minimum(SAMPLE * flat / flat.sum(), 1)
        included = self.rng.random(len(drawn)) < drawn
        included[batch.labels] = True
        words = np.flatnonzero(included)
        chance = 1 - (1 - drawn[words]) * np.exp(-len(batch.labels) * shares[words])
        index, correction = torch.as_tensor(words), torch.as_tensor(np.log(chance)).float()
        logits = linear(
            network(*map(torch.as_tensor, batch[:3])),
            network.output.index_select(0, index),
            network.bias[index] - correction,
            least=2**26,
        )
        labels = torch.as_tensor(np.searchsorted(words, batch.labels))
        return functional.cross_entropy(logits, labels, reduction="sum")
