"""The operators that are private to torch, against the public ones."""

import math
import subprocess
import sys
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.nn import functional
from torch.optim.adamw import adamw

from lmbench.api import Rows
from lmbench.neural import graphs, kernels
from lmbench.neural.batches import Segments
from lmbench.neural.dropout import Dropout
from lmbench.neural.fast import fast_layers
from lmbench.neural.losses import SampledSoftmax, batch_loss
from lmbench.neural.optimiser import Optimiser
from lmbench.text import Texts
from support import build

sizes = st.integers(1, 40)
close = {"rtol": 1e-4, "atol": 1e-4}
onednn = pytest.mark.skipif(not kernels.has_onednn(), reason="oneDNN is not used on this processor")


def operands(rows, inputs, outputs, biased):
    torch.manual_seed(0)
    x = torch.randn(2, inputs, rows, requires_grad=True)
    weight, bias = (
        torch.randn(outputs, inputs, requires_grad=True),
        torch.randn(outputs, requires_grad=True),
    )
    return x.mT, weight, bias if biased else None


@onednn
@given(sizes, sizes, sizes, st.booleans())
def test_the_training_kernel_gives_the_same_outputs_and_gradients(rows, inputs, outputs, biased):
    arguments = operands(rows, inputs, outputs, biased)
    leaves, cotangent = (
        [part for part in arguments if part is not None],
        torch.randn(2, rows, outputs),
    )
    fast, plain = kernels.linear(*arguments, least=0), functional.linear(*arguments)
    assert "_LinearBackward" in repr(fast.grad_fn.next_functions)
    found, expected = ((y, torch.autograd.grad(y, leaves, cotangent)) for y in (fast, plain))
    torch.testing.assert_close(found, expected, **close)


@pytest.mark.parametrize("present", [pytest.param(True, marks=onednn), False])
@pytest.mark.parametrize("gelu", [None, "none", "tanh"])
def test_the_inference_kernel_with_and_without_onednn(monkeypatch, present, gelu):
    if not present:
        monkeypatch.setattr(kernels, "has_onednn", lambda: False)
    with torch.no_grad():
        x, weight, bias = operands(7, 33, 19, biased=True)
        y = (x[..., None, :] * weight).sum(-1) + bias
        expected = {
            None: y,
            "none": y * (1 + (y / 2**0.5).erf()) / 2,
            "tanh": y * (1 + ((2 / math.pi) ** 0.5 * (y + 0.044715 * y**3)).tanh()) / 2,
        }[gelu]
        torch.testing.assert_close(
            kernels.fast_linear(weight, bias, gelu)(x), expected, rtol=1e-5, atol=1e-5
        )


@pytest.mark.parametrize("like_mps", [False, True])
def test_the_optimiser_is_adamw_with_clipping(monkeypatch, like_mps):
    def deaf(*arguments, grad_scale, **settings):
        adamw(*arguments, **settings)

    if like_mps:
        monkeypatch.setattr("lmbench.neural.optimiser.SCALING_DEVICES", ())
        monkeypatch.setattr("lmbench.neural.optimiser.adamw", deaf)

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


SWITCHES = """
import torch
from torch import backends
from lmbench.neural.kernels import exact

def older():
    precision = torch.get_float32_matmul_precision()
    return backends.cudnn.allow_tf32, backends.cuda.matmul.allow_tf32, precision

def newer():
    layers = backends.cudnn.rnn, backends.cudnn.conv, backends.cuda.matmul, backends.mkldnn.matmul
    return [layer.fp32_precision for layer in layers]

def holds(*kept):
    before = [read() for read in kept]
    with exact():
        assert older() == (False, False, "highest")
        assert newer() == ["ieee"] * 4
    assert [read() for read in kept] == before

holds(older, newer)
torch.set_float32_matmul_precision("medium")
holds(older, newer)
torch.set_float32_matmul_precision("highest")
backends.cuda.matmul.fp32_precision, backends.cudnn.conv.fp32_precision = "tf32", "ieee"
holds(newer)
"""


def test_torchs_precision_switches_can_be_read_while_scoring_and_are_put_back():
    subprocess.run([sys.executable, "-c", SWITCHES], check=True)


def test_a_graph_is_captured_on_a_stream_of_its_own_device(monkeypatch):
    streams = []
    monkeypatch.setattr(torch.cuda, "CUDAGraph", lambda: SimpleNamespace(replay=lambda: None))
    monkeypatch.setattr(torch.cuda, "Stream", lambda device: f"a stream of {device}")
    monkeypatch.setattr(
        torch.cuda, "graph", lambda graph, stream=None: nullcontext(streams.append(stream))
    )
    monkeypatch.setattr(graphs, "WARM_UP", 0)
    rows = Rows(Texts.split(["a b"], end=True))
    segments = Segments.of(rows, rows.vocabulary, None, needs_source=False)
    for device in "cuda:0", "cuda:1":
        step = graphs.GraphedStep(lambda *_: None, nn.Linear(1, 1), segments, 1)
        step.device = torch.device(device)
        step(next(segments.batches([[0]])), 0.1)
    assert streams == ["a stream of cuda:0", "a stream of cuda:1"]


def test_dropout_drops_at_its_rate_keeps_the_mean_and_follows_the_seed():
    dropout, x = Dropout(0.4), torch.ones(301, 333, requires_grad=True)
    torch.manual_seed(0)
    first, second = dropout(x), dropout(x)
    assert (first == 0).float().mean().item() == pytest.approx(0.4, abs=0.01)
    assert first.mean().item() == pytest.approx(1, abs=0.01)
    assert ((first == 0) & (second == 0)).float().mean().item() == pytest.approx(0.16, abs=0.01)
    assert torch.equal(torch.autograd.grad(first.sum(), x)[0], first)
    torch.manual_seed(0)
    assert torch.equal(dropout(x), first)
    assert torch.equal(dropout.eval()(x), x)


@pytest.mark.parametrize("in_bfloat16", [False, True])
def test_a_sample_of_every_word_gives_the_full_gradient(monkeypatch, in_bfloat16):
    monkeypatch.setattr(kernels, "has_bfloat16", lambda: in_bfloat16)
    model = build("lstm:steps=0,dropout=0", ["a b c d", "b c"]).instance
    rows = Rows(Texts.split(["a b c d", "b c"], end=True))
    [batch] = model.segments(rows).batches([np.arange(2)])
    sampled = SampledSoftmax(np.ones(len(model.vocabulary)), np.random.default_rng(0))
    found, expected = (
        torch.autograd.grad(loss(model.network, batch), model.network.embedding)[0].to_dense()
        for loss in (sampled.loss, batch_loss)
    )
    assert (found - expected).norm() < (0.02 if in_bfloat16 else 1e-5) * expected.norm()


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (nn.GRU, {"batch_first": True}),
        (nn.GRU, {"num_layers": 2}),
        (nn.GRU, {"bidirectional": True}),
        (nn.RNN, {"batch_first": True, "num_layers": 2}),
        (nn.RNN, {"nonlinearity": "relu"}),
        (nn.RNN, {"bias": False}),
    ],
)
@pytest.mark.parametrize("shape", [(1, 1, 3), (4, 7, 3), (1, 9, 3), (5, 3), (40, 40, 64)])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_fast_recurrences_equal_torchs_own(kind, settings, shape, dtype):
    torch.manual_seed(0)
    layer = kind(shape[-1], 2 * shape[-1], **settings, dtype=dtype)
    x = torch.randn(shape, dtype=dtype, requires_grad=True)

    def results():
        states, last = layer(x)
        total = states.sin().mean() + last.square().mean()
        return states, last, torch.autograd.grad(total, [x, *layer.parameters()])

    with fast_layers(layer):
        found = results()
    assert "forward" not in vars(layer)
    torch.testing.assert_close(found, results())
