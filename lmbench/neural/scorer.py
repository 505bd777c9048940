"""Scoring with a network: each distinct prefix once, and the output layer only where wanted."""

from collections.abc import Callable, Mapping

import numpy as np
import torch
from torch import Tensor

from lmbench.neural.fast import fast_layers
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
    led_rows = windows.rows.prepend(sources)
    row_ids = windows.rows.rows[windows.wanted]
    leaders_before = row_ids + 1
    tree = PrefixTree.of(led_rows)
    targets = Places.of(tree.rows, tree.nodes[windows.wanted + leaders_before])

    needed_rows = np.flatnonzero(targets.by_row.lengths)
    by_length = batches_by_length(tree.rows.lengths[needed_rows], BATCH_WORDS[device.type])
    batches = [needed_rows[batch] for batch in by_length]
    results = np.zeros((len(measures), len(words)))
    with exact(), torch.no_grad(), fast_layers(network):
        network.eval()
        logits_of = fast_linear(network.output, network.bias)
        states_at_once = max(BATCH_LOGITS[device.type] // len(network.bias), 1)
        for batch in track(batches, "scoring", len(batches)):
            led_ids = torch.as_tensor(tree.rows.take(batch).padded(), device=device)
            numbers, cells, state_of = targets.within(batch, width=led_ids.shape[1])
            states = _states(network, led_ids, cells)
            for first in range(0, len(states), states_at_once):
                last = first + states_at_once
                logprobs = logits_of(states[first:last]).log_softmax(-1)
                here = slice(*np.searchsorted(state_of, [first, last]))
                at = torch.as_tensor(state_of[here] - first, device=device)
                word = torch.as_tensor(words[numbers[here]], device=device)
                found = [measure(logprobs, at, word) for measure in measures.values()]
                results[:, numbers[here]] = torch.stack(found).cpu().numpy()
    return dict(zip(measures, results, strict=True))


def _states(network: Network, led_ids: Tensor, cells: Ints) -> Tensor:
    """The states at these cells of a batch whose first column holds the source lengths."""
    sources = led_ids[:, 0]
    ids = led_ids[:, 1:]
    rows, columns = np.divmod(cells, led_ids.shape[1])
    places = rows * ids.shape[1] + columns - 1
    states: Tensor = network(ids, sources, torch.as_tensor(places, device=ids.device))
    return states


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
