"""Keeping runs on disk as they finish, and resuming."""

import subprocess
import sys
from itertools import islice

import pytest

import lmbench
from lmbench import InputError, Results
from lmbench.results import Run
from lmbench.runner.journal import Journal
from lmbench.runner.outfile import OutFile, claim
from rigged import TASK, command, posix


def test_a_large_file_saves_quick_runs_in_groups_and_slow_ones_at_once(tmp_path):
    out, bulk = tmp_path / "r.json", {"bulk": "x" * 2**22}
    journal = Journal([Run("m", "t", seed, "pending") for seed in range(5)], OutFile(out, False))
    saved = []
    for seed, seconds in enumerate([0.01, 0.01, 5, 0.01]):
        journal.add(Run("m", "t", seed, details=bulk, seconds={"build": seconds}))
        saved.append(5 - len(Results.load(out).failed))
    assert saved == [1, 1, 3, 3]


def test_ctrl_c_saves_the_runs_that_were_held_back(tmp_path, monkeypatch):
    def interrupted(steps, *_):
        yield from islice(steps, 2)
        raise KeyboardInterrupt

    monkeypatch.setattr("lmbench.runner.journal.SMALL", -(2**40))
    monkeypatch.setattr("lmbench.runner.execution.track", interrupted)
    with pytest.raises(KeyboardInterrupt):
        lmbench.run("uniform", TASK, seeds=3, out=tmp_path / "r.json")
    assert [run.status for run in Results.load(tmp_path / "r.json").runs] == ["ok", "ok", "pending"]


def test_resume_redoes_what_has_changed(plugin, write, tmp_path):
    train, test, out = write("train.txt", "a b\n"), write("test.txt", "a b\n"), tmp_path / "r.json"
    lmbench.train("ngram", train, out=tmp_path / "m")
    models = {"mine": "mine:8,steps=1", "ngram": "ngram:2", "saved": f"saved:{tmp_path}/m"}

    def redone():
        if out.exists():
            earlier = Results.load(out)
            for run in earlier.runs:
                run.details["kept"] = True
            earlier.save(out)
        results = lmbench.run(
            models,
            f"perplexity:{test}",
            train=train,
            plugins=[plugin],
            seeds=1,
            out=out,
            resume=True,
        )
        return [run.model for run in results.runs if "kept" not in run.details]

    assert (redone(), redone()) == (list(models), [])
    models["ngram"] = "ngram:3"
    assert redone() == ["ngram"]
    plugin.write_text(plugin.read_text() + "# edited")
    assert redone() == ["mine"]
    lmbench.train("ngram", write("other.txt", "b a"), out=tmp_path / "m", overwrite=True)
    assert redone() == ["saved"]
    for path in train, test:
        path.write_text("b b a")
        assert redone() == list(models)
    del models["ngram"]
    with pytest.raises(InputError, match="would lose ngram"):
        redone()


def test_a_plugin_file_imports_its_neighbours_and_resume_sees_them_change(write, tmp_path):
    plugin = write(
        "lab/p.py",
        "from lmbench import neural\nfamily = neural.Family('mine', '', 'nets.own:body')",
    )
    write("lab/nets/own.py", "def body(options):\n    import os, layers as l\n    return l.LAYER")
    out = tmp_path / "r.json"

    def curves(layer):
        write("lab/layers.py", f"import torch\nLAYER = torch.nn.{layer}()")
        arguments = command(plugin, "--seeds=2", "-j2", "-o", out, "--resume")
        done = subprocess.run(arguments, check=True, capture_output=True, text=True)
        return "0 of 2 runs are left" in done.stderr, Results.load(out).runs[0].curves

    (_, first), (kept, same), (stale, other) = map(curves, ["Tanh", "Tanh", "Sigmoid"])
    assert (kept, stale) == (True, False)
    assert first == same != other


def test_resume_sees_new_weights_though_an_option_happens_to_name_a_file(cli, write):
    write("kneser-ney", "")
    run = "run", "-m", "saved:m", "-t", "perplexity:test.txt", "-o", "r.json", "--resume", "-fjson"
    write("test.txt", "a b")
    found = []
    for text in "a b", "b a":
        cli("train", "-m", "ngram", "--train", write("t.txt", text), "-o", "m", "--overwrite")
        found.append(cli(*run).json["runs"][0]["metrics"]["perplexity"])
    assert found[0] < found[1]


def test_a_full_disk_loses_neither_the_old_file_nor_the_new_figures(cli, tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    cli("run", "-m", "uniform", "-t", TASK, "-o", "r.json")
    before = (tmp_path / "r.json").read_bytes()
    monkeypatch.setattr("os.fsync", full)
    result = cli("run", "-m", "ngram", "-m", "uniform", "-t", TASK, "-o", "r.json")
    assert (result.status, "r.json: No space left" in result.err, "distance 4" in result.out) == (
        2,
        True,
        True,
    )
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


@posix
def test_a_closed_pipe_loses_no_result(tmp_path):
    arguments = [
        sys.executable,
        "-m",
        "lmbench",
        "run",
        "-muniform",
        "-t",
        TASK,
        "-o",
        tmp_path / "r.json",
    ]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert Results.load(tmp_path / "r.json").passed


def test_a_rerun_keeps_the_earlier_file_until_a_command_ends_well(plugin, tmp_path, monkeypatch):
    out, previous = tmp_path / "r.json", tmp_path / "r.json.previous"
    lmbench.run("uniform", TASK, seeds=3, out=out)
    finished = out.read_bytes()

    def interrupted(steps, *_):
        yield from islice(steps, 1)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("lmbench.runner.execution.track", interrupted)
        with pytest.raises(KeyboardInterrupt):
            lmbench.run("uniform", TASK, seeds=3, out=out)
    assert [run.status for run in Results.load(out).runs] == ["ok", "pending", "pending"]
    assert previous.read_bytes() == finished
    lmbench.run("mine:8,lr=1e30", TASK, seeds=1, plugins=[plugin], out=out)
    assert [run.status for run in Results.load(out).runs] == ["failed"]
    assert previous.read_bytes() == finished
    lmbench.run("ngram", TASK, out=out)
    assert sorted(path.name for path in tmp_path.glob("*r.json*")) == ["r.json"]


def test_a_second_command_may_not_write_the_same_file(tmp_path):
    second = [sys.executable, "-m", "lmbench", "run", "-muniform", "-t", TASK, "-or.json"]
    with claim(tmp_path / "r.json"):
        refused = subprocess.run(second, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (refused.returncode, "another lmbench is writing it" in refused.stderr) == (2, True)
    subprocess.run(second, cwd=tmp_path, capture_output=True, check=True)


@pytest.mark.parametrize("folder", [False, True])
def test_resume_sees_new_labels_on_the_same_items(cli, write, folder):
    found = []
    for label in "old", "new":
        write("set/p.csv", f"good,bad,paradigm\na,b,{label}")
        write("q.txt", f": {label}\na b c d")
        tasks = f"-tpairs:{'set' if folder else 'set/p.csv'}", "-tanalogy:q.txt"
        train = "--train", write("t.txt", "a b c d")
        document = cli(
            "run", "-mlstm:8,steps=1", "--seeds=1", *train, *tasks, "-or.json", "--resume", "-fjson"
        ).json
        found.append([list(run["slices"][0]["by"].values()) for run in document["runs"]])
    assert found == [[["old"]] * 2, [["new"]] * 2]
