"""Sequence mixers: against their equations and transformers, in hybrids, and by size."""

import math
import sys

import pytest
import torch
from torch import nn
from torch.nn import functional

import lmbench
from lmbench import InputError, neural
from lmbench.api import Budget
from lmbench.errors import PluginError
from lmbench.neural.optimiser import Optimiser
from lmbench.registry import Model
from lmbench.testing import assert_conforms
from lmbench_models.mixers import delta, mamba
from support import MIXERS, REGISTRY, build, logprobs

LINES = ["a b c d e f g h i", "b c a"]
REFERENCE = "step-by-step reference"


def mixer(name, width=16):
    torch.manual_seed(0)
    model = Model.resolve(REGISTRY, name, changes={"width": width, "heads": 2})
    return model.spec.build.__self__.make_mixer(model.options)


def untrained(name):
    return build(name, LINES, budget=Budget(0)).description


def assert_same(one, other, x, parameters=(), tolerance=1e-9):
    cotangent = torch.randn_like(one)
    found, expected = (
        (y, torch.autograd.grad(y, [x, *parameters], cotangent)) for y in (one, other)
    )
    torch.testing.assert_close(found, expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("name", MIXERS)
def test_a_mixer_passes_the_whole_kit(name):
    small = f"{name}{',' if ':' in name else ':'}width=8,heads=2"
    small += "" if name == "hybrid" else ",layers=1"
    verdicts = assert_conforms(small, device="cpu", examples=1)
    assert {v.check for v in verdicts if v.status != "passed"} <= {"window", "CPU and GPU"}


@pytest.mark.parametrize("time", [1, 32, 33, 101])
@pytest.mark.parametrize(
    "name", [*MIXERS[:-1], "deltanet:negative=true,conv=0", "transformer:window=40"]
)
def test_the_chunked_form_equals_a_loop_over_the_equations(name, time):
    layer = mixer(name).double()
    x = torch.randn(2, time, 16, dtype=torch.float64, requires_grad=True)
    assert_same(layer(x), layer.step_by_step(x), x, [*layer.parameters()])


@pytest.mark.parametrize(("size", "time"), [(1, 5), (4, 2), (4, 9)])
def test_the_convolution_equals_torchs(size, time):
    conv = neural.CausalConv(6, size).double()
    x = torch.randn(2, time, 6, dtype=torch.float64, requires_grad=True)
    padded = functional.pad(x.mT, (size - 1, 0))
    plain = functional.conv1d(padded, conv.weight[:, None], conv.bias, groups=6).mT
    assert_same(conv(x), plain, x, [conv.weight, conv.bias])


def test_linear_attention_is_attention_with_another_kernel():
    layer = mixer("linear-attention").double()
    x = torch.randn(2, 70, 16, dtype=torch.float64, requires_grad=True)
    q, k, v = layer.conv(layer.project(x)).view(2, 70, 3, 2, 8).permute(2, 0, 3, 1, 4)
    scores = ((functional.elu(q) + 1) @ (functional.elu(k) + 1).mT).tril()
    mixed = scores / (scores.sum(-1, keepdim=True) + 1e-6) @ v
    assert_same(layer(x), layer.merge(mixed.transpose(1, 2).flatten(2)), x)


def test_mamba2_equals_the_layer_in_transformers():
    module = pytest.importorskip("transformers.models.mamba2.modeling_mamba2")
    ours = mixer("mamba2")
    sizes = {"hidden_size": 16, "num_heads": 2, "head_dim": 8, "state_size": 8}
    theirs = module.Mamba2Mixer(module.Mamba2Config(**sizes, expand=1, n_groups=1), 0)
    for vector in ours.skip, ours.norm.weight:
        nn.init.normal_(vector)
    weights = {
        "in_proj.weight": torch.cat([ours.gate.weight, ours.project.weight, ours.step.weight]),
        "conv1d.weight": ours.conv.weight[:, None],
        "conv1d.bias": ours.conv.bias,
        "dt_bias": ours.decay.bias,
        "A_log": ours.decay.log_rate,
        "D": ours.skip,
        "norm.weight": ours.norm.weight,
        "out_proj.weight": ours.merge.weight,
    }
    theirs.load_state_dict(weights)
    x = torch.randn(2, 101, 16, requires_grad=True)
    assert_same(ours(x), theirs.eval()(x), x, tolerance=1e-4)


def test_gated_deltanet_equals_the_layer_of_qwen3_next_in_transformers():
    module = pytest.importorskip("transformers.models.qwen3_next.modeling_qwen3_next")
    ours = mixer("deltanet:gated=true")
    heads = {"linear_num_key_heads": 2, "linear_num_value_heads": 2}
    sizes = {"hidden_size": 16, "linear_key_head_dim": 8, "linear_value_head_dim": 8}
    config = module.Qwen3NextConfig(**heads, **sizes, rms_norm_eps=1e-5)
    theirs = module.Qwen3NextGatedDeltaNet(config, 0)
    nn.init.zeros_(ours.conv.bias)  # Theirs has none.

    def by_head(*matrices, parts):
        return torch.cat(matrices).view(parts, 2, -1, 16).transpose(0, 1).reshape(-1, 16)

    weights = {
        "in_proj_qkvz.weight": by_head(ours.project.weight, ours.gate.weight, parts=4),
        "in_proj_ba.weight": by_head(ours.beta.weight, ours.step.weight, parts=2),
        "conv1d.weight": ours.conv.weight[:, None],
        "dt_bias": ours.decay.bias,
        "A_log": ours.decay.log_rate,
        "norm.weight": ours.norm.weight,
        "out_proj.weight": ours.merge.weight,
    }
    theirs.load_state_dict(weights)
    x = torch.randn(2, 101, 16, requires_grad=True)
    assert_same(ours(x), theirs.eval()(x), x, tolerance=1e-4)


@pytest.mark.parametrize("strength", [30, 1e4, 1e30])
@pytest.mark.parametrize("module", [mamba, delta])
def test_strong_decays_stay_finite_and_right(module, strength):
    torch.manual_seed(0)
    x = torch.randn(5, 1, 100, 2, 4, requires_grad=True)
    q, k, v, beta, sometimes = x[0], delta.unit(x[1]), x[2], x[3, ..., :1], x[4, ..., :1]
    log_decay = -torch.where(sometimes > 1, strength, 0.01 * sometimes.abs())
    inputs = (q, k, v, 2 * beta.sigmoid()) if module is delta else (q, k, v)
    fast, plain = (form(*inputs, log_decay) for form in (module.chunked, module.looped))
    assert torch.autograd.grad(fast.sum(), x)[0].isfinite().all()
    torch.testing.assert_close(fast, plain, rtol=1e-3, atol=1e-3)


def test_only_the_negative_delta_rule_lets_beta_pass_one():
    def largest_beta(name):
        betas = []
        mixer(name)(torch.randn(4, 50, 16), lambda q, k, v, beta, _: betas.append(beta) or v)
        return betas[0].max()

    assert largest_beta("deltanet") < 1 < largest_beta("deltanet:negative=true") < 2


def test_a_window_of_three_sees_three_words():
    x = torch.randn(1, 70, 16, requires_grad=True)
    [gradient] = torch.autograd.grad(mixer("transformer:window=3")(x)[0, 33].sum(), x)
    assert gradient[0].any(-1).nonzero().flatten().tolist() == [31, 32, 33]


@pytest.mark.parametrize(
    ("name", "state"),
    [
        ("rnn:8,layers=2", 16),
        ("gru:8", 8),
        ("lstm:8", 16),
        ("nnlm:8,window=4", 24),
        ("transformer:8", 2 * 2 * 8 * 9),
        ("transformer:8,context=6", 2 * 2 * 8 * 5),
        ("transformer:8,window=4,conv=2,layers=1", 2 * 8 * 3 + 24),
        ("linear-attention:8,conv=0,layers=1", 4 * 2 * 3),
        ("mamba2:8,layers=1", 4 * 2 * 2 + 3 * 12),
        ("deltanet:8,heads=1,conv=0", 2 * 8 * 8),
        ("hybrid:deltanet attention:window=3,width=8,conv=0,layers=3", 16 + 32 + 16),
    ],
)
def test_the_state_counts_the_numbers_that_are_carried(name, state):
    assert untrained(name).state == state


@pytest.mark.parametrize(
    ("name", "unit"),
    [("lstm:layers=1", 1), ("transformer:heads=3", 6), ("hybrid:mamba2 attention", 8)],
)
def test_parameters_picks_the_nearest_valid_width(name, unit):
    chosen = untrained(f"{name},parameters=30000")
    width = chosen.options["width"]
    sizes = [untrained(f"{name},width={width + step}").parameters for step in (-unit, 0, unit)]
    assert chosen.parameters == sizes[1] == min(sizes, key=lambda size: abs(size - 30000))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("lstm:32,parameters=9000", "only one of the two"),
        ("transformer:parameters=10", "the nearest, 8, gives"),
        ("mamba2:30", "multiple of 4"),
        ("hybrid:mamba attention", "mamba2"),
        ("hybrid:lstm attention", "lstm is a whole model"),
        ("hybrid:mamba2 attention,layers=1", "at least 2 layers"),
        ("hybrid:mamba2:width=32 attention", "all layers share width"),
        ("hybrid:attention:positions=learned", "rope or none"),
    ],
)
def test_options_that_do_not_go_together_are_refused(name, message):
    with pytest.raises(InputError, match=message):
        untrained(name)


def test_a_hybrid_of_one_mixer_is_that_family():
    one, other = (
        build(f"{name},width=8,lr=0.01,context=4", LINES, budget=Budget(3))
        for name in ("deltanet:gated=true", "hybrid:deltanet:gated=true,layers=2")
    )
    assert logprobs(one, *LINES).tolist() == logprobs(other, *LINES).tolist()


PLUGIN = """
from dataclasses import dataclass
import torch
from lmbench import neural

@dataclass(frozen=True)
class Options(neural.StackOptions):
    rank: int = neural.AUTO

class Mean(torch.nn.Module):
    def __init__(self, options):
        super().__init__()
        self.factor = torch.nn.Parameter(torch.randn(options.width, options.rank) / 8)

    def forward(self, x):
        return x.cumsum(1) @ self.factor @ self.factor.T

mean = neural.Family("mean", "", mixer=Mean, options=Options, defaults=lambda *_: {"rank": 3})
"""


def test_a_hybrid_holds_a_mixer_from_a_file_in_workers_and_when_saved(write, tmp_path):
    plugins, task = [write("mean.py", PLUGIN)], "agreement:1,steps=3,sets=4"
    name = "hybrid:mean mamba2,parameters=3000"
    runs = lmbench.run(name, task, plugins=plugins, seeds=2, jobs=2, device="cpu").runs
    assert [run.status for run in runs] == ["ok", "ok"]
    assert runs[0].state is None  # This mixer does not say.
    lmbench.train(name, task=task, plugins=plugins, out=tmp_path / "m", device="cpu")
    [saved] = lmbench.run(f"saved:{tmp_path}/m", task, plugins=plugins, seeds=1).runs
    assert (saved.parameters, saved.metrics) == (runs[0].parameters, runs[0].metrics)
    with pytest.raises(InputError, match="mean"):
        lmbench.run(f"saved:{tmp_path}/m", task)


def test_resuming_a_hybrid_depends_on_the_code_of_its_mixers(write):
    path = write("mean.py", PLUGIN)
    registry = type(REGISTRY)([path])
    assert path in registry.sources("model", "hybrid")
    assert path not in registry.sources("model", "mamba2")


def test_a_declared_parameter_takes_no_weight_decay():
    exempt, plain = nn.Linear(2, 2), nn.Linear(2, 2)
    exempt.no_weight_decay = lambda: ["weight"]
    network = nn.Sequential(exempt, plain)
    before = exempt.weight.clone(), plain.weight.clone()
    Optimiser(network, decay=0.5).step(0 * network(torch.ones(2)).sum(), 1.0)
    torch.testing.assert_close((exempt.weight, plain.weight), (before[0], before[1] / 2))
    exempt.no_weight_decay = lambda: ["wieght"]
    with pytest.raises(PluginError, match="wieght"):
        Optimiser(network, decay=0.5)


def test_a_family_declares_its_devices():
    def family(devices):
        return neural.Family("mine", "", lambda options: nn.Tanh(), devices=devices)

    absent = "cuda" if torch.backends.mps.is_available() else "mps"
    with pytest.raises(InputError, match=f"needs {absent}"):
        lmbench.check(family((absent,)))
    with pytest.raises(PluginError, match="devices"):
        family("cpu")


@pytest.fixture
def template(tmp_path, monkeypatch):
    """The default template as a module, after replacing some of its mixer's code."""

    def load(old="", new=""):
        folder = lmbench.new("trial", tmp_path)
        path = folder / "lmbench_trial/mixer.py"
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))
        monkeypatch.syspath_prepend(folder)
        return __import__("lmbench_trial")

    yield load
    for name in "lmbench_trial", "lmbench_trial.mixer":
        sys.modules.pop(name, None)


@pytest.mark.parametrize(
    ("old", "new", "detail"),
    [
        ("", "", ""),
        ("total.exp() * state", "state", "at length 33: the output"),
        ("[:, :, -1:]", "[:, :, -1:].detach()", "at length 33: the gradient of the input"),
    ],
    ids=["sound", "no decay between chunks", "no gradient between chunks"],
)
def test_a_fault_between_chunks_fails_the_reference_check(template, old, new, detail):
    plugins = [template(old, new)]
    verdicts = lmbench.check("trial:8,layers=1", plugins=plugins, examples=1, device="cpu")
    failed = {v.check: v.detail for v in verdicts if v.status == "failed"}
    [verdict] = [v for v in verdicts if v.check == REFERENCE]
    assert verdict.status == ("failed" if detail else "passed")
    assert detail in verdict.detail
    assert set(failed) <= {REFERENCE, "finite differences"}


def test_the_whole_network_template_is_offered_too(cli, monkeypatch, tmp_path):
    assert cli("new", "whole", "--whole-network").status == 0
    monkeypatch.syspath_prepend(tmp_path / "whole")
    plugins = [__import__("lmbench_whole")]
    [run] = lmbench.run("whole:8", "agreement:1,steps=2,sets=2", plugins=plugins, seeds=1).runs
    assert math.isfinite(run.metrics["accuracy"])
