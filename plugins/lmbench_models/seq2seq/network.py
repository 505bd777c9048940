"""Sutskever et al. 2014, with the three kinds of attention in Luong et al. 2015.

The encoder has a state e_j for each source word. Its last one is the fixed vector, which the
decoder is given at every step. With attention, each decoder state h also looks back:

    score_j = h . e_j  (dot),   h . W e_j  (bilinear),   v . tanh(W [h; e_j])  (concat)
    context = sum over j of softmax(score)_j e_j
    output  = tanh(C [h; context])

Without attention, the context is the fixed vector.
"""

import torch
from torch import Tensor, nn

from lmbench_models.seq2seq import Options


class Attention(nn.Module):
    def __init__(self, kind: str, width: int) -> None:
        super().__init__()
        self.kind = kind
        self.key = nn.Identity() if kind == "dot" else nn.Linear(width, width, bias=False)
        if kind == "concat":
            self.query = nn.Linear(width, width)
            self.v = nn.Linear(width, 1, bias=False)

    def forward(self, h: Tensor, e: Tensor, in_source: Tensor) -> Tensor:
        if self.kind == "concat":
            scores = self.v((self.query(h)[:, :, None] + self.key(e)[:, None]).tanh())[..., 0]
        else:
            scores = h @ self.key(e).mT  # [batch, target, source]
        context: Tensor = scores.masked_fill(~in_source[:, None], -torch.inf).softmax(-1) @ e
        return context


class EncoderDecoder(nn.Module):
    def __init__(self, options: Options) -> None:
        super().__init__()
        width = options.width
        self.encoder = nn.LSTM(width, width, options.layers, batch_first=True)
        self.decoder = nn.LSTM(2 * width, width, options.layers, batch_first=True)
        self.attention = None
        if options.attention != "none":
            self.attention = Attention(options.attention, width)
        self.combine = nn.Linear(2 * width, width)

    def forward(self, x: Tensor, sources: Tensor) -> Tensor:
        """In each row of x, the start marker and the source run up to the position `sources`."""
        time = torch.arange(x.shape[1], device=x.device)
        split = sources[:, None]
        e = self.encoder(x[:, : _extent(split + 1, x)])[0]
        fixed = _at(e, split)

        # The decoder reads a blank, then the target so far: no source word reaches it directly.
        steps = time[: _extent(len(time) - split, x)]
        target = _at(x, split + steps).masked_fill((steps == 0)[:, None], 0)
        context = fixed.expand_as(target)
        h = self.decoder(torch.cat([target, context], -1))[0]
        if self.attention is not None:
            context = self.attention(h, e, time[: e.shape[1]] <= split)
        output = self.combine(torch.cat([h, context], -1)).tanh()
        return _at(output, time - split)

    def carries(self, words: int) -> int:
        """The decoder's h and c, and the fixed vector or, with attention, every e_j."""
        encoded = 1 if self.attention is None else 1 + words
        return (2 * self.decoder.num_layers + encoded) * self.decoder.hidden_size


def _at(x: Tensor, positions: Tensor) -> Tensor:
    """x[row, position], with positions outside the row moved to its ends."""
    inside = positions.clamp(0, x.shape[1] - 1)
    return x.gather(1, inside[..., None].expand(-1, -1, x.shape[2]))


def _extent(lengths: Tensor, x: Tensor) -> int:
    """The positions worth computing. A GPU does them all sooner than it can report a length."""
    return int(lengths.max()) if x.is_cpu else x.shape[1]
