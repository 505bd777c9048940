"""Running a model: batches that size themselves, and the figures wanted from its logits."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from lmbench.api import track
from lmbench.neural.kernels import exact, fast_linear, suits_onednn
from lmbench.text import Flags, Floats, Ints, Places, Ragged, batches_by_length
from lmbench_models.hf import speed, trees

BATCH_TOKENS = {"cpu": 2**10, "cuda": 2**14, "mps": 2**12}
CPU_COLUMNS = 2**11
"""Tokens of the vocabulary whose logits are taken at once, so that they stay in the cache."""
GPU_COLUMNS = 2**14


class Answers(NamedTuple):
    """One value for each question. Those that were not asked for are 0."""

    logprob: Floats
    boundary: Floats
    """The log-probability of all the boundary tokens."""
    top: Floats
    """1 for the likeliest token, and else 0."""
    entropy: Floats
    rank: Floats
    likeliest: Floats
    """The id of the likeliest token."""


@dataclass(frozen=True, eq=False)
class Questions:
    """How likely is each token at its place, which is an index into the values of some rows?"""

    places: Ints
    tokens: Ints
    top: bool = False
    boundaries: Flags | None = None
    """If given, the total probability of these tokens is wanted as well."""
    distribution: bool = False
    """Whether entropy, rank and the likeliest token are wanted."""


class Engine:
    def __init__(self, model: Any, *, masked: bool, fast: bool) -> None:
        self.model, self.device = model, model.device
        self.budget = BATCH_TOKENS[self.device.type]
        head = model.get_output_embeddings()
        self.size = model.config.get_text_config().vocab_size
        self.head: list[Callable[[Tensor], Tensor]] = []
        self.kernels = "plain"
        known = speed.is_known(model)
        # Padding reaches the text in masked models that mix by convolution or Fourier transform.
        self.may_pad = known or not masked
        if fast and known:
            columns = CPU_COLUMNS if head.weight.is_cpu else GPU_COLUMNS
            parts = [slice(first, first + columns) for first in range(0, self.size, columns)]
            self.head = [
                fast_linear(head.weight[p], None if head.bias is None else head.bias[p])
                for p in parts
            ]
            self.kernels = "onednn" if suits_onednn(head.weight) else "torch"
            # With its output layer gone, the model's "logits" are the states that lead to it.
            [path] = (name for name, module in model.named_modules() if module is head)
            model.set_submodule(path, nn.Identity())
            speed.pack_layers(model)
            if model.can_generate():
                model.set_attn_implementation(trees.ATTENTION)

    def ask(self, rows: Ragged, questions: Questions, depths: Ragged | None = None) -> Answers:
        """With `depths`, each row is a tree in depth-first order: tokens see their ancestors."""
        asked = Places.of(rows, questions.places)
        answers = np.zeros((len(Answers._fields), len(questions.places)))

        def answer(batch: Ints) -> None:
            if len(batch) > 1 and len(batch) * rows.lengths[batch[0]] > self.budget:
                for half in np.array_split(batch, 2):
                    answer(half)
                return
            numbers, cells, state = asked.within(batch, int(rows.lengths[batch[0]]))
            try:
                outputs = self._forward(rows.take(batch), depths and depths.take(batch))
                chosen = outputs.flatten(0, 1)[self._tensor(cells)]
                answers[:, numbers] = self._read(
                    chosen, state, questions.tokens[numbers], questions
                )
                return
            except (RuntimeError, MemoryError) as error:
                if len(batch) == 1 or not _out_of_memory(error):
                    raise
            self.budget = len(batch) * int(rows.lengths[batch[0]]) // 2
            answer(batch)

        batches = list(self._batches(rows.lengths))
        with exact(), torch.inference_mode():
            for batch in track(batches, "scoring", len(batches)):
                answer(batch)
        return Answers(*answers)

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
        inputs: dict[str, Any] = {"use_cache": False} if self.model.can_generate() else {}
        if depths is not None and (depths.values != depths.positions).any():
            padding = 0, -ids.shape[1] % trees.BLOCK
            ids, positions = (
                functional.pad(x, padding) for x in (ids, self._tensor(depths.padded()))
            )
            inputs |= {"position_ids": positions, "attention_mask": trees.tree_mask(positions)}
        elif depths is None:  # Padding on the right needs no mask in a model known to be causal.
            inputs["attention_mask"] = self._tensor(
                np.arange(ids.shape[1]) < rows.lengths[:, None]
            ).long()
        outputs: Tensor = self.model(input_ids=ids, **inputs).logits
        return outputs[:, : rows.lengths.max()]

    def _logits(self, outputs: Tensor) -> Iterator[Tensor]:
        return (part(outputs).float() for part in self.head or [nn.Identity()])

    def _read(self, outputs: Tensor, state: Ints, tokens: Ints, questions: Questions) -> Floats:
        """Go through the vocabulary part by part, keeping only sums, maxima and wanted logits."""
        at, token, first = self._tensor(state), self._tensor(tokens), 0
        wanted = torch.zeros(len(state), device=self.device)
        totals, ends, bests = [], [], []
        for logits in self._logits(outputs):
            size = logits.shape[1]
            wanted = torch.where(
                token >= first, logits[at, (token - first).clamp(0, size - 1)], wanted
            )
            totals.append(_log_sum_exp(logits))
            if questions.top:
                bests.append(logits.amax(1))
            if questions.boundaries is not None:
                flags = self._tensor(questions.boundaries[first : first + size])
                ends.append(logits.masked_fill(~flags, -torch.inf).logsumexp(1))
            first += size
        total = torch.stack(totals).logsumexp(0)[at]
        boundary = torch.stack(ends).logsumexp(0)[at] - total if ends else 0 * total
        top = wanted >= torch.stack(bests).amax(0)[at] if bests else 0 * total
        spread = [0 * total] * 3
        if questions.distribution:
            spread = self._distribution(outputs, at, wanted, total)
        found = torch.stack([wanted - total, boundary, top.float(), *spread])
        return found.cpu().numpy()

    def _distribution(
        self, outputs: Tensor, at: Tensor, wanted: Tensor, total: Tensor
    ) -> list[Tensor]:
        """Entropy, rank and the likeliest token. They need the first pass's results."""
        entropy, rank = torch.zeros_like(total), torch.ones_like(total)
        best, likeliest, first = torch.full_like(total, -torch.inf), torch.zeros_like(total), 0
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
