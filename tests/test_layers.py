"""Each fast layer against a plain loop over its equations, in outputs and in gradients."""

import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from lmbench.registry import Model
from lmbench.text import Vocabulary
from support import REGISTRY


def cell(kind, weights, x, h, c):
    w, u, b, d = weights
    a, r = w @ x + b, u @ h + d
    if kind == "LSTM":
        i, f, g, o = (a + r).chunk(4)
        c = f.sigmoid() * c + i.sigmoid() * g.tanh()
        return o.sigmoid() * c.tanh(), c
    if kind == "GRU":
        reset, update, _ = (a + r).sigmoid().chunk(3)
        candidate = (a.chunk(3)[2] + reset * r.chunk(3)[2]).tanh()
        return (1 - update) * candidate + update * h, c
    return ((a + r).tanh() if kind == "RNN_TANH" else (a + r).relu()), c


def unroll(layers, xs):
    for weights in layers.all_weights:
        h = c = xs[0].new_zeros(layers.hidden_size)
        states = []
        for x in xs:
            h, c = cell(layers.mode, weights, x, h, c)
            states.append(h)
        xs = states
    return xs


def recurrent(body, xs, _):
    return unroll(body.layers, xs)


def nnlm(body, xs, _):
    padded = [torch.zeros_like(xs[0])] * (body.window - 1) + xs
    states = [torch.cat(padded[t : t + body.window]) for t in range(len(xs))]
    for layer in body.hidden:
        states = [(layer.weight @ h + layer.bias).tanh() for h in states]
    return states


def seq2seq(body, xs, source):
    encoded, attention = unroll(body.encoder, xs[: source + 1]), body.attention
    target = [torch.zeros_like(xs[0]), *xs[source + 1 :]]
    states = []
    for h in unroll(body.decoder, [torch.cat([x, encoded[-1]]) for x in target]):
        context = encoded[-1]
        if attention is not None:
            score = {
                "dot": lambda h, e: h @ e,
                "bilinear": lambda h, e: h @ attention.key.weight @ e,
                "concat": lambda h, e: attention.v((attention.query(h) + attention.key(e)).tanh())[
                    0
                ],
            }[attention.kind]
            context = mix([score(h, e) for e in encoded], encoded)
        states.append(body.combine(torch.cat([h, context])).tanh())
    return states


def mix(scores, values):
    return sum(p * value for p, value in zip(torch.stack(scores).softmax(0), values, strict=True))


def transformer(body, xs, _):
    scheme, heads, width = body.options.positions, body.options.heads, len(xs[0])

    def turn(vector, t):
        pairs = []
        for i in range(0, len(vector), 2):
            angle = t / 10000 ** (i / len(vector))
            cos, sin = math.cos(angle), math.sin(angle)
            pairs += [cos * vector[i] - sin * vector[i + 1], sin * vector[i] + cos * vector[i + 1]]
        return torch.stack(pairs) if scheme == "rope" else vector

    def position(t):
        waves = [
            (math.cos if i % 2 else math.sin)(t / 10000 ** (i // 2 * 2 / width))
            for i in range(width)
        ]
        return (
            body.table[t]
            if scheme == "learned"
            else xs[0].new_tensor(waves) * (scheme == "sinusoidal")
        )

    xs = [x + position(t) for t, x in enumerate(xs)]
    for block in body.blocks:
        parts = [block.mixer.project(block.norm(x)).view(3, heads, -1) for x in xs]
        for t in range(len(xs)):
            mixed = []
            for head in range(heads):
                query = turn(parts[t][0, head], t) / math.sqrt(width / heads)
                scores = [query @ turn(parts[s][1, head], s) for s in range(t + 1)]
                mixed.append(mix(scores, [parts[s][2, head] for s in range(t + 1)]))
            xs[t] = xs[t] + block.mixer.merge(torch.cat(mixed))
            xs[t] = xs[t] + block.feed_forward(xs[t])
    return [body.norm(x) for x in xs]


PLAIN = {
    "rnn:activation=tanh": recurrent,
    "rnn:activation=relu": recurrent,
    "lstm:": recurrent,
    "gru:": recurrent,
    "nnlm:window=3": nnlm,
    **{f"seq2seq:{kind}": seq2seq for kind in ("none", "dot", "bilinear", "concat")},
    **{
        f"transformer:heads=2,context=6,positions={scheme}": transformer
        for scheme in ("rope", "sinusoidal", "learned", "none")
    },
}


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float64, 1e-9), (torch.float32, 1e-4)])
@pytest.mark.parametrize("name", PLAIN)
@settings(max_examples=5)
@given(seed=st.integers(0, 999), layers=st.integers(1, 2), time=st.integers(1, 6))
def test_a_layer_equals_its_equations(name, dtype, tolerance, seed, layers, time):
    torch.manual_seed(seed)
    model = Model.resolve(REGISTRY, name, changes={"width": 8, "layers": layers, "dropout": 0})
    family = model.spec.build.__self__
    body = family.assemble(model.options, Vocabulary([])).network.body.to(dtype)
    x = torch.randn(3, time, 8, dtype=dtype, requires_grad=True)
    sources = torch.randint(time, (3,)) * family.needs_source

    states = body(x, sources) if family.needs_source else body(x)
    fast = torch.cat([row[source:] for row, source in zip(states, sources, strict=True)])
    rows = zip(x, sources.tolist(), strict=True)
    plain = torch.stack([h for row, source in rows for h in PLAIN[name](body, list(row), source)])

    inputs, cotangent = [x, *body.parameters()], torch.randn_like(fast)
    found, expected = ((y, torch.autograd.grad(y, inputs, cotangent)) for y in (fast, plain))
    torch.testing.assert_close(found, expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize(("width", "heads"), [(32, 4), (64, 4), (256, 4), (128, 1)])
def test_the_first_attention_layer_starts_on_the_last_few_words(width, heads):
    changes = {"width": width, "heads": heads, "dropout": 0}
    shares = []
    for init in "structured", "random":
        torch.manual_seed(0)
        model = Model.resolve(REGISTRY, f"transformer:init={init}", changes=changes)
        body = model.spec.build.__self__.assemble(model.options, Vocabulary([])).network.body
        del body.blocks[1:]
        x = torch.randn(64, 40, width, requires_grad=True)
        [gradient] = torch.autograd.grad(body(x)[:, -1], x, torch.randn(64, width))
        earlier = gradient[:, :-1].norm(dim=-1).mean(0)
        shares.append(earlier[-4:].sum() / earlier.sum())
    assert shares[0] > 0.5 > shares[1]
