import math

import numpy as np
import pytest

import lmbench
from lmbench import InputError, Results
from lmbench.api import ALL, Slice, Tally
from lmbench.results import Provenance, Run, measure


def made(outcomes, seed=0, model="m", stochastic=False):
    """A run with one row of outcomes for each level."""
    run = Run(model, "t", seed, provenance=Provenance(stochastic=stochastic, generated=stochastic))
    tallies = [
        Tally(
            part,
            "accuracy",
            np.array(row, float),
            items=[f"item {n}" for n in range(len(row))],
            chance=0.5,
        )
        for level, row in enumerate(outcomes)
        for part in (ALL, Slice.of(level=level))
    ]
    measure(run, tallies, None)
    return run


def seeds(rng, count, accuracy, spread=0.03, first=0):
    def draw():
        return rng.random((len(accuracy), 100)) < rng.normal(accuracy, spread)[:, None]

    return Results(runs=[made(draw(), first + n, stochastic=True) for n in range(count)])


def test_paired_items_show_a_drop_that_an_unpaired_test_would_miss():
    before, after = made([np.arange(1000) < 800]), made([np.arange(1000) < 790], model="n")
    [overall, _] = lmbench.contrast("m", "n", Results(runs=[before, after]))
    assert (overall.p, overall.difference) == pytest.approx((2 * 0.5**10, -0.01))
    assert overall.low < -0.01 < overall.high < 0
    after.model = "m"
    [finding] = lmbench.compare(Results(runs=[before]), Results(runs=[after])).findings
    assert finding.drops[0].flipped == ["item 790", "item 791", "item 792"]
    assert lmbench.compare(Results(runs=[after]), Results(runs=[before])).passed


@pytest.mark.parametrize("stored", [3, 20])
def test_unchanged_code_rarely_raises_an_alarm(stored):
    rng = np.random.default_rng(0)
    alarms = [
        not lmbench.compare(
            seeds(rng, stored, [0.75] * 8), seeds(rng, 3, [0.75] * 8, first=99)
        ).passed
        for _ in range(100)
    ]
    assert sum(alarms) <= 5


def test_twenty_stored_seeds_find_the_one_slice_that_fell():
    rng = np.random.default_rng(0)
    [finding] = lmbench.compare(
        seeds(rng, 20, [0.8] * 8), seeds(rng, 3, [0.8] * 7 + [0.62], first=99)
    ).findings
    assert [drop.slice for drop in finding.drops] == ["level 7"]
    assert 0.02 < finding.unseen["main"] < finding.unseen["noisiest"] < 0.18


@pytest.mark.parametrize("count", [1, 3])
def test_few_seeds_still_fail_on_a_collapse_and_say_what_they_cannot_see(count):
    rng = np.random.default_rng(0)
    base = seeds(rng, count, [1.0, 1.0], 0.01)
    assert not lmbench.compare(base, seeds(rng, count, [1.0, 0.5], 0.05, first=9)).passed
    comparison = lmbench.compare(base, seeds(rng, count, [1.0, 0.97], first=9))
    assert comparison.passed
    assert "overall" in lmbench.format_comparison(comparison)


def test_the_margin_lets_a_small_sure_drop_pass():
    rng = np.random.default_rng(0)
    base, new = seeds(rng, 20, [0.9], 0), seeds(rng, 20, [0.85], 0, first=99)
    assert [lmbench.compare(base, new, margin=margin).passed for margin in (0.02, 0.1)] == [
        False,
        True,
    ]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda run: setattr(run, "model", "other"), "the run is missing"),
        (lambda run: setattr(run, "status", "failed"), "seed 0 is failed"),
        (lambda run: setattr(run, "status", "pending"), "seed 0 is pending"),
        (lambda run: setattr(run, "status", "n/a"), "seed 0 is n/a"),
        (lambda run: run.metrics.update(accuracy=math.nan), "accuracy is NaN"),
        (lambda run: run.slices.clear(), "accuracy is missing for level 0"),
    ],
)
def test_a_missing_failed_or_nan_run_is_a_regression(cli, tmp_path, damage, message):
    Results(runs=[made([[1, 0]])]).save(tmp_path / "base.json")
    damage(run := made([[1, 0]]))
    Results(runs=[run]).save(tmp_path / "new.json")
    result = cli("compare", "base.json", "new.json")
    assert result.status == 1
    assert message in result.out


def test_a_halved_order_is_caught_under_an_unchanged_label(cli, write):
    for name, order in ("base", 4), ("same", 4), ("new", 2):
        write("s.toml", f'tasks = [\'agreement:"1,2,3"\']\n[models]\nmine = "ngram:{order}"')
        cli("run", "--suite", "s.toml", "-o", f"{name}.json")
    same, worse = (
        cli("compare", "base.json", f"{name}.json", "-f", "markdown") for name in ("same", "new")
    )
    assert (same.status, "identical outcomes" in same.out, worse.status) == (0, True, 1)
    assert all(
        text in worse.out
        for text in ["| mine", "distance 3", "-0.500", "mine now fails on", "→ is"]
    )


def test_other_training_text_is_compared_but_other_tests_are_refused(write):
    def results(train="a b c\n" * 9, test="a b c\n" * 12, options="", split="words"):
        task = {"text": f"perplexity:{write('test.txt', test)}{options}"}
        return lmbench.run("ngram", task, train=write("train.txt", train), split=split)

    base = results()
    assert not lmbench.compare(base, results(train="c b a\n" * 9)).passed
    assert lmbench.compare(base, results(train="a b c\n" * 20)).passed
    assert not lmbench.compare(base, results(train="<unk> <unk> <unk>\n" * 99)).passed
    newer = results()
    newer.runs[0].provenance.task_version += 1
    for other, cause in [
        (results(test="a b\n" * 12), "the test files differ"),
        (results(options=",orders=2"), "the task option orders is 5 and 2"),
        (results(split="chars"), "the scoring convention split"),
        (newer, "version is 1 and 2"),
    ]:
        with pytest.raises(InputError, match=cause):
            lmbench.compare(base, other)


def test_two_models_side_by_side(cli):
    cli(
        "run",
        "-m",
        "ngram:2",
        "-m",
        "ngram:3",
        "-t",
        'agreement:"2,8"',
        "--seeds=2",
        "-o",
        "r.json",
    )
    rows = {
        row["slice"]: row
        for row in cli("compare", "r.json", "-m", "ngram:2", "-m", "ngram:3", "-fjson").json
    }
    assert (
        0
        < rows["distance 2"]["low"]
        <= rows["distance 2"]["difference"]
        == pytest.approx(0.5, abs=0.02)
    )
    assert (
        rows["distance 8"]["difference"],
        rows["distance 8"]["p"],
        rows["distance 8"]["seeds"],
    ) == (0, 1, 2)
