"""The GPU paths. They skip where there is none, which `make gpu` does not allow."""

import random

import numpy as np
import pytest
import torch

import lmbench
from lmbench.neural import graphs
from lmbench.testing import assert_conforms
from support import MIXERS, NEURAL, NGRAMS, build, logprobs
from test_ngram import zipf_lines

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
TASK = "copying:4,trained=6,steps=30,sets=20"


@pytest.mark.parametrize("name", NGRAMS + NEURAL + MIXERS)
def test_every_family_conforms_and_agrees_with_the_cpu(name):
    verdicts = assert_conforms(name, device="cuda", examples=10)
    assert (verdicts[-1].check, verdicts[-1].status) == ("CPU and GPU", "passed")


@pytest.mark.parametrize(
    "name", ["ngram:5", *(f"{n}:steps=100" for n in ("nnlm", "rnn", "lstm", "gru", "transformer"))]
)
def test_a_model_trained_on_text_scores_alike_on_both(name, write, tmp_path):
    lines = [*zipf_lines(2000), " ".join(zipf_lines(40))]
    lmbench.train(name, write("t.txt", "\n".join(lines)), out=tmp_path / "m", device="cuda")
    cpu, gpu = (
        logprobs(build(f"saved:{tmp_path}/m", device=device), *lines) for device in ("cpu", "cuda")
    )
    assert np.abs(cpu - gpu).max() < 1e-3


@pytest.mark.parametrize("name", ["nnlm", "rnn", "lstm", "gru", "seq2seq", "transformer", *MIXERS])
def test_a_replayed_graph_trains_as_eager_steps_do(name, monkeypatch):
    [graphed] = lmbench.run(name, TASK, seeds=1, device="cuda").runs
    monkeypatch.setattr(graphs, "WARM_UP", -1)
    [eager] = lmbench.run(name, TASK, seeds=1, device="cuda").runs
    assert (graphed.details["cuda_graph"], eager.details["cuda_graph"]) == (True, False)
    assert np.array(graphed.curves) == pytest.approx(np.array(eager.curves), abs=1e-3)


@pytest.mark.parametrize(
    "habit", [lambda x: x * (x.sum().item() != 0), lambda x: x * (1 + 0 * random.random())]
)
def test_a_module_that_a_graph_would_freeze_runs_eagerly(habit):
    class Restless(torch.nn.Module):
        forward = staticmethod(habit)

    [run] = lmbench.run(lambda options: Restless(), TASK, seeds=1, device="cuda").runs
    assert (run.status, run.details["cuda_graph"]) == ("ok", False)


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="there is only one GPU")
def test_one_process_captures_graphs_on_two_gpus():
    runs = [lmbench.run("lstm", TASK, seeds=1, device=f"cuda:{n}").runs[0] for n in (0, 1)]
    assert [run.details["cuda_graph"] for run in runs] == [True, True]
    assert np.array(runs[1].curves) == pytest.approx(np.array(runs[0].curves), abs=1e-3)


def test_workers_learn_the_probes_on_the_gpu():
    results = lmbench.run(["lstm", "ngram"], ["agreement", "gradient-flow"], seeds=2, device="cuda")
    done = [run for run in results.runs if run.status == "ok"]
    assert [run.provenance.device[:4] for run in done] == ["cuda"] * 6
    assert (
        min(part.metrics["accuracy"] for run in done[:2] for part in run.slices if part.trained)
        >= 0.95
    )


def test_pretrained_models_score_alike_on_both():
    pytest.importorskip("transformers")
    from tiny import CAUSAL, MASKED, checkpoint

    texts = ["the mat", "the matrix runs.", "dog", "the dogs run near the old matrix today"]
    for kind in CAUSAL | MASKED:
        for part in texts, texts[:1] * 2 + ["the dog"]:
            cpu, gpu = (
                logprobs(build(f"hf:{checkpoint(kind)}", device=device), *part, whole_words=True)
                for device in ("cpu", "cuda")
            )
            assert np.abs(cpu - gpu).max() < 1e-3, kind
