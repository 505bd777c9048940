"""What earlier releases wrote opens whole, and still does its job."""

import json
from pathlib import Path

import pytest

import lmbench
from lmbench import Results

RELEASED = Path(__file__).parent / "released" / "0.1.0"


@pytest.fixture(autouse=True)
def in_the_folder(monkeypatch):
    monkeypatch.chdir(RELEASED)


def holds(whole, part):
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


@pytest.mark.parametrize("name", ["baseline.json", "assorted.json", "models.json"])
def test_a_result_file_opens_whole(name, tmp_path):
    written, results = json.loads(Path(name).read_text("utf-8")), Results.load(name)
    assert written.pop("schema") == 1
    assert holds(json.loads(results.to_json()), written)
    results.save(tmp_path / name)
    assert Results.load(tmp_path / name) == results
    assert "learning rate" in lmbench.format_results(results)
    assert lmbench.mistakes(name)


def test_an_old_file_is_shown_as_its_tasks_would_declare_it():
    page = lmbench.report(["baseline.json", "assorted.json"])
    assert "log10 of the gradient norm by lag" in page
    assert "perplexity without unknown words" in page


def test_saved_models_score_as_they_did():
    before = Results.load("models.json").runs
    models = list(dict.fromkeys(run.model for run in before))
    after = lmbench.run(models, list(dict.fromkeys(run.task for run in before)), device="cpu").runs
    assert len(models) == 9
    for old, new in zip(before, after, strict=True):
        assert (new.model, new.status) == (old.model, old.status)
        assert new.metrics == pytest.approx(old.metrics, rel=1e-5)


def test_an_old_baseline_passes_the_same_models():
    new = lmbench.run(suite="suite.toml", threads=1, jobs=1, device="cpu")
    findings = lmbench.compare("baseline.json", new).findings
    assert len(findings) == 8
    assert not any(finding.regressed for finding in findings)
    assert {f.method for f in findings if f.model == "counts"} == {"identical outcomes"}


def test_an_old_baseline_fails_worse_models():
    worse = {"counts": "ngram:1", "network": "lstm:16,steps=1"}
    new = lmbench.run(worse, suite="suite.toml", jobs=1, device="cpu")
    findings = lmbench.compare("baseline.json", new).findings
    failed = {(finding.model, finding.task) for finding in findings if finding.drops}
    assert failed >= {(model, task) for model in worse for task in ("probe", "text")}


@pytest.mark.parametrize(("word", "passes"), [("queen", True), ("", False)])
def test_an_old_baseline_gates_another_vocabulary(write, word, passes):
    lines = Path("train.txt").read_text().splitlines()
    more = [*lines, *(line.replace("cat", word) for line in lines if "cat" in line)]
    fewer = [line for line in lines if not any(noun in line for noun in ("cat", "dog", "bird"))]
    train = write("train.txt", "\n".join(more if word else fewer))
    new = lmbench.run({"counts": "ngram:3"}, {"text": "perplexity:test.txt"}, train=train)
    old = [run for run in Results.load("baseline.json").of_model("counts") if run.task == "text"]
    [finding] = lmbench.compare(Results(runs=old), new, margin=0).findings
    assert ("unknown_rate" not in {drop.metric for drop in finding.drops}) == passes
