"""What a command runs: sweeps, suites and `all`."""

import pytest

import lmbench
from lmbench import InputError
from rigged import TASK
from support import few_items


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
    for level, shown in (8, "0.500"), (9, "no such metric"):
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
    small = {"scan": "length", "analogy": "sets=99"}
    tasks = [
        f"{n}:{small.get(n) or few_items(n, 2)},steps=2"
        for n in names
        if n not in {"blimp", "choices", "pairs", "perplexity", "reading-times", "syntaxgym"}
    ]
    results = lmbench.run("all", tasks, seeds=1, sweep={"width": [8]})
    assert results.passed
    assert len(results.runs) >= 8 * 10
    lacking = {}
    for run in results.runs:
        if run.status == "n/a" and run.reason:
            lacking.setdefault(run.model, set()).add(run.provenance.task_name)
    assert lacking == {
        "uniform": {"analogy", "gradient-flow"},
        "ngram": {"analogy", "gradient-flow", "parity", "permutations"},
        "seq2seq": {"parity", "permutations", "swaps", "modular-arithmetic", "dyck"},
    }
    assert "summary" in lmbench.format_results(results)
