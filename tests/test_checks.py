"""The conformance kit, tried on broken models."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

import lmbench
import lmbench.api
from lmbench import hookimpl
from lmbench.neural import Family
from lmbench.testing import assert_conforms


class WrongBackward(torch.autograd.Function):
    forward = staticmethod(lambda ctx, x: 2 * x)
    backward = staticmethod(lambda ctx, gradient: gradient)


def module(fault):
    class Faulty(nn.Module):
        def __init__(self, options):
            super().__init__()
            self.gain = nn.Parameter(torch.ones(options.width))

        def forward(self, x):
            return fault(x, self.gain)

    return Family("faulty", "", Faulty)


def tampering(change):
    class Wrapper:
        @hookimpl(wrapper=True)
        def lmbench_score(self, requests):
            scores = yield
            return replace(scores, logprobs=change(scores.logprobs, requests))

    return Wrapper()


def failures(model, plugins=()):
    verdicts = lmbench.check(model, device="cpu", plugins=plugins)
    assert all(verdict.detail for verdict in verdicts if verdict.status != "passed")
    return {verdict.check: verdict.detail for verdict in verdicts if verdict.status == "failed"}


@pytest.mark.parametrize(
    ("fault", "caught_by"),
    [
        (lambda x, gain: gain * x, set()),
        (lambda x, gain: gain * (x + x.roll(-1, 1)), {"no look-ahead", "batch, order and padding"}),
        (lambda x, gain: gain * x.cumsum(1) / x.shape[1], {"batch, order and padding"}),
        (lambda x, gain: nn.functional.dropout(gain * x), {"determinism"}),
        (lambda x, gain: WrongBackward.apply(gain * x), {"finite differences"}),
        (lambda x, gain: gain.detach() * x, {"every parameter learns"}),
        (lambda x, gain: gain * x * math.nan, {"valid scores"}),
        (
            lambda x, gain: (
                gain * x
                + np.random.default_rng().random() * x.requires_grad * (x.dtype == torch.float32)
            ),
            {"same seed, same model"},
        ),
    ],
    ids=["sound", "peeking", "padding", "dropout", "backward", "detached", "nan", "unseeded"],
)
def test_a_faulty_module_fails_the_right_checks(fault, caught_by):
    assert set(failures(module(fault))) == caught_by


@pytest.mark.parametrize(
    ("change", "check", "detail"),
    [
        (lambda x, _: x - 0.01, "normalisation", "after '', next words sum to 0.990"),
        (lambda x, _: x / math.log(10), "normalisation", "base-10"),
        (
            lambda x, r: np.where(r.lengths[r.owners] > 2, np.nan, x),
            "valid scores",
            "NaN for 'the the the'",
        ),
        (
            lambda x, r: x - (r.context * (r.lengths > 1))[r.owners],
            "chain rule",
            "with 'the' as context",
        ),
    ],
)
def test_faulty_scores_fail_with_the_smallest_input(change, check, detail):
    found = failures("ngram", [tampering(change)])
    assert list(found) == [check]
    assert detail in found[check]


def test_a_window_that_is_declared_too_small_is_caught():
    class Boastful:
        @hookimpl
        def lmbench_models(self):
            properties = lmbench.api.Properties(window=1, normalised=False)
            return [
                lmbench.api.ModelSpec("boast", "", lmbench.api.NoOptions, lambda *_: 0, properties)
            ]

        @hookimpl
        def lmbench_score(self, requests):
            return lmbench.api.Scores(-1.0 * requests.texts.ids.positions[requests.targets])

    assert list(failures("boast", [Boastful()])) == ["window"]


def test_a_load_that_loses_something_is_caught():
    class Forgetful:
        @hookimpl(wrapper=True)
        def lmbench_load(self):
            model = yield
            model.network.bias.data.zero_()
            return model

    assert list(failures("lstm:8", [Forgetful()])) == ["save and load"]


def test_the_pytest_helper_and_the_command_fail(cli, write):
    with pytest.raises(AssertionError, match="no gradient reaches"):
        assert_conforms(module(lambda x, gain: gain.detach() * x))
    write(
        "p.py",
        "import lmbench\n@lmbench.hookimpl(wrapper=True)\n"
        "def lmbench_score():\n    yield\n    return []",
    )
    assert cli("check", "uniform", "--plugin", "p.py").status == 1
    assert cli("check", "uniform").status == 0
