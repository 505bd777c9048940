"""`--vary`, `--tune` and curves."""

import re

import pytest

import lmbench
from lmbench import InputError, Results
from lmbench.results import Run
from lmbench.runner import tuning
from rigged import TASK


def test_varied_values_stay_in_the_results_while_a_sweep_chooses_for_each(cli):
    axes = "--vary=width=8,16", "--sweep=lr=0,0.03", "--vary=task.steps=9,12"
    result = cli("run", "-mlstm", "-mngram", "-t", TASK, *axes, "--seeds=1", "-j1", "-or.json")
    runs = [run for run in Results.load("r.json").runs if run.chosen]
    assert [(run.model, run.vary, run.steps) for run in runs] == [
        *(("lstm", {"width": w, "task.steps": s}, s) for w in (8, 16) for s in (9, 12)),
        *(("ngram", {"task.steps": s}, None) for s in (9, 12)),
    ]
    assert "lstm width=16" in result.out
    assert cli("compare", "r.json", "r.json").out.count("identical outcomes") == 6
    assert cli("compare", "r.json", "-mlstm width=8", "-mlstm width=16").status == 0
    assert (
        "0 of 10 runs"
        in cli(
            "run", "-mlstm", "-mngram", "-t", TASK, *axes, "--seeds=1", "-or.json", "--resume"
        ).err
    )
    assert "Did you mean width" in cli("run", "-mlstm", "-t", TASK, "--vary=widht=8").err


def test_a_glob_takes_paths_in_the_order_of_their_numbers(cli, write):
    for order in 10, 2, 1:
        cli("train", f"-mngram:{order}", "--train", write("t.txt", "a b"), f"-om-{order}")
    document = cli("run", "-msaved", "--vary=path=m-*", "-t", TASK, "-fjson").json
    assert [run["vary"]["path"] for run in document["runs"]] == ["m-1", "m-2", "m-10"]
    assert "no path matches" in cli("run", "-msaved", "--vary=path=x*", "-t", TASK).err


def chart_titles(page):
    return re.findall("<figcaption>(.*?)</figcaption>", page)


def test_an_axis_gives_one_curve_for_each_model():
    results = lmbench.run(["lstm", "gru"], TASK, vary={"width": [4, 8, 16]}, seeds=1, jobs=1)
    for x, title in (None, "width"), ("parameters", "parameters"):
        page = lmbench.report(results, x=x)
        assert chart_titles(page) == [f"accuracy by {title}"]
        chart = page.partition("<svg")[2].partition("</svg>")[0]
        assert (">lstm<" in chart, ">gru<" in chart, "lstm width=" in chart) == (True, True, False)
    with pytest.raises(InputError, match="none of these runs records it"):
        lmbench.report(results, x="step")


def test_checkpoints_are_points_of_a_curve_not_seeds():
    runs = [lmbench.run({"mine": f"ngram:{order}"}, TASK).runs[0] for order in (1, 2, 3)]
    for step, run in enumerate(runs):
        run.step = 100 * step
    results = Results(runs=runs)
    assert "mine step=200" in lmbench.format_results(results)
    assert chart_titles(lmbench.report(results)) == ["accuracy by step"]


def test_a_tasks_option_can_be_the_axis():
    results = lmbench.run("ngram", "mqar:rows=9,steps=2", vary={"pairs": [2, 4]})
    assert chart_titles(lmbench.report(results, x="pairs")) == ["accuracy by pairs"]


def test_tuning_widens_its_grid_until_the_best_rate_is_inside(tmp_path):
    settings = {"tune": True, "seeds": 1, "jobs": 1, "out": tmp_path / "r.json", "resume": True}
    results = lmbench.run(["lstm:8", "lstm:8,lr=0.5", "ngram"], TASK, **settings)
    *tuned, fixed, counted = results.runs
    rates, [best] = [run.sweep["lr"] for run in tuned], [run for run in tuned if run.chosen]
    assert rates[:4] == [0.001, 0.003, 0.01, 0.03]
    assert best.dev_loss == min(run.dev_loss for run in tuned)
    assert best.learning_rate < max(rates) or best.learning_rate == tuning.ALL_RATES[-1]
    assert (fixed.sweep, counted.sweep) == ({}, {})
    assert lmbench.run(["lstm:8", "lstm:8,lr=0.5", "ngram"], TASK, **settings) == results


def test_tuning_chooses_on_the_first_seed_and_then_runs_the_others(tmp_path):
    settings = {"tune": True, "jobs": 1, "out": tmp_path / "r.json", "resume": True}
    first = lmbench.run("lstm:8", TASK, seeds=1, **settings)
    results = lmbench.run("lstm:8", TASK, seeds=3, **settings)
    [best] = [run for run in first.runs if run.chosen]
    assert results.runs[:-2] == first.runs
    chosen = [(run.seed, run.sweep) for run in results.runs if run.chosen]
    assert chosen == [(seed, best.sweep) for seed in range(3)]
    assert lmbench.run("lstm:8", TASK, seeds=3, **settings) == results
    with pytest.raises(InputError, match="would lose"):
        lmbench.run("lstm:8", TASK, seeds=2, **settings)


@pytest.mark.parametrize(
    ("losses", "expected"), [((1, 2, 3), [3e-4]), ((2, 1, 3), [None]), ((3, 2, 1), [0.03])]
)
def test_the_next_rate_lies_beyond_the_best_edge(losses, expected):
    runs = [
        Run("m", "t", 0, sweep={"lr": rate}, dev_loss=loss)
        for rate, loss in zip(tuning.FIRST_RATES, losses, strict=True)
    ]
    assert [rate for _, rate in tuning.next_rates(runs)] == expected


def test_a_rate_that_diverges_does_not_fail_the_tuning():
    results = lmbench.run("lstm:8", TASK, tune=True, sweep={"lr": [0.1, 1e30]}, seeds=1, jobs=1)
    assert results.passed
    assert [run.status for run in results.runs if run.sweep["lr"] > 1] == ["n/a"]


def test_a_table_says_when_its_networks_differ_in_size():
    def table(*models):
        return lmbench.format_results(lmbench.run(models, TASK, seeds=1, jobs=1))

    assert "parameters=N" in table("lstm:8", "lstm:16")
    assert "parameters=N" not in table("lstm:8", "gru:8", "ngram")
