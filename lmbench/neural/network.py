"""What surrounds every family's module: embeddings below it and the output layer above."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from lmbench.errors import PluginError
from lmbench.neural.dropout import Dropout
from lmbench.neural.kernels import LEAST_IF_SHAPES_VARY, linear
from lmbench.neural.options import Options


class Network(nn.Module):
    def __init__(self, body: nn.Module, size: int, options: Options, needs_source: bool) -> None:
        super().__init__()
        self.body = body
        self.needs_source = needs_source
        # Small weights suit the output layer. Scaled up, they give inputs of unit variance.
        self.scale = options.width**0.5
        self.embedding = nn.Parameter(torch.randn(size, options.width) / self.scale)
        self.untied = None
        if not options.tied:
            self.untied = nn.Parameter(torch.randn(size, options.width) / self.scale)
        self.bias = nn.Parameter(torch.zeros(size))
        self.dropout = Dropout(options.dropout)

    @property
    def output(self) -> Tensor:
        return self.embedding if self.untied is None else self.untied

    def embed(self, ids: Tensor, *, sparse: bool = False) -> Tensor:
        return functional.embedding(ids, self.embedding, sparse=sparse).mul(self.scale)

    def read(self, x: Tensor, sources: Tensor, places: Tensor) -> Tensor:
        """From embeddings [batch, time, width] to the states at `places` in batch * time."""
        x = self.dropout(x)
        states: Tensor = self.body(x, sources) if self.needs_source else self.body(x)
        if not isinstance(states, Tensor) or states.shape != x.shape:
            found = tuple(states.shape) if isinstance(states, Tensor) else type(states).__name__
            raise PluginError(f"the module must return a tensor {tuple(x.shape)}, not {found}")
        wanted: Tensor = self.dropout(states.flatten(0, 1).index_select(0, places))
        return wanted

    def forward(self, ids: Tensor, sources: Tensor, places: Tensor) -> Tensor:
        return self.read(self.embed(ids), sources, places)

    def logits(self, states: Tensor) -> Tensor:
        return linear(states, self.output, self.bias, least=LEAST_IF_SHAPES_VARY)
