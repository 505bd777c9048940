"""Running a model: batches that size themselves, and the values wanted from its logits."""

from collections.abc import Callable, Iterator
from copy import copy

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from lmbench.api import InputError, track
from lmbench.neural.kernels import has_onednn
from lmbench.subword.architectures import is_known
from lmbench.subword.borrowing import borrowed, shadow
from lmbench.subword.network import Network
from lmbench.subword.positions import UNLIMITED, position_limit
from lmbench.subword.queries import Predictions, Queries
from lmbench.text import Flags, Floats, Ints, Places, Ragged, batches_by_length

BATCH_TOKENS = {"cpu": 2**10, "cuda": 2**14, "mps": 2**12}


class Engine:
    """The fast paths work on a shadow of the network, with the weights that it has now."""

    def __init__(self, network: Network, *, fast: bool, disposable: bool = False) -> None:
        self.network = network
        self.device = network.device
        self.budget = BATCH_TOKENS.get(self.device.type, BATCH_TOKENS["cpu"])
        self.head: list[Callable[[Tensor], Tensor]] = []
        self.kernels = "plain"
        with borrowed(network.module):
            known = is_known(network.module)
            twin = shadow(network.module) if fast and known and not disposable else network.module
        # Padding reaches the text in masked models that mix by convolution or Fourier transform.
        self.may_pad = known or not network.masked
        if fast and known:
            from lmbench.subword.speed import accelerate

            self.network = copy(network)
            self.network.module = twin
            self.head = accelerate(twin)
            is_packed = self.device.type == "cpu" and network.dtype == torch.float32
            self.kernels = "onednn" if is_packed and has_onednn() else "torch"

    def ask(self, rows: Ragged, queries: Queries, depths: Ragged | None = None) -> Predictions:
        """With `depths`, each row is a tree in depth-first order: tokens see their ancestors."""
        asked = Places.of(rows, queries.places)
        predictions = np.zeros((len(Predictions._fields), len(queries.places)))

        def answer(batch: Ints) -> None:
            if len(batch) > 1 and len(batch) * rows.lengths[batch[0]] > self.budget:
                for half in np.array_split(batch, 2):
                    answer(half)
                return
            numbers, cells, state = asked.within(batch, int(rows.lengths[batch[0]]))
            try:
                own_depths = None if depths is None else depths.take(batch)
                outputs = self._forward(rows.take(batch), own_depths)
                chosen = outputs.flatten(0, 1)[self._tensor(cells)]
                tokens = queries.tokens[numbers]
                predictions[:, numbers] = self._read(chosen, state, tokens, queries)
                return
            except (RuntimeError, MemoryError) as error:
                if len(batch) == 1 or not _out_of_memory(error):
                    raise
            self.budget = len(batch) * int(rows.lengths[batch[0]]) // 2
            answer(batch)

        batches = list(self._batches(rows.lengths))
        with self.network.in_use(), torch.inference_mode(bool(self.head)), torch.no_grad():
            for batch in track(batches, "scoring", len(batches)):
                answer(batch)
        return Predictions(*predictions)

    def _batches(self, lengths: Ints) -> Iterator[Ints]:
        if self.may_pad:
            yield from batches_by_length(lengths, self.budget)
            return
        for length in np.unique(lengths)[::-1]:
            rows = np.flatnonzero(lengths == length)
            yield from (rows[batch] for batch in batches_by_length(lengths[rows], self.budget))

    def _tensor(self, array: Ints | Flags) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    def _forward(self, rows: Ragged, depths: Ragged | None) -> Tensor:
        ids = self._tensor(rows.padded())
        inputs: dict[str, Tensor] = {}
        if depths is not None and (depths.values != depths.positions).any():
            from lmbench.subword import trees

            padding = 0, -ids.shape[1] % trees.BLOCK
            ids = functional.pad(ids, padding)
            positions = functional.pad(self._tensor(depths.padded()), padding)
            inputs |= {"position_ids": positions, "attention_mask": trees.tree_mask(positions)}
        elif depths is None:  # Padding on the right needs no mask in a model known to be causal.
            is_text = np.arange(ids.shape[1]) < rows.lengths[:, None]
            inputs["attention_mask"] = self._tensor(is_text).long()
        try:
            return self.network.logits(ids, **inputs)[:, : rows.lengths.max()]
        except (AssertionError, IndexError, RuntimeError) as error:
            is_unknown = not self.network.is_transformers and not _out_of_memory(error)
            if is_unknown and position_limit(self.network) == UNLIMITED:
                raise InputError(
                    f"the network failed on {ids.shape[1]:,} tokens at once ({error}); "
                    "if it reads fewer, say how many with context="
                ) from error
            raise

    def _logits(self, outputs: Tensor) -> Iterator[Tensor]:
        """The logits, part by part of the vocabulary."""
        outputs = outputs.float()
        return (part(outputs) for part in self.head) if self.head else iter([outputs])

    def _read(self, outputs: Tensor, state: Ints, tokens: Ints, queries: Queries) -> Floats:
        """Go through the vocabulary part by part, keeping only sums, maxima and wanted logits."""
        at = self._tensor(state)
        token = self._tensor(tokens)
        first = 0
        wanted = torch.zeros(len(state), device=self.device)
        totals, ends, bests = [], [], []
        for logits in self._logits(outputs):
            size = logits.shape[1]
            # A token beyond this part gets a wrong logit here, which its own part replaces.
            column = (token - first).clamp(0, size - 1)
            wanted = torch.where(token >= first, logits[at, column], wanted)
            totals.append(_log_sum_exp(logits))
            if queries.top:
                bests.append(logits.amax(1))
            if queries.boundaries is not None:
                flags = self._tensor(queries.boundaries[first : first + size])
                ends.append(logits.masked_fill(~flags, -torch.inf).logsumexp(1))
            first += size
        total = torch.stack(totals).logsumexp(0)[at]
        unasked = torch.zeros_like(total)
        boundary = torch.stack(ends).logsumexp(0)[at] - total if ends else unasked
        top = wanted >= torch.stack(bests).amax(0)[at] if bests else unasked
        spread = [unasked] * 3
        if queries.distribution:
            spread = self._distribution(outputs, at, wanted, total)
        found = torch.stack([wanted - total, boundary, top.float(), *spread])
        return found.cpu().numpy()

    def _distribution(
        self, outputs: Tensor, at: Tensor, wanted: Tensor, total: Tensor
    ) -> list[Tensor]:
        """Entropy, rank and the likeliest token. They need the first pass's results."""
        entropy = torch.zeros_like(total)
        rank = torch.ones_like(total)
        best = torch.full_like(total, -torch.inf)
        likeliest = torch.zeros_like(total)
        first = 0
        for part in self._logits(outputs):
            logits = part[at]
            entropy += torch.special.entr((logits - total[:, None]).exp()).sum(1)
            rank += (logits > wanted[:, None]).sum(1)
            highest, column = logits.max(1)
            likeliest = torch.where(highest > best, first + column, likeliest)
            best = best.maximum(highest)
            first += logits.shape[1]
        return [entropy, rank, likeliest]


def _log_sum_exp(logits: Tensor) -> Tensor:
    """`log_softmax` is one fused kernel where `logsumexp` is four, and any entry gives the sum."""
    if logits.is_cpu and logits[:, 0].abs().max() < 1e3:
        return logits[:, 0] - logits.log_softmax(1)[:, 0]
    return logits.logsumexp(1)


def _out_of_memory(error: Exception) -> bool:
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or "memory" in str(error)
