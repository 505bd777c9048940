"""Pretrained runs in shards: kept on disk, and shared among workers."""

import numpy as np
import pytest

import lmbench
from lmbench.runner import dispatch, shards
from rigged import posix
from test_ngram import zipf_lines


@pytest.fixture
def tasks(write):
    lines = zipf_lines(120)
    pairs = "".join(f"{good},{bad}\n" for good, bad in zip(lines[::2], lines[1::2], strict=True))
    return [
        f"pairs:{write('p.csv', 'good,bad' + chr(10) + pairs)},score=mean",
        f"perplexity:{write('test.txt', chr(10).join(lines))}",
        "copying:2,sets=5,steps=1",
    ]


@pytest.fixture
def saved(write, tmp_path):
    for order in 2, 3:
        lmbench.train(
            f"ngram:{order}", write("t.txt", "\n".join(zipf_lines())), out=tmp_path / f"m{order}"
        )
    return [f"saved:{tmp_path}/m{order}" for order in (2, 3)]


def assert_same(found, expected):
    assert found.passed
    for one, other in zip(found.runs, expected.runs, strict=True):
        assert one.metrics == pytest.approx(other.metrics, rel=1e-5)
        assert (one.counts, one.parameters) == (other.counts, other.parameters)
    ours, theirs = (each.item_table() for each in (found, expected))
    assert ours["tokens"].equals(theirs["tokens"])
    assert np.abs(ours["logprob"] - theirs["logprob"]).max() < 1e-4


def test_an_interrupted_task_resumes_from_its_finished_shards(tasks, tmp_path, monkeypatch):
    pytest.importorskip("transformers")
    from tiny import checkpoint

    model, out = f"hf:{checkpoint('gpt2')}", tmp_path / "r.json"
    expected = lmbench.run(model, tasks)
    monkeypatch.setattr(shards, "MOST_WORDS", 100)
    scored, score_each = [], shards.Here.score_each

    def counting(host, requests):
        for number, scores in score_each(host, requests):
            if len(scored) == stop:
                raise KeyboardInterrupt
            scored.append(number)
            yield number, scores

    monkeypatch.setattr(shards.Here, "score_each", counting)
    stop = None
    lmbench.run(model, tasks, out=out)
    every, stop = len(scored), 3
    scored.clear()
    with pytest.raises(KeyboardInterrupt):
        lmbench.run(model, tasks, out=out)
    stop = None
    assert_same(lmbench.run(model, tasks, out=out, resume=True), expected)
    assert len(scored) == every > 15
    assert [path.name for path in tmp_path.glob("*r.json*")] == ["r.json"]


@pytest.mark.parametrize("count", [1, 2])
def test_workers_share_one_models_shards_or_take_whole_checkpoints(
    tasks, saved, monkeypatch, count
):
    expected = lmbench.run(saved[:count], tasks)
    monkeypatch.setattr(
        "lmbench.registry.Model.build", lambda *_: pytest.fail("it was loaded here")
    )
    assert_same(lmbench.run(saved[:count], tasks, jobs=2), expected)


def test_workers_keep_within_the_memory(tasks, saved, monkeypatch):
    sizes, start = [], dispatch.workers.Processes
    monkeypatch.setattr(dispatch, "PROCESS_BYTES", 2**60)
    monkeypatch.setattr(
        dispatch.workers, "Processes", lambda size, gpus: sizes.append(size) or start(size, gpus)
    )
    assert lmbench.run(saved, tasks[0], jobs=2).passed
    assert sizes == [1]


@posix
def test_a_cluster_scores_the_shards(tasks, saved, monkeypatch):
    distributed = pytest.importorskip("distributed")
    expected = lmbench.run(saved, tasks)
    monkeypatch.setattr(
        "lmbench.registry.Model.build", lambda *_: pytest.fail("it was loaded here")
    )
    with distributed.LocalCluster(
        n_workers=2, host="127.0.0.1", dashboard_address=None, threads_per_worker=1
    ) as cluster:
        assert_same(lmbench.run(saved, tasks, scheduler=cluster.scheduler_address), expected)
