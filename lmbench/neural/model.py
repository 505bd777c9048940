"""A network with its vocabulary: the model that the hooks of a neural family are given."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import torch

from lmbench.api import (
    Description,
    Distribution,
    InputError,
    NotApplicableError,
    Requests,
    Rows,
    Scores,
    State,
)
from lmbench.api.options import option_values
from lmbench.neural.batches import Segments
from lmbench.neural.declared import carried
from lmbench.neural.kernels import exact
from lmbench.neural.losses import Likelihood
from lmbench.neural.network import Network
from lmbench.neural.options import Options
from lmbench.neural.scorer import MEASURES, score_windows, top_among
from lmbench.text import Flags, Floats, Ints, Ragged, Vocabulary, Windows, Words


@dataclass(eq=False)
class NeuralModel:
    network: Network
    vocabulary: Vocabulary
    options: Options
    window: int | None
    """The fixed number of words that the architecture reads, if it has one."""
    limit: int | None
    """The most words that it can read at once. A window slides over longer texts."""
    longest: int | None = None
    """The longest training row, or source of an encoder. A state that grows is measured on it."""
    steps: int = 0
    curve: list[tuple[int, float]] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)

    def score(self, requests: Requests) -> Scores:
        ids = self.vocabulary.encode(requests.texts)
        windows, slid = self._windows(ids, requests.targets)
        sources = self._sources(requests)[windows.origins]
        words = ids.values[requests.targets]
        measures = ["logprob"]
        if requests.top:
            measures += ["top"]
        if requests.distribution:
            measures += ["entropy", "rank", "likeliest"]
        wanted = {name: MEASURES[name] for name in measures}
        found = score_windows(self.network, windows, sources, words, wanted)
        distribution = None
        if requests.distribution:
            likeliest = [self.vocabulary.words[int(number)] for number in found["likeliest"]]
            distribution = Distribution(found["entropy"], found["rank"], likeliest)
        logprobs = found["logprob"]
        return Scores(logprobs, found.get("top"), slid, plain=logprobs, distribution=distribution)

    def score_labels(self, rows: Rows, candidates: Words) -> Scores:
        assert rows.labels is not None
        places = np.flatnonzero(rows.labels >= 0)
        labels = self.vocabulary.ids(rows.texts.lexicon)[rows.labels[places]]
        windows, slid = self._windows(self.vocabulary.encode(rows.texts), places)
        sources = np.zeros(len(rows), np.int64)
        if self.network.needs_source and rows.sources is not None:
            sources = rows.sources
        top = top_among(self.vocabulary.ids(candidates) if candidates else None)
        measures = {"logprob": MEASURES["logprob"], "top": top}
        found = score_windows(self.network, windows, sources[windows.origins], labels, measures)
        return Scores(found["logprob"], found["top"], slid)

    def _windows(self, ids: Ragged, places: Ints) -> tuple[Windows, Flags | None]:
        """What the network reads to predict at these places, and which rows are too long for it."""
        inputs = ids.shift(Vocabulary.END_ID)  # As an input, the end word marks the start.
        if self.window is not None:  # Equal windows are then computed once, and score alike.
            return Windows.slide(inputs, places, self.window, 1), None
        slid = None if self.limit is None else ids.lengths > self.limit
        return Windows.slide(inputs, places, self.limit), slid

    def gradients(self, right: Requests, wrong: Requests) -> Floats:
        device = self.network.bias.device
        ids = torch.as_tensor(self.vocabulary.encode(right.texts).padded(), device=device)
        others = torch.as_tensor(self.vocabulary.encode(wrong.texts).padded(), device=device)
        if self.limit is not None and self.window is None and ids.shape[1] > self.limit:
            raise NotApplicableError(f"the contexts are longer than its {self.limit} positions")
        rows, length = ids.shape
        start = torch.full_like(ids[:, :1], Vocabulary.END_ID)
        last = torch.arange(rows, device=device) * length + length - 1
        sources = torch.as_tensor(self._sources(right), device=device)
        # cuDNN differentiates a recurrent layer only in training mode.
        with exact(cudnn=False), torch.enable_grad():
            x = self.network.eval().embed(torch.cat([start, ids[:, :-1]], 1))
            logits = self.network.logits(self.network.read(x, sources, last))
            margin = logits.gather(1, ids[:, -1:]) - logits.gather(1, others[:, -1:])
            [gradient] = torch.autograd.grad(margin.sum(), x)
        norms: Floats = np.linalg.norm(gradient[:, 1:].cpu().double().numpy(), axis=-1)
        return norms

    def differentiable(self, requests: Requests) -> Likelihood:
        ids = requests.texts.ids
        labels = np.full_like(ids.values, -1)
        labels[requests.targets] = ids.values[requests.targets]
        rows = Rows(requests.texts, labels, requests.sources)
        segments = Segments.of(rows, self.vocabulary, self.limit, self.network.needs_source)
        [batch] = segments.batches([np.arange(len(segments))])
        return Likelihood(self.network, batch)

    def segments(self, rows: Rows) -> Segments:
        """The rows as it trains on them."""
        return Segments.of(rows, self.vocabulary, self.options.context, self.network.needs_source)

    def vectors(self, words: Sequence[str]) -> Floats:
        ids = self.vocabulary.ids(words)
        vectors = self.network.embedding.detach().cpu().numpy()[ids]
        return np.where((ids == Vocabulary.UNKNOWN_ID)[:, None], np.nan, vectors)

    @property
    def parameters(self) -> int:
        return sum(parameter.numel() for parameter in self.network.parameters())

    def describe(self) -> Description:
        words = self.limit or self.longest
        return Description(
            parameters=self.parameters,
            steps=self.steps,
            options=option_values(self.options),
            curve=tuple(self.curve),
            details=self.details,
            layers=self.options.layers,
            learning_rate=self.options.lr,
            state=None if words is None else carried(self.network.body, words),
        )

    def state(self) -> State:
        arrays = {name: value.cpu().numpy() for name, value in self.network.state_dict().items()}
        values = {"words": self.vocabulary.words, "steps": self.steps, "longest": self.longest}
        return State(arrays, values)

    def restore(self, state: State, device: str) -> Self:
        try:
            self.network.load_state_dict({k: torch.tensor(v) for k, v in state.arrays.items()})
        except RuntimeError as error:
            cause = str(error).splitlines()[1].strip()
            raise InputError(f"the weights do not fit the options and words: {cause}") from None
        self.network.to(device)
        self.steps = state.values["steps"]
        self.longest = state.values.get("longest")
        return self

    def _sources(self, requests: Requests) -> Ints:
        if not self.network.needs_source or requests.sources is None:
            return np.zeros(len(requests), np.int64)
        if (requests.sources > requests.context).any():
            raise NotApplicableError("an encoder-decoder cannot score the words of its source")
        return requests.sources
