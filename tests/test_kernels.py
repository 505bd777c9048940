"""The operators that are private to torch, against the public ones."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.nn import functional

from lmbench.neural import kernels
from lmbench.neural.optimiser import Optimiser

sizes = st.integers(1, 40)
close = {"rtol": 1e-4, "atol": 1e-4}


def operands(rows, inputs, outputs, biased):
    torch.manual_seed(0)
    x = torch.randn(2, inputs, rows, requires_grad=True)
    weight, bias = (
        torch.randn(outputs, inputs, requires_grad=True),
        torch.randn(outputs, requires_grad=True),
    )
    return x.mT, weight, bias if biased else None


@given(sizes, sizes, sizes, st.booleans())
def test_the_training_kernel_gives_the_same_outputs_and_gradients(rows, inputs, outputs, biased):
    arguments = operands(rows, inputs, outputs, biased)
    leaves, cotangent = (
        [part for part in arguments if part is not None],
        torch.randn(2, rows, outputs),
    )
    fast, plain = kernels.linear(*arguments, least=0), functional.linear(*arguments)
    found, expected = ((y, torch.autograd.grad(y, leaves, cotangent)) for y in (fast, plain))
    torch.testing.assert_close(found, expected, **close)


@pytest.mark.parametrize("present", [True, False])
@pytest.mark.parametrize("gelu", [None, "none", "tanh"])
def test_the_inference_kernel_with_and_without_onednn(monkeypatch, present, gelu):
    if not present:
        monkeypatch.setattr(kernels, "has_onednn", lambda: False)
    with torch.no_grad():
        x, weight, bias = operands(7, 33, 19, biased=True)
        expected = functional.linear(x, weight, bias)
        expected = functional.gelu(expected, approximate=gelu) if gelu else expected
        torch.testing.assert_close(
            kernels.fast_linear(weight, bias, gelu)(x), expected, rtol=1e-5, atol=1e-5
        )


def test_the_optimiser_is_adamw_with_clipping():
    def network():
        torch.manual_seed(0)
        return nn.Linear(5, 3)

    ours, theirs, x = network(), network(), torch.randn(9, 5)
    optimiser = Optimiser(ours, decay=0.1)
    groups = [
        {"params": [theirs.weight], "weight_decay": 0.1},
        {"params": [theirs.bias], "weight_decay": 0},
    ]
    reference = torch.optim.AdamW(groups, lr=0.05, betas=(0.9, 0.98))
    for scale in 0.01, 100, 1, 0.01:
        optimiser.step(ours(x).square().mean() * scale, 0.05)
        reference.zero_grad()
        (theirs(x).square().mean() * scale).backward()
        nn.utils.clip_grad_norm_(theirs.parameters(), 1)
        reference.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
