"""Scoring with a network: each distinct prefix once, and the output layer only where wanted."""

import numpy as np
import torch

from lmbench.neural.kernels import exact, fast_linear
from lmbench.neural.network import Network
from lmbench.progress import track
from lmbench.text import Floats, Ints, Places, PrefixTree, Windows, batches_by_length

BATCH_WORDS = {"cpu": 2**12, "cuda": 2**16, "mps": 2**14}
BATCH_LOGITS = {"cpu": 2**21, "cuda": 2**27, "mps": 2**25}


def score_windows(
    network: Network, windows: Windows, sources: Ints, words: Ints, top: bool
) -> tuple[Floats, Floats | None]:
    """Each word's log-probability at its place in the windows and, if asked, its top credit."""
    device = network.bias.device
    # The source length leads each row, as rows that are split elsewhere share nothing.
    tree = PrefixTree.of(windows.rows.prepend(sources))
    node = tree.nodes[windows.wanted + windows.rows.rows[windows.wanted] + 1]
    rows, wanted = tree.rows, Places.of(tree.rows, node)
    used = np.flatnonzero(wanted.by_row.lengths)
    batches = [used[b] for b in batches_by_length(rows.lengths[used], BATCH_WORDS[device.type])]

    results = np.zeros((2, len(words)))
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
                found = pick(logprobs, state[part] - first, words[chosen], top)
                results[: len(found), chosen] = found
    return results[0], results[1] if top else None


def pick(logprobs: torch.Tensor, rows: Ints, words: Ints, top: bool) -> Floats:
    """The entries at (row, word) and, with `top`, their shares in their rows' first place."""
    at, word = (torch.as_tensor(index, device=logprobs.device) for index in (rows, words))
    found = [logprobs[at, word]]
    if top:
        best = logprobs == logprobs.amax(-1, keepdim=True)
        found.append(best[at, word] / best.sum(-1)[at])
    picked: Floats = torch.stack(found).cpu().numpy()
    return picked
