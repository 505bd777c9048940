"""Scoring with a network: each distinct prefix once, and the output layer only where wanted."""

from collections.abc import Callable, Mapping

import numpy as np
import torch
from torch import Tensor

from lmbench.neural.kernels import exact, fast_linear
from lmbench.neural.network import Network
from lmbench.progress import track
from lmbench.text import Floats, Ints, Places, PrefixTree, Windows, batches_by_length

Measure = Callable[[Tensor, Tensor, Tensor], Tensor]
"""From log-probabilities [row, vocabulary], and each target's row and word, to a number each."""

BATCH_WORDS = {"cpu": 2**12, "cuda": 2**16, "mps": 2**14}
BATCH_LOGITS = {"cpu": 2**21, "cuda": 2**27, "mps": 2**25}


def score_windows(
    network: Network,
    windows: Windows,
    sources: Ints,
    words: Ints,
    measures: Mapping[str, Measure],
) -> dict[str, Floats]:
    """Each measure for each word, at its place in the windows."""
    device = network.bias.device
    # The source length leads each row, as rows that are split elsewhere share nothing.
    tree = PrefixTree.of(windows.rows.prepend(sources))
    node = tree.nodes[windows.wanted + windows.rows.rows[windows.wanted] + 1]
    rows, wanted = tree.rows, Places.of(tree.rows, node)
    used = np.flatnonzero(wanted.by_row.lengths)
    batches = [used[b] for b in batches_by_length(rows.lengths[used], BATCH_WORDS[device.type])]

    results = np.zeros((len(measures), len(words)))
    with exact(), torch.no_grad():
        network.eval()
        logits_of = fast_linear(network.output, network.bias)
        step = max(BATCH_LOGITS[device.type] // len(network.bias), 1)
        for batch in track(batches, "scoring", len(batches)):
            ids = torch.as_tensor(rows.take(batch).padded(), device=device)
            numbers, cells, state = wanted.within(batch, ids.shape[1])
            places = cells - cells // ids.shape[1] - 1  # Without the leading column.
            states = network(ids[:, 1:], ids[:, 0], torch.as_tensor(places, device=device))
            for first in range(0, len(cells), step):
                part = slice(*np.searchsorted(state, [first, first + step]))
                chosen = numbers[part]
                logprobs = logits_of(states[first : first + step]).log_softmax(-1)
                at = torch.as_tensor(state[part] - first, device=device)
                word = torch.as_tensor(words[chosen], device=device)
                found = [measure(logprobs, at, word) for measure in measures.values()]
                results[:, chosen] = torch.stack(found).cpu().numpy()
    return dict(zip(measures, results, strict=True))


def top_among(candidates: Ints | None = None) -> Measure:
    """A word's share of being the likeliest of these words or, by default, of all."""

    def top(logprobs: Tensor, at: Tensor, word: Tensor) -> Tensor:
        allowed = logprobs
        if candidates is not None:
            allowed = logprobs[:, torch.as_tensor(candidates, device=logprobs.device)]
        best = allowed.amax(-1)
        ties = (allowed == best[:, None]).sum(-1)
        return (logprobs[at, word] == best[at]) / ties[at]

    return top


def _entropy(logprobs: Tensor, at: Tensor, word: Tensor) -> Tensor:
    entropies: Tensor = torch.special.entr(logprobs.exp()).sum(-1)
    return entropies[at]


def _rank(logprobs: Tensor, at: Tensor, word: Tensor) -> Tensor:
    """Many words may share a row, so no more rows are copied at once than there are."""
    size = len(logprobs)
    likelier = [
        (logprobs[rows] > logprobs[rows, words, None]).sum(-1)
        for rows, words in zip(at.split(size), word.split(size), strict=True)
    ]
    return 1 + torch.cat(likelier)


MEASURES: dict[str, Measure] = {
    "logprob": lambda logprobs, at, word: logprobs[at, word],
    "top": top_among(),
    "entropy": _entropy,
    "rank": _rank,
    "likeliest": lambda logprobs, at, word: logprobs.argmax(-1)[at],
}
