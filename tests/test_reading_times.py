"""The task `reading-times`."""

import math

import numpy as np
import polars
import pytest

import lmbench
from lmbench import InputError

WORDS = [f"w{n}" for n in range(30)]


def reading_times(write, change=lambda rows: rows, separator=","):
    rng = np.random.default_rng(0)
    rows = [
        [
            f"s{story}",
            str(zone),
            rng.choice(WORDS),
            f"{rng.normal(300, 30):.2f}",
            f"{rng.normal(4):.3f}",
        ]
        for story in range(12)
        for zone in range(1, 21)
    ]
    lines = (
        separator.join(row) for row in [["story", "zone", "word", "RT", "zipf"], *change(rows)]
    )
    return write("rt.csv", "\n".join(lines))


def corpus(write, words=WORDS, name="train.txt"):
    rng = np.random.default_rng(1)
    weights = 1 / np.arange(1, len(words) + 1)
    return write(
        name,
        "\n".join(" ".join(row) for row in rng.choice(words, (300, 9), p=weights / weights.sum())),
    )


def statsmodels_fit(table, group, order, time, frequency):
    """The gain and both slopes, from the item table alone."""
    api = pytest.importorskip("statsmodels.api")
    from scipy.stats import norm

    rows = table.with_columns(
        polars.col(order, time, frequency).cast(float),
        length=polars.col("text").str.len_chars(),
        bits=-polars.col("logprob") / math.log(2),
    )
    stories = rows[group].unique(maintain_order=True).to_list()
    lagged = {
        f"{name}{lag}": polars.col(name).shift(lag).over(group)
        for name in ("length", frequency, "bits")
        for lag in range(3)
    }
    rows = rows.sort(group, order).with_columns(**lagged).filter(polars.col("weight") > 0)
    x, y = api.add_constant(rows.select(*lagged).to_numpy()), rows[time].to_numpy()
    groups = np.array([stories.index(story) for story in rows[group]])
    gains = np.zeros(len(y))
    for fold in range(10):
        held = groups % 10 == fold
        for sign, columns in (1, x), (-1, x[:, :-3]):
            fitted = api.OLS(y[~held], columns[~held]).fit()
            deviation = math.sqrt(fitted.ssr / fitted.nobs)
            gains[held] += sign * norm.logpdf(y[held], fitted.predict(columns[held]), deviation)
    clustered = {"cov_type": "cluster", "cov_kwds": {"groups": groups}, "use_t": True}
    return api.OLS(gains, np.ones(len(y))).fit(**clustered), api.OLS(y, x).fit(**clustered)


def assert_matches_statsmodels(run, table, *columns):
    gain, full = statsmodels_fit(table, *columns)
    expected = gain.params[0], full.params[-3], full.params[-3:].sum()
    found = [run.metrics[name] for name in ("loglik_gain", "ms_per_bit", "ms_per_bit_total")]
    assert found == pytest.approx(expected, rel=1e-6)
    assert run.intervals["loglik_gain"] == pytest.approx(gain.conf_int()[0], rel=1e-6)
    # statsmodels also scales the variance by (rows - 1) / (rows - predictors).
    half = np.ptp(full.conf_int()[-3]) / 2 * math.sqrt(full.df_resid / (full.nobs - 1))
    assert np.ptp(run.intervals["ms_per_bit"]) / 2 == pytest.approx(half, rel=1e-6)


def test_the_fit_matches_statsmodels(write):
    task = f"reading-times:{reading_times(write)},group=story,frequency=zipf"
    results = lmbench.run("ngram:2", task, train=corpus(write))
    assert_matches_statsmodels(results.runs[0], results.item_table(), "story", "zone", "RT", "zipf")


def test_a_planted_effect_is_found(write):
    train = corpus(write)
    scored = lmbench.score("ngram:2", reading_times(write), group="story", train=train).table(
        "bits"
    )

    def slowed(rows):
        return [
            [*row[:3], str(float(row[3]) + 40 * bits), row[4]]
            for row, bits in zip(rows, scored["surprisal_bits"], strict=True)
        ]

    [run] = lmbench.run(
        "ngram:2", f"reading-times:{reading_times(write, slowed)},group=story", train=train
    ).runs
    low, high = run.intervals["ms_per_bit"]
    assert 0 < low < 40 < high
    assert run.intervals["loglik_gain"][0] > 0


def test_rows_in_any_order_and_decimal_commas_give_the_same(write):
    def metrics(change, separator=",", options=""):
        task = f"reading-times:{reading_times(write, change, separator)},group=story{options}"
        return lmbench.run("ngram:2", task, train=corpus(write)).runs[0].metrics

    def by_zone(rows):
        return sorted(rows, key=lambda row: -int(row[1]))

    clean = pytest.approx(metrics(list))
    assert metrics(by_zone, options=",order=zone") == clean
    assert (
        metrics(lambda rows: [[cell.replace(".", ",") for cell in row] for row in rows], ";")
        == clean
    )
    with pytest.raises(InputError, match=r"rt\.csv:14: .*order=NAME"):
        metrics(by_zone)


def test_models_are_compared_on_the_same_rows_and_the_rest_are_counted(write, tmp_path):
    def with_gaps(rows):
        rows[5][3], rows[6][3] = "", "NA"
        return rows

    lmbench.train("ngram:2", corpus(write, WORDS[:-1], "fewer.txt"), out=tmp_path / "m")
    task = f"reading-times:{reading_times(write, with_gaps)},group=story"
    settings = {"train": corpus(write), "out": tmp_path / "r.json", "resume": True}
    [alone] = lmbench.run("ngram:2", task, **settings).runs
    results = lmbench.run(["ngram:2", f"saved:{tmp_path}/m"], task, **settings)
    first, second = results.runs
    assert alone.items == 12 * 18 - 2 > first.items == second.items
    assert (first.weight("loglik_gain") == second.weight("loglik_gain")).all()
    left_out = [count for reason, count in first.counts.items() if reason.startswith("left out")]
    assert first.items + sum(left_out) == 240
    assert "left out with no reading time: 2" in lmbench.format_results(results)


@pytest.mark.parametrize(
    ("column", "value", "options", "message"),
    [
        (3, "slow", ",frequency=zipf", r"rt\.csv:5: 'RT' is 'slow', which is not a number"),
        (4, "12000", ",frequency=zipf", r"rt\.csv:5: .*count=zipf"),
        (1, "1", ",frequency=zipf,order=zone", r"rt\.csv:5: 'zone' is as on line 2"),
        (3, "300", "", "give --train"),
        (3, "-999", ",frequency=zipf", r"rt\.csv:5: -999 is no reading time"),
        (3, "1.049", ",frequency=zipf", r"rt\.csv:5: 1\.049 is no reading time"),
        (1, "40", ",frequency=zipf,order=zone", r"rt\.csv:6: 'zone' skips a position"),
    ],
)
def test_bad_input_is_named(write, column, value, options, message):
    def damaged(rows):
        rows[3][column] = value
        return rows

    with pytest.raises(InputError, match=message):
        lmbench.run(
            "uniform", f"reading-times:{reading_times(write, damaged)},group=story{options}"
        )


def test_natural_stories_as_published(shared, wikitext):
    path = shared / "data/natural-stories/processed_wordinfo.tsv"
    task = f"reading-times:{path},group=item,order=zone,time=meanItemRT"
    results = lmbench.run("ngram:5", task, train=wikitext[0])
    table = results.item_table()
    assert len(table) == 10_256
    assert_matches_statsmodels(
        results.runs[0], table, "item", "zone", "meanItemRT", "log_frequency"
    )


def test_a_row_for_each_reader_is_not_read_as_a_stutter(write):
    path = reading_times(write, lambda rows: [row for row in rows for _ in range(2)])
    with pytest.raises(InputError, match=r"rt\.csv:3: 'word' is as in the row before"):
        lmbench.run("uniform", f"reading-times:{path},group=story,frequency=zipf")


def test_what_punctuation_alone_explains_is_shown_apart(write):
    def with_pauses(rows):
        for row in rows[::4]:
            row[2:4] = row[2][:-1] + ".", str(float(row[3]) + 200)
        return rows

    task = f"reading-times:{reading_times(write, with_pauses)},group=story,frequency=zipf"
    [run] = lmbench.run("uniform", task).runs
    assert run.metrics["loglik_gain"] > 0.5
    assert run.metrics["loglik_gain_beyond_punctuation"] == pytest.approx(0, abs=1e-6)


def test_the_gate_takes_other_training_text_and_fails_lost_rows(write):
    task = f"reading-times:{reading_times(write)},group=story"
    base, new = (lmbench.run("ngram:2", task, train=corpus(write, w)) for w in (WORDS, WORDS[:-3]))
    [finding] = lmbench.compare(base, new).findings
    assert "rows_used" in [drop.metric for drop in finding.drops]
