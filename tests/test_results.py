import math

import numpy as np
import pytest
from scipy import stats

import lmbench
from lmbench import InputError, Results
from lmbench.api import ACCURACY, Slice, Tally
from lmbench.results import Reach, Run, measure
from lmbench.results.intervals import over_items, over_seeds


@pytest.mark.parametrize("right", [0, 1, 17, 40])
def test_right_or_wrong_items_get_wilsons_interval(right):
    expected = stats.binomtest(right, 40).proportion_ci(method="wilson")
    found = over_items((np.arange(40) < right) * 1.0, np.ones(40), ACCURACY)
    assert found == pytest.approx(expected, abs=1e-12)


def test_seeds_get_students_interval_but_never_a_false_certainty():
    means = [0.6, 0.7, 0.65]
    expected = stats.ttest_1samp(means, 0).confidence_interval()
    own = [(mean - 0.01, mean + 0.01) for mean in means]
    assert over_seeds(means, own, ACCURACY, fresh_items=True) == pytest.approx(expected)
    for fresh, low in (True, 1 - 0.1 / math.sqrt(3)), (False, 0.9):
        found = over_seeds([1, 1, 1], [(0.9, 1)] * 3, ACCURACY, fresh_items=fresh)
        assert found == pytest.approx((low, 1))


@pytest.mark.parametrize(
    ("accuracies", "expected"),
    [
        ([1, 0.9, 0.89, 1], Reach(2, False)),
        ([1, 1, 1, 1], Reach(8, True)),
        ([0.5, 1, 1, 1], Reach(None, False)),
    ],
)
def test_reach_ends_at_the_first_fall(accuracies, expected):
    run = Run("m", "t", 0)
    tallies = [
        Tally(Slice.of(depth=2**n), "accuracy", np.array([a])) for n, a in enumerate(accuracies)
    ]
    measure(run, tallies[::-1], [ACCURACY])
    assert run.reach == {"depth": expected}


def test_a_result_file_reads_back_whole(tmp_path, write):
    tasks = ["copying:2,steps=2,sets=3", f"perplexity:{write('b.txt', 'b a')}"]
    path = tmp_path / "r.json"
    results = lmbench.run(
        ["ngram:2,smoothing=mle", "seq2seq"], tasks, train=write("a.txt", "a b"), seeds=1, out=path
    )
    assert Results.load(path) == results
    assert results.runs[1].metrics["perplexity"] == math.inf


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"schema": 1, "ru', "damaged"),
        ('{"schema": 3}', "newer"),
        ('{"runs": [{}]}', r"\$.runs\[0\]"),
        ("[]", "damaged"),
    ],
)
def test_a_bad_result_file_is_named(write, content, message):
    with pytest.raises(InputError, match=f"r.json: .*{message}"):
        Results.load(write("r.json", content))


def test_groups_with_different_shortcuts_share_a_slice():
    run, ones = Run("m", "t", 0), np.ones(2)
    tallies = [
        Tally(Slice(), "accuracy", ones, chance=0.5, shortcuts={rule: ones * right})
        for rule, right in [("first", 1), ("last", 0)]
    ]
    measure(run, tallies, [ACCURACY])
    assert (run.shortcut.rule, run.shortcut.accuracy) == ("first", 0.75)
