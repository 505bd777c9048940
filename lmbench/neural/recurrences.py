"""Faster training of torch's `RNN` and `GRU` on a CPU, where only its `LSTM` is a fused kernel.

Torch records a dozen operations for each word. Here the loop holds only what depends on the word
before, and all else is computed for the whole text at once. Tensors are [time, batch, size].
"""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from lmbench.neural.kernels import linear


def recurrent_forward(module: nn.RNN | nn.GRU, input: Any, hx: Tensor | None = None) -> Any:
    """What `module.forward` gives. Less usual calls are left to that."""
    is_batch = isinstance(input, Tensor) and input.is_cpu and input.ndim == 3
    is_usual = hx is None and module.bias and not module.bidirectional
    if not (is_batch and is_usual) or torch.is_autocast_enabled("cpu"):
        return type(module).forward(module, input, hx)  # type: ignore[arg-type]
    states = input.transpose(0, 1) if module.batch_first else input
    last_states = []
    all_weights: Any = module.all_weights
    for number, weights in enumerate(all_weights):
        if number:
            states = functional.dropout(states, module.dropout, module.training)
        if isinstance(module, nn.GRU):
            states = _gru(states, *weights)
        else:
            states = _elman(module.nonlinearity, states, *weights)
        last_states.append(states[-1])
    return states.transpose(0, 1) if module.batch_first else states, torch.stack(last_states)


def _elman(kind: str, x: Tensor, w: Tensor, u: Tensor, w_bias: Tensor, u_bias: Tensor) -> Any:
    return _Elman.apply(linear(x, w, w_bias + u_bias), u, kind)  # type: ignore[no-untyped-call]


def _gru(x: Tensor, w: Tensor, u: Tensor, w_bias: Tensor, u_bias: Tensor) -> Any:
    return _GRU.apply(linear(x, w, w_bias), u, u_bias)  # type: ignore[no-untyped-call]


def _by_weight(by_product: Tensor, states: Tensor) -> Tensor:
    """The gradient of U, from that of each U h. The first word has no state before it."""
    return linear(by_product[1:].flatten(0, 1).T, states[:-1].flatten(0, 1).T, None)


class _Elman(torch.autograd.Function):
    """h = f(W x + U h), given each W x."""

    @staticmethod
    def forward(context: Any, inputs: Tensor, u: Tensor, nonlinearity: str) -> Tensor:
        activate = torch.tanh_ if nonlinearity == "tanh" else torch.relu_
        states = inputs.clone(memory_format=torch.contiguous_format)
        transposed = u.T.contiguous()
        activate(states[0])
        for before, state in pairwise(states):
            activate(state.addmm_(before, transposed))
        context.save_for_backward(states, u)
        context.nonlinearity = nonlinearity
        return states.clone()  # The caller may change it in place.

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        states, u = context.saved_tensors
        slopes = 1 - states.square() if context.nonlinearity == "tanh" else states.sign()
        by_input = gradient.clone(memory_format=torch.contiguous_format)
        by_word = by_input.unbind()
        slope = slopes.unbind()
        by_word[-1].mul_(slope[-1])
        for t in reversed(range(len(states) - 1)):
            by_word[t].addmm_(by_word[t + 1], u).mul_(slope[t])
        return by_input, _by_weight(by_input, states), None


class _GRU(torch.autograd.Function):
    """r, z = sigmoid(W x + U h), n = tanh(W_n x + r U_n h) and h = (1 - z) n + z h, given W x."""

    @staticmethod
    def forward(context: Any, inputs: Tensor, u: Tensor, u_bias: Tensor) -> Tensor:
        time, rows, _ = inputs.shape
        size = u.shape[1]
        # `sums` becomes r, z and U_n h in place, and `candidates` becomes n.
        sums = u_bias.repeat(time, rows, 1)
        gates = sums[..., : 2 * size].add_(inputs[..., : 2 * size])
        candidates = inputs[..., 2 * size :].clone(memory_format=torch.contiguous_format)
        states = inputs.new_zeros(1 + time, rows, size)
        transposed = u.T.contiguous()
        words = zip(sums, gates, *sums.chunk(3, -1), candidates, pairwise(states), strict=True)
        for total, gate, r, z, recalled, n, (before, state) in words:
            total.addmm_(before, transposed)
            gate.sigmoid_()
            n.addcmul_(r, recalled).tanh_()
            torch.lerp(n, before, z, out=state)
        context.save_for_backward(sums, candidates, states, u)
        return states[1:].clone()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        sums, n, states, u = context.saved_tensors
        r, z, recalled = sums.chunk(3, -1)
        # The slope of the new state along the sum within each of n, r and z, and along U_n h.
        along_n = (1 - z) * (1 - n.square())
        along_recalled = along_n * r
        along_r = along_recalled * recalled * (1 - r)
        along_z = (states[:-1] - n) * z * (1 - z)
        by_sum = torch.stack([along_r, along_z, along_recalled], 2)  # [time, batch, 3, size]

        by_state = gradient.clone(memory_format=torch.contiguous_format)
        by_sum_flat = by_sum.flatten(2)
        of_state = by_state.unbind()
        of_sum = by_sum_flat.unbind()
        kept = z.unbind()
        words = list(enumerate(zip(by_sum, by_state[:, :, None], strict=True)))
        for t, (slopes, weights) in reversed(words):
            slopes.mul_(weights)
            if t:
                of_state[t - 1].addcmul_(of_state[t], kept[t]).addmm_(of_sum[t], u)
        by_u = _by_weight(by_sum_flat, states[1:])
        by_bias = by_sum_flat.sum((0, 1))
        by_sum[:, :, 2] = by_state * along_n  # W x differs from U h only in how it reaches n.
        return by_sum_flat, by_u, by_bias
