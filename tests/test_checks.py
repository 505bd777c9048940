"""The conformance kit, tried on broken models."""

import math
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import lmbench
import lmbench.api
from lmbench import hookimpl
from lmbench.api import ModelSpec, NoOptions, Properties
from lmbench.neural import Family, Options
from lmbench.testing import assert_conforms


class WrongBackward(torch.autograd.Function):
    forward = staticmethod(lambda ctx, x: 2 * x)
    backward = staticmethod(lambda ctx, gradient: gradient)


def module(fault, **settings):
    class Faulty(nn.Module):
        def __init__(self, options):
            super().__init__()
            self.gain = nn.Parameter(torch.ones(options.width))

        def forward(self, x):
            return fault(x, self.gain)

    return Family("faulty", "", Faulty, **settings)


def tampering(change):
    class Wrapper:
        @hookimpl(wrapper=True)
        def lmbench_score(self, requests):
            scores = yield
            return replace(scores, logprobs=change(scores.logprobs, requests))

    return Wrapper()


def failures(model, plugins=(), examples=25):
    verdicts = lmbench.check(model, device="cpu", plugins=plugins, examples=examples)
    assert all(verdict.detail for verdict in verdicts if verdict.status != "passed")
    return {verdict.check: verdict.detail for verdict in verdicts if verdict.status == "failed"}


@pytest.mark.parametrize(
    ("fault", "caught_by"),
    [
        (lambda x, gain: gain * x, set()),
        (lambda x, gain: gain * (x + x.roll(-1, 1)), {"no look-ahead", "batch, order and padding"}),
        (
            lambda x, gain: gain * x.cumsum(1) / x.shape[1],
            {"no look-ahead", "batch, order and padding"},
        ),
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


def peeking(first, last=math.inf, ahead=1):
    """The states from `first` to `last` read the input `ahead` places on: 1 is the target."""

    def fault(x, gain):
        time = torch.arange(x.shape[1])[:, None]
        later = nn.functional.pad(x, (0, 0, 0, ahead))[:, ahead:]
        return gain * (x + later * ((time >= first) & (time <= last)))

    return fault


def chunked(size):
    """Attention within chunks, with a causal mask in the first one only."""

    def fault(x, gain):
        attend = nn.functional.scaled_dot_product_attention
        chunks = enumerate(x.split(size, 1))
        return gain * torch.cat([attend(c / 4, c / 4, c, is_causal=n == 0) for n, c in chunks], 1)

    return fault


@dataclass(frozen=True)
class ShortContext(Options):
    context: int = 64


def longest_row(options, training):
    return {"context": int(training.rows.texts.ids.lengths.max())}


LEAKS = {
    "from 32": module(peeking(32)),
    "from 256": module(peeking(256)),
    "at 0": module(peeking(0, 0)),
    "at 189": module(peeking(189, 189)),
    "at 256, far ahead": module(peeking(256, 256, ahead=20)),
    **{f"chunks of {size}": module(chunked(size)) for size in (16, 32, 64, 128)},
    "automatic context": module(peeking(200), defaults=lambda *_: {"context": 64}),
    "default context": module(peeking(200), options=ShortContext),
    "context of the rows": module(peeking(200), defaults=longest_row),
}


@pytest.mark.parametrize("name", LEAKS)
def test_a_leak_is_found_wherever_it_begins(name):
    assert "no look-ahead" in failures("faulty:8", [LEAKS[name]], examples=1)


def test_a_module_that_can_read_only_its_default_context_passes():
    table = torch.linspace(0, 1, 64)[:, None]
    limited = module(lambda x, gain: gain * x + table[: x.shape[1]], options=ShortContext)
    assert not failures(limited, examples=1)


def test_scores_that_favour_the_word_asked_about_at_one_late_position_fail():
    def favour(logprobs, requests):
        positions = requests.texts.ids.positions[requests.targets]
        return np.where(positions == 200, logprobs / 2, logprobs)

    assert "(200 words)" in failures("ngram", [tampering(favour)], examples=1)["normalisation"]


def test_a_shared_prefix_that_saw_one_texts_next_word_fails():
    class Sharing:
        def score(self, requests):
            seen = {}
            for context, target, _ in requests:
                words = context + target
                places = range(len(context), len(words))
                favoured = {n: seen.setdefault(words[:n], words[n]) for n in places if n >= 200}
                yield [-1 if favoured.get(n) == words[n] else -9 for n in places]

    spec = ModelSpec("sharing", "", NoOptions, lambda *_: Sharing(), Properties(normalised=False))
    assert list(failures(spec, examples=1)) == ["batch, order and padding"]


@pytest.mark.parametrize(
    ("change", "check"),
    [
        (lambda x, r: x - ((r.context > 200) & (r.lengths > 1))[r.owners], "chain rule"),
        (lambda x, r: x - (len(r) > 2 and r.lengths.max() > 200), "batch, order and padding"),
    ],
)
def test_faults_that_show_only_in_long_texts(change, check):
    assert list(failures("ngram", [tampering(change)], examples=1)) == [check]


def test_a_copy_that_differs_only_in_late_positions_fails():
    class Forgetful:
        @hookimpl(wrapper=True)
        def lmbench_load(self):
            model = yield
            model.network.body.table.data[200:] = 0
            return model

    found = failures("transformer:8,positions=learned,layers=1", [Forgetful()], examples=1)
    assert list(found) == ["save and load"]


def test_the_gradients_of_late_positions_are_checked():
    def late(change):
        return module(lambda x, gain: torch.cat([x[:, :128], change(gain * x[:, 128:])], 1))

    assert list(failures(late(WrongBackward.apply), examples=1)) == ["finite differences"]
    assert not failures(late(torch.relu), examples=1)


def test_the_longest_text_is_printed(cli):
    assert re.search(r"no look-ahead +passed +288", cli("check", "uniform").out)


def normalisation(model, plugins=()):
    verdicts = lmbench.check(model, device="cpu", plugins=plugins, examples=1)
    return next(verdict for verdict in verdicts if verdict.check == "normalisation")


@pytest.mark.parametrize(
    ("changes", "status", "detail"),
    [
        ({}, "passed", ""),
        ({"math.log(": "math.log2("}, "failed", "base-2"),
        ({"math.log(": "math.log10("}, "failed", "next words sum to 3.1"),
        ({"math.log(": "math.log2(", "(len(counts) + 1)": "len(counts)"}, "failed", "base-2"),
        ({"(len(counts) + 1)": "1000"}, "partial", "no lmbench_vocabulary"),
    ],
)
def test_the_tutorials_unigram_needs_no_vocabulary_to_be_checked(write, changes, status, detail):
    page = (Path(__file__).parents[1] / "docs/plugins.md").read_text("utf-8")
    code = page.split('title="unigram.py"')[1].split("```")[0]
    for old, new in changes.items():
        assert old in code
        code = code.replace(old, new)
    verdict = normalisation("unigram", [write("unigram.py", code)])
    assert verdict.status == status
    assert detail in verdict.detail


def test_a_pretrained_model_without_a_vocabulary_never_passes_as_normalised():
    pytest.importorskip("transformers")
    from tiny import checkpoint

    name = f"hf:{checkpoint('gpt2')}"
    assert normalisation(name).status == "partial"
    verdict = normalisation(name, [tampering(lambda x, _: x / math.log(2))])
    assert verdict.status == "failed"
    assert "another base" in verdict.detail


def test_a_check_is_skipped_where_the_model_does_not_apply():
    class Declining:
        @hookimpl(wrapper=True)
        def lmbench_differentiable(self):
            yield
            raise lmbench.api.NotApplicableError("it is served from elsewhere")

    verdicts = lmbench.check("uniform", plugins=[Declining()], examples=1)
    [verdict] = [verdict for verdict in verdicts if verdict.check == "finite differences"]
    assert (verdict.status, verdict.detail) == ("skipped", "it is served from elsewhere")
