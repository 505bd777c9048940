import math

import numpy as np
import pytest

import lmbench
from lmbench import InputError, Results
from lmbench.api import (
    ACCURACY,
    ALL,
    Episode,
    Measurement,
    Metric,
    NoOptions,
    Slice,
    Tally,
    TaskSpec,
)
from lmbench.results import Provenance, Run, SliceMetrics, measure


def made(outcomes, seed=0, model="m", stochastic=False, generated=None):
    """A run with one row of outcomes for each level."""
    generated = stochastic if generated is None else generated
    run = Run(model, "t", seed, provenance=Provenance(stochastic=stochastic, generated=generated))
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
    measure(run, tallies, [ACCURACY])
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
    findings = [
        lmbench.compare(
            seeds(rng, 20, [0.8] * 8), seeds(rng, 3, [0.8] * 7 + [0.62], first=99)
        ).findings[0]
        for _ in range(20)
    ]
    named = [{drop.slice for drop in each.drops} - {""} for each in findings]
    assert named.count({"level 7"}) >= 17
    assert all(0.02 <= each.unseen["main"] < each.unseen["noisiest"] < 0.18 for each in findings)


def test_three_seeds_fail_on_a_collapse_and_say_what_they_cannot_see():
    rng = np.random.default_rng(0)
    base = seeds(rng, 3, [1.0, 1.0], 0.01)
    assert not lmbench.compare(base, seeds(rng, 3, [1.0, 0.5], 0.05, first=9)).passed
    comparison = lmbench.compare(base, seeds(rng, 3, [1.0, 0.97], first=9))
    assert comparison.passed
    assert "overall" in lmbench.format_comparison(comparison)


@pytest.mark.parametrize("stored", [1, 2])
def test_too_few_seeds_are_not_judged_unless_nothing_changed(cli, tmp_path, stored):
    rng = np.random.default_rng(0)
    seeds(rng, stored, [0.8]).save(tmp_path / "base.json")
    seeds(rng, 1, [0.8], first=9).save(tmp_path / "new.json")
    result = cli("compare", "base.json", "new.json")
    assert (result.status, "too few seeds" in result.err) == (2, True)
    assert cli("compare", "base.json", "base.json").status == 0


def on_a_file(rows_of_each_seed):
    runs = [
        made(rows, n, stochastic=True, generated=False) for n, rows in enumerate(rows_of_each_seed)
    ]
    return Results(runs=runs)


def test_seeds_that_agree_by_luck_are_not_taken_for_certainty():
    steady = [[1, 0] * 5] * 8
    six, five = (on_a_file([[np.arange(10) < right, *steady]] * 3) for right in (6, 5))
    assert lmbench.compare(six, five).passed


@pytest.mark.parametrize(("stored", "fresh"), [(3, 1), (3, 3), (20, 3)])
def test_many_small_slices_that_vary_as_a_whole_raise_few_alarms(stored, fresh):
    rng = np.random.default_rng(0)
    pool = on_a_file(rng.random((60, 30, 10)) < rng.beta(1, 1, (60, 30, 1))).runs
    alarms = 0
    for _ in range(100):
        drawn = [pool[n] for n in rng.permutation(60)[: stored + fresh]]
        alarms += not lmbench.compare(
            Results(runs=drawn[:stored]), Results(runs=drawn[stored:])
        ).passed
    assert alarms <= 3


def test_a_collapse_on_too_few_items_is_not_passed():
    base, new = (Results(runs=[made([[outcome] * 4])]) for outcome in (1, 0))
    with pytest.raises(InputError, match=r"from 1\.000 to 0\.000, but there are too few items"):
        lmbench.compare(base, new)


def test_slices_are_looked_up_once_each(monkeypatch):
    base, new = (on_a_file(np.random.default_rng(n).random((3, 200, 4)) < 0.5) for n in (0, 1))
    named, name = [], SliceMetrics.name.fget
    monkeypatch.setattr(SliceMetrics, "name", property(lambda part: named.append(0) or name(part)))
    assert lmbench.compare(base, new).passed
    assert len(named) == 6 * 200


@pytest.mark.parametrize("status", ["pending", "failed"])
def test_an_unfinished_base_is_refused(status):
    whole = Results(runs=[made([[1, 0]]), made([[1, 0]], model="other")])
    unfinished = Results(runs=[whole.runs[0], Run("other", "t", 0, status)])
    with pytest.raises(InputError, match=f"seed 0 of other on t is {status}"):
        lmbench.compare(unfinished, whole)


def error_rate(rate, metrics):
    class Errors(list):
        def fingerprint(self):
            return "the same"

        def measure(self, model):
            return Measurement([Tally(ALL, "error_rate", (np.arange(100) < 100 * rate) * 1.0)])

    task = TaskSpec("t", 1, "", NoOptions, lambda *_: [Episode([Errors()])], False, metrics)
    return lmbench.run("uniform", task)


def test_a_metric_is_gated_in_the_direction_that_its_task_declares():
    low, high = (error_rate(r, [Metric("error_rate", "errors", "lower")]) for r in (0.1, 0.9))
    assert (lmbench.compare(low, high).passed, lmbench.compare(high, low).passed) == (False, True)
    low, high = (error_rate(rate, []) for rate in (0.1, 0.9))
    for base, new in (low, high), (high, low):
        with pytest.raises(InputError, match="does not declare whether error_rate"):
            lmbench.compare(base, new)


def chain_lines(size, seed):
    """Text with a long tail of words, in which each word hints at the next."""
    rng = np.random.default_rng(seed)
    drawn = rng.zipf(1.3, (size, 12)) % 5000
    follows = rng.random((size, 12)) < 0.5
    words = np.where(follows, np.roll(drawn, 1, 1) * 7 % 5000, drawn)
    # As in WikiText, some words are already unknown, which makes that word a cheap one.
    return [" ".join("<unk>" if n % 11 == 5 else f"w{n}" for n in row) for row in words]


@pytest.mark.parametrize("unit", ["line", "file"])
@pytest.mark.parametrize(
    ("share", "passes"), [(0.5, False), (0.7, False), (0.9, False), (1.6, True)]
)
def test_perplexity_is_judged_on_the_words_that_both_know(write, share, passes, unit):
    test = write("test.txt", "\n".join(chain_lines(2000, 1)))

    def results(size):
        train = write("train.txt", "\n".join(chain_lines(6400, 0)[:size]))
        return lmbench.run("ngram:2", f"perplexity:{test},text={unit}", train=train)

    base, new = results(4000), results(int(4000 * share))
    known = [each.runs[0].metrics["perplexity_known"] for each in (base, new)]
    assert (known[1] < known[0]) != passes  # On its own words, the worse model looks the better.
    [finding] = lmbench.compare(base, new).findings
    fell = {drop.metric for drop in finding.drops}
    assert not finding.faults
    assert bool(fell) == ("unknown_rate" in fell) == (not passes)
    assert ("perplexity_known" in fell) == (not passes) or share == 0.9


def test_a_perplexity_that_becomes_infinite_is_a_regression(write):
    task = f"perplexity:{write('test.txt', 'a b' + chr(10) + 'b a')}"
    train = write("train.txt", "a b")
    base, new = (
        lmbench.run({"m": f"ngram:2,smoothing={kind}"}, task, train=train)
        for kind in ("laplace", "mle")
    )
    assert "has become infinite" in lmbench.format_comparison(lmbench.compare(base, new))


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
        (lambda run: setattr(run, "too_long", 1), "1 more items are too long"),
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
    def results(train="a b c\n" * 9, test="a b c\n" * 24, options="", split="words"):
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
