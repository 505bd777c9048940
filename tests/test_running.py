"""Sweeps, workers, clusters and resuming."""

import json
import os
import signal
import subprocess
import sys
import time
from itertools import islice

import pytest

import lmbench
from lmbench import InputError, Results
from lmbench.results import Run
from lmbench.runner.journal import Journal

TASK = 'agreement:"1,4",steps=20,sets=20'
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")

PLUGIN = """
import os, pathlib, signal, time
from dataclasses import dataclass
from lmbench import neural

@dataclass(frozen=True)
class Options(neural.Options):
    mischief: str = "none"

def body(options):
    import torch
    if options.mischief == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    if options.mischief == "memory":
        torch.empty(2**50)
    if torch.initial_seed() == 1 and pathlib.Path(TRAP).exists():
        pathlib.Path(TRAP + ".pid").write_text(str(os.getpid()))
        pathlib.Path(TRAP).unlink()
        time.sleep(600)
    return torch.nn.Linear(options.width, options.width)

family = neural.Family("mine", "", body, Options)
"""


@pytest.fixture
def plugin(write, tmp_path):
    """A model whose second seed hangs, once, if the file `trap` exists."""
    return write("mine.py", f"TRAP = {str(tmp_path / 'trap')!r}\n{PLUGIN}")


def figures(results):
    return [
        (r.model, r.task, r.seed, r.status, r.metrics, r.outcomes, r.curves) for r in results.runs
    ]


def wait_for(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def trapped(tmp_path):
    path = tmp_path / "trap.pid"
    wait_for(lambda: path.exists() and path.read_text())
    return int(path.read_text())


def alive(pid):
    return subprocess.run(
        ["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, check=False
    ).stdout[:1] not in (b"", b"Z")


def command(plugin, *more):
    run = [
        "run",
        "-m",
        "mine:8",
        "-t",
        TASK,
        "--plugin",
        plugin,
        "--threads=1",
        "--device=cpu",
        "--seeds=4",
    ]
    return [sys.executable, "-m", "lmbench", *map(str, run), *map(str, more)]


def serial(plugin):
    return lmbench.run("mine:8", TASK, plugins=[plugin], seeds=4, threads=1, jobs=1, device="cpu")


def test_a_sweep_keeps_every_run_and_chooses_on_development_data():
    results = lmbench.run(
        ["lstm:8", "uniform"], TASK, sweep={"lr": ["0", 0.001, 0.03]}, seeds=2, jobs=1
    )
    swept = [run for run in results.runs if run.model == "lstm:8"]
    assert [(run.sweep["lr"], run.chosen) for run in swept] == [
        (lr, lr == 0.03) for lr in (0, 0.001, 0.03) for _ in range(2)
    ]
    assert swept[-1].dev_loss < swept[0].dev_loss
    assert "the best lr is at the edge of its grid" in lmbench.format_results(results)


def test_a_sweep_of_a_counting_model_chooses_by_the_dev_file_not_the_test(write):
    train, test = write("train.txt", "a b c\n" * 9), write("test.txt", "a b c")
    arguments = {
        "models": "ngram",
        "tasks": f"perplexity:{test}",
        "train": train,
        "sweep": {"order": [1, 2]},
    }
    with pytest.raises(InputError, match="needs --dev"):
        lmbench.run(**arguments)
    assert [run.chosen for run in lmbench.run(**arguments, dev=write("dev.txt", "c b a")).runs] == [
        True,
        False,
    ]


@posix
def test_runs_that_crash_diverge_or_lack_memory_fail_alone(cli, plugin):
    models = ["mine:8,mischief=die", "mine:8,mischief=memory", "mine:8,lr=1e30", "mine:8"]
    result = cli(
        "run",
        *(f"-m{m}" for m in models),
        "-t",
        TASK,
        "--plugin",
        plugin,
        "--seeds=1",
        "-j2",
        "--device=cpu",
        "-fjson",
    )
    runs = json.loads(result.out)["runs"]
    assert (result.status, [run["status"] for run in runs]) == (1, ["failed"] * 3 + ["ok"])
    assert [
        word in run["reason"]
        for run, word in zip(runs, ["died", "memory", "diverged"], strict=False)
    ] == [True] * 3


@posix
@pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_leaves_a_valid_file_and_resumes(plugin, tmp_path, write, blow):
    expected, out = figures(serial(plugin)), tmp_path / "r.json"
    write("trap", "")
    with subprocess.Popen(
        command(plugin, "-j2", "-o", out),
        stderr=subprocess.PIPE,
        start_new_session=True,
        # A background job inherits an ignored Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        worker = trapped(tmp_path)
        wait_for(lambda: out.exists() and len(Results.load(out).failed) == 1)
        (os.killpg if blow == signal.SIGINT else os.kill)(process.pid, blow)
        assert b"Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == (130 if blow == signal.SIGINT else -9)
    wait_for(lambda: not alive(worker))
    before = Results.load(out)
    assert [run.status for run in before.runs] == ["ok", "pending", "ok", "ok"]
    subprocess.run(command(plugin, "-o", out, "--resume"), check=True, capture_output=True)
    after = Results.load(out)
    assert figures(after) == expected
    assert [a == b for a, b in zip(before.runs, after.runs, strict=True)] == [
        True,
        False,
        True,
        True,
    ]


@posix
def test_a_cluster_that_shares_no_files_and_loses_a_worker(plugin, tmp_path, write):
    distributed = pytest.importorskip("distributed")
    text = write("text.txt", "a b c\nb c\n" * 5)
    extra = ["-t", f"perplexity:{text}", "--train", text, "--sweep", "steps=20"]
    expected = lmbench.run(
        "mine:8",
        [TASK, extra[1]],
        train=text,
        plugins=[plugin],
        sweep={"steps": [20]},
        seeds=4,
        threads=1,
        jobs=1,
        device="cpu",
    )
    write("trap", "")
    with distributed.LocalCluster(
        n_workers=0, host="127.0.0.1", dashboard_address=None, threads_per_worker=1
    ) as cluster:
        arguments = command(
            plugin, *extra, "--scheduler", cluster.scheduler_address, "-o", tmp_path / "r.json"
        )
        with subprocess.Popen(arguments, stdout=subprocess.DEVNULL) as process:
            wait_for(lambda: cluster.scheduler.tasks)
            plugin.unlink()  # The workers start only now, so they cannot have read either file.
            text.unlink()
            cluster.scale(2)
            os.kill(trapped(tmp_path), signal.SIGKILL)
            assert process.wait(120) == 0
    assert figures(Results.load(tmp_path / "r.json")) == figures(expected)


def test_a_large_file_saves_quick_runs_in_groups_and_slow_ones_at_once(tmp_path):
    out, bulk = tmp_path / "r.json", {"bulk": "x" * 2**22}
    journal = Journal([Run("m", "t", seed, "pending") for seed in range(5)], out)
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
    monkeypatch.setattr("lmbench.runner.running.track", interrupted)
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


def test_the_default_workers_keep_to_the_cores_that_are_allowed(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    monkeypatch.setattr("lmbench.runner.workers.Processes", None)
    runs = lmbench.run("lstm:8", TASK, seeds=2, device="cpu").runs
    assert [run.provenance.threads for run in runs] == [1, 1]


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


SUITE = """
train = "text.txt"
[models]
mine = "ngram:2"
[tasks]
near = 'agreement:"1,8",steps=100'
text = "perplexity:text.txt"
[[floors]]
task = "near"
slice = { distance = 1 }
at_least = 0.6
[[floors]]
task = "text"
metric = "perplexity"
at_most = 9
"""


def test_a_suite_has_labels_floors_and_paths_of_its_own(cli, write):
    write("ci/text.txt", "a b")
    messy = SUITE.replace("\n", "\r\n").replace("floors", "Floors").replace("task", "TASK")
    write("ci/s.toml", "\ufeff" + messy)
    document = cli("run", "--suite", "ci/s.toml", "-fjson").json
    assert [(run["model"], run["task"]) for run in document["runs"]] == [
        ("mine", "near"),
        ("mine", "text"),
    ]
    for level, shown in (8, "0.500"), (9, "no such figure"):
        write("ci/s.toml", SUITE.replace("distance = 1", f"distance = {level}"))
        result = cli("run", "--suite", "ci/s.toml")
        assert result.status == 1
        assert any(shown in line and "FAILS" in line for line in result.out.splitlines())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("train =", "trian =", "Did you mean train"),
        ("at_least", "at_lest", "Did you mean at_least"),
        ("at_least = 0.6", "", "needs at_least or at_most"),
        ('task = "near"', 'task = "nera"', "Did you mean near"),
        ('"ngram:2"', "2", "Expected `str`"),
        ("[tasks]", "[Models]", "given twice"),
        ("[tasks]", "[tasks", "line 5"),
    ],
)
def test_a_mistake_in_a_suite_is_named(cli, write, old, new, message):
    write("text.txt", "a b")
    result = cli("run", "--suite", write("s.toml", SUITE.replace(old, new)))
    assert result.status == 2
    assert message in result.err


def test_every_family_runs_every_task_or_says_why_not():
    names = [entry.name for entry in lmbench.list().entries if entry.kind == "task"]
    small = {"mqar": "rows=9", "scan": "length", "analogy": "sets=99"}
    tasks = [
        f"{n}:{small.get(n, 'sets=2')},steps=2"
        for n in names
        if n not in {"blimp", "pairs", "perplexity", "syntaxgym"}
    ]
    results = lmbench.run("all", tasks, seeds=1, sweep={"width": [8]})
    assert results.passed
    assert len(results.runs) >= 8 * 10
    assert {
        (run.model, run.provenance.task_name)
        for run in results.runs
        if run.status == "n/a" and run.reason
    } == {(model, task) for model in ("ngram", "uniform") for task in ("analogy", "gradient-flow")}
    assert "summary" in lmbench.format_results(results)
