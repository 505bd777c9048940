"""Workers and clusters, and runs that die or are interrupted."""

import json
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

import lmbench
from lmbench import Results
from lmbench.runner import workers
from lmbench.runner.queue import JobQueue
from rigged import TASK, command, posix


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


def serial(plugin):
    return lmbench.run("mine:8", TASK, plugins=[plugin], seeds=4, threads=1, jobs=1, device="cpu")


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
def test_a_single_run_that_crashes_hard_fails_in_a_worker_or_says_where(plugin):
    away, here = (
        subprocess.run(
            command(plugin, "--seeds=1", "-fjson", jobs, model="mine:8,mischief=crash"),
            capture_output=True,
            text=True,
            check=False,
        )
        for jobs in ("-j2", "-j1")
    )
    assert away.returncode == 1
    [run] = json.loads(away.stdout)["runs"]
    assert run["status"] == "failed"
    assert "SIGSEGV" in run["reason"]
    assert "Segmentation fault" in here.stderr
    assert "mine.py" in here.stderr


def test_an_orphan_ends_where_its_parents_id_never_changes(monkeypatch):
    sentinel, held_by_parent = multiprocessing.Pipe(duplex=False)
    parent = multiprocessing.process._ParentProcess("parent", os.getppid(), sentinel)
    monkeypatch.setattr(multiprocessing, "parent_process", lambda: parent)
    watcher = threading.Thread(target=workers._wait_for_exit, args=[os.getppid()], daemon=True)
    watcher.start()
    watcher.join(0.1)
    assert watcher.is_alive()
    held_by_parent.close()
    watcher.join(10)
    assert not watcher.is_alive()


@posix
def test_a_scheduler_with_no_workers_that_then_dies(tmp_path):
    pytest.importorskip("distributed")
    address, out, errors = (tmp_path / name for name in ("address.json", "r.json", "errors"))
    serve = ["scheduler", "--host=127.0.0.1", "--port=0", "--no-dashboard"]
    serve += ["--dashboard-address=127.0.0.1:0", f"--scheduler-file={address}"]
    with ExitStack() as stack:

        def start(*arguments, **settings):
            process = stack.enter_context(
                subprocess.Popen([sys.executable, *arguments], **settings)
            )
            stack.callback(process.kill)
            return process

        scheduler = start("-m", "dask", *serve, stderr=subprocess.DEVNULL)
        wait_for(lambda: address.exists() and address.read_text().endswith("}"))
        run = ["run", "-m", "uniform", "-t", TASK, "-o", out]
        run += ["--scheduler", json.loads(address.read_text())["address"]]
        client = start("-m", "lmbench", *run, stderr=stack.enter_context(errors.open("w")))
        wait_for(lambda: "has no workers" in errors.read_text())
        scheduler.kill()
        assert client.wait(60) == 2
    assert "the connection to the Dask scheduler was lost" in errors.read_text()
    assert "Traceback" not in errors.read_text()
    assert [run.status for run in Results.load(out).runs] == ["pending"]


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


def test_the_default_workers_keep_to_the_cores_that_are_allowed(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    monkeypatch.setattr("lmbench.runner.workers.Processes", None)
    runs = lmbench.run("lstm:8", TASK, seeds=2, device="cpu").runs
    assert [run.provenance.threads for run in runs] == [1, 1]


@pytest.mark.parametrize(("asked", "threads"), [("1", 1), ("3,2", 3), ("64", 4), ("", 4), ("0", 4)])
def test_omp_num_threads_limits_the_default_threads(monkeypatch, asked, threads):
    monkeypatch.setattr("lmbench.threads.cores", lambda: 4)
    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    [run] = lmbench.run("uniform", "agreement:1,sets=1,steps=1").runs
    assert run.provenance.threads == threads


def test_a_worker_stays_with_its_task_while_others_are_free():
    names = "a1", "a2", "a3", "b1", "b2"
    jobs = [SimpleNamespace(first_task=n[0], name=n) for n in names]
    a1, a2, a3, b1, b2 = jobs
    queue = JobQueue(jobs, spread=True)
    running_beside = [[], [a1], [a1], [b2], [a2]]
    assert [queue.take(running) for running in running_beside] == [a1, b1, b2, a2, a3]
    assert not queue
