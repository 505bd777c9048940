"""Measuring a network while it trains."""

import json
import runpy
import sys
from pathlib import Path

import pytest
import torch

import lmbench
from lmbench import InputError, Monitor, Results, subword

transformers = pytest.importorskip("transformers")
from lmbench.subword.backends.tokenizers import Tokenizers  # noqa: E402
from test_public import PAIR  # noqa: E402
from tiny import Nano, byte_level, checkpoint  # noqa: E402

TOKENS = len(byte_level())
ROWS = torch.randint(4, TOKENS, (32, 8), generator=torch.Generator().manual_seed(0))


@pytest.fixture
def tasks(write):
    return {
        "text": f"perplexity:{write('text.txt', 'the old dog runs near the mat.')}",
        "pairs": "pairs:" + str(write("pairs.csv", "good,bad\nthe dog,dog the\n")),
    }


def gpt2():
    return transformers.AutoModelForCausalLM.from_pretrained(checkpoint("gpt2")).train()


class Caching(Nano):
    """It keeps a tensor from its first call, as rotary embeddings do, and draws random numbers."""

    def forward(self, idx, targets=None):
        if not hasattr(self, "scale"):
            self.scale = 1 + torch.rand(()) / 1e6
        return self.scale * super().forward(idx, idx)[0], None


def same_weights(one, other):
    return all(map(torch.equal, one.state_dict().values(), other.state_dict().values()))


@pytest.mark.parametrize("make", [gpt2, lambda: Caching(TOKENS)])
def test_training_with_a_monitor_gives_the_same_weights_bit_for_bit(make, tasks):
    def trained(monitor):
        network, curve = make(), []
        torch.manual_seed(1)
        optimiser = torch.optim.AdamW(network.parameters(), 0.01)
        model = monitor and subword.wrap(network, byte_level())
        for step in range(3):
            ids = ROWS[torch.randint(len(ROWS), (4,))]
            with torch.autocast("cpu"):
                loss = network(ids)[0].float().log_softmax(2).gather(2, ids[..., None]).mean()
                curve += [monitor(model, step=step)] if monitor else []
            loss.backward()
            curve += [monitor(model, step=step)] if monitor else []
            optimiser.step()
            optimiser.zero_grad()
        return network, curve

    (watched, curve), (alone, _) = trained(Monitor(tasks)), trained(None)
    assert same_weights(watched, alone)
    assert not same_weights(watched, make())
    assert len({point["text/perplexity"] for point in curve}) == 3


def test_items_are_read_and_tokenised_once_and_score_as_in_a_run(tasks, tmp_path, monkeypatch):
    model = subword.wrap(gpt2(), byte_level())
    tasks["agreement"] = "agreement:1,trained=1,sets=2,steps=1"
    expected = {
        f"{run.task}/{name}": value
        for run in lmbench.run(model, tasks).runs
        for name, value in run.metrics.items()
    }
    monitor = Monitor(tasks)
    assert monitor(model, step=0) == expected
    assert "agreement/distance 1/accuracy" in Monitor(tasks, slices=True)(model, step=0)
    (tmp_path / "text.txt").unlink()
    monkeypatch.setattr(Tokenizers, "encode", pytest.fail)
    assert monitor(model, step=torch.tensor(1)) == expected


def test_the_file_is_valid_after_each_call_and_outlasts_a_restart(tasks, tmp_path, caplog):
    out, network = tmp_path / "curve.json", gpt2()
    model = subword.wrap(network, byte_level(), name="mine")

    def curve():
        runs = [run for run in Results.load(out).runs if run.task == "text"]
        assert {run.model for run in runs} == {"mine"}
        return {run.step: run.metrics.get("perplexity") for run in runs}

    monitor = Monitor(tasks, out=out)
    first = monitor(model, step=0)["text/perplexity"]
    assert curve() == {0: first}
    monitor(model, step=10)
    monitor(model, step=20)

    network.lm_head.weight.data *= 2
    restarted = Monitor(tasks, out=out)
    second = restarted(model, step=10)["text/perplexity"]
    assert second != first
    assert curve() == {0: first, 10: second, 20: first}

    network.lm_head.weight.data.fill_(torch.nan)
    assert restarted(model, step=30) == {}
    assert "at step 30" in caplog.text
    assert len(Results.load(out).runs) == 8


def test_a_file_that_cannot_be_written_is_tried_again(tasks, tmp_path, caplog):
    out, model = tmp_path / "curve.json", subword.wrap(gpt2(), byte_level())
    monitor = Monitor(tasks, out=out)
    out.mkdir()
    assert monitor(model, step=0)
    assert "tried again" in caplog.text
    out.rmdir()
    monitor(model, step=1)
    assert [run.step for run in Results.load(out).runs] == [0, 0, 1, 1]


def test_bad_input_is_refused_before_training(tasks, write):
    with pytest.raises(InputError, match="unknown task"):
        Monitor(["blimpp"])
    with pytest.raises(InputError, match="a result file"):
        Monitor(tasks, out=write("notes.json", "my notes"))
    with pytest.raises(InputError, match="no weights to monitor"):
        Monitor(tasks)("lstm", step=0)


def test_the_trainers_callback_logs_metrics_and_changes_nothing_else(tasks, tmp_path):
    pytest.importorskip("accelerate")

    def trained(monitor):
        settings = transformers.TrainingArguments(
            tmp_path / "run", max_steps=3, logging_steps=1, save_steps=2, use_cpu=True, bf16=True
        )
        rows = [{"input_ids": row, "labels": row} for row in ROWS]
        trainer = transformers.Trainer(
            gpt2(), settings, train_dataset=rows, processing_class=byte_level()
        )
        if monitor:
            trainer.add_callback(monitor.callback(trainer, every=2))
        trainer.train()
        return trainer

    def logged(trainer, key):
        return {entry["step"]: entry[key] for entry in trainer.state.log_history if key in entry}

    monitor = Monitor(tasks)
    watched, alone = trained(monitor), trained(None)
    assert same_weights(watched.model, alone.model)
    assert logged(watched, "loss") == logged(alone, "loss")
    curve = logged(watched, "text/perplexity")
    assert list(curve) == [0, 2, 3]
    assert {run.details["kernels"] for run in monitor.results.runs} != {"plain"}
    [saved] = lmbench.run(f"hf:{tmp_path / 'run/checkpoint-2'}", tasks["text"]).runs
    assert (saved.step, saved.metrics["perplexity"]) == (2, pytest.approx(curve[2], rel=1e-5))


def test_the_example_draws_its_curves(write, tmp_path, monkeypatch):
    source = (Path(__file__).parents[1] / "examples/monitor.py").read_text()
    short = source.replace("16, 1000, 200", "2, 2, 1").replace("sets=50", "sets=2,steps=1")
    text, blimp = (
        write("text.txt", "the old dog runs.\n" * 40),
        write("b/a.jsonl", json.dumps(PAIR)),
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["monitor.py", str(text), str(blimp.parent)])
    runpy.run_path(str(write("example.py", short)))
    assert [run.step for run in Results.load("curve.json").runs] == [0, 0, 1, 1, 2, 2]
    assert "<svg" in Path("curve.html").read_text("utf-8")


def test_a_restart_refuses_other_items_under_one_name(tmp_path):
    out = tmp_path / "curve.json"
    lmbench.run("uniform", {"p": "parity:rows=2,steps=1"}, out=out)
    assert len(Monitor({"p": "parity:rows=2,steps=1"}, out=out).results.runs) == 1
    with pytest.raises(lmbench.InputError, match="holds p with other items"):
        Monitor({"p": "reversal:rows=2,steps=1"}, out=out)
