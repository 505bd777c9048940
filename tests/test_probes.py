"""The controls of the crossed probes."""

import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lmbench
import oracles
from lmbench.api import ModelSpec, NoOptions, Properties, Setting
from lmbench.kinds import CrossedSets, credit
from lmbench.registry import Task
from support import REGISTRY, ladder


def spec(name, **options):
    options |= {"sets": st.integers(1, 6), "objective": st.sampled_from(["all", "answers"])}
    return st.fixed_dictionaries(options).map(
        lambda drawn: (
            f"{name}:steps=8," + ",".join(f'{key}="{value}"' for key, value in drawn.items())
        )
    )


def levels(values):
    return st.lists(values, min_size=1, max_size=4).map(lambda drawn: ",".join(map(str, drawn)))


PROBES = {
    "agreement": spec(
        "agreement",
        distances=levels(st.integers(1, 70)),
        trained=st.integers(1, 24),
        nouns=st.integers(1, 5),
    ),
    "copying": spec("copying", lengths=levels(st.integers(1, 20)), trained=st.integers(1, 9)),
    "nested-agreement": spec(
        "nested-agreement", depths=levels(st.integers(1, 6)), trained=st.integers(1, 4)
    ),
    "anaphora": spec("anaphora", distractors=levels(st.integers(0, 12)), trained=st.integers(0, 4)),
    "recall": spec("recall", pairs=levels(st.integers(2, 6)), trained=st.integers(2, 6)),
    "combinations": spec("combinations", held_out=levels(st.integers(1, 7).map(lambda n: n / 8))),
}
each_probe = pytest.mark.parametrize("probe", PROBES)
seeds = st.integers(0, 10_000)


def reader(logprob, window=None):
    """A model given by a function of bare context words and a bare word."""

    class Reader:
        def score(self, requests):
            for request in requests:
                words = tuple(word.strip() for word in request.context + request.target)
                yield [
                    logprob(words[:n], words[n]) for n in range(len(request.context), len(words))
                ]

    properties = Properties(normalised=False, window=window, pretrained=True)
    return ModelSpec("reader", "", NoOptions, lambda *_: Reader(), properties)


def episodes(text, seed=0):
    task = Task.resolve(REGISTRY, text)
    return task.spec.episodes(task.options, Setting(seed))


def crossed_sets(episode):
    return [s for items in episode.items if isinstance(items, CrossedSets) for s in items.sets]


def bare(rows):
    return [tuple(word.strip() for word in row) for row in rows.texts]


@each_probe
@settings(max_examples=15)
@given(data=st.data(), seed=seeds)
def test_an_oracle_scores_one(probe, data, seed):
    oracle = getattr(oracles, probe.replace("-", "_"))
    model = reader(lambda context, word: 0 if word in oracle(context) else -np.inf)
    [run] = lmbench.run(model, data.draw(PROBES[probe]), seed=seed).runs
    assert run.metrics["accuracy"] == 1
    assert all(reach.at_least for reach in run.reach.values())


@each_probe
@settings(max_examples=15)
@given(data=st.data(), seed=seeds, window=st.integers(0, 12))
def test_whatever_cannot_see_the_cue_scores_exactly_chance(probe, data, seed, window):
    def arbitrary(context, word):
        visible = context[max(len(context) - window, 0) :]
        return -(zlib.crc32(repr((visible, word)).encode()) % 3)

    models = [reader(arbitrary, window), "uniform", "ngram:1", f"ngram:{window + 1}"]
    for run in lmbench.run(models, data.draw(PROBES[probe]), seed=seed).runs:
        assert run.blind or run.model not in {"uniform", "ngram:1"}
        for part in run.parts.values():
            assert not part.blind or part.metrics["accuracy"] == pytest.approx(
                part.chance, abs=1e-12
            )
        for part in run.slices:
            assert not part.blind or part.outcome("accuracy") == pytest.approx(part.chance)


@each_probe
@settings(max_examples=15)
@given(data=st.data(), seed=seeds)
def test_no_test_context_is_trained_on(probe, data, seed):
    for episode in episodes(data.draw(PROBES[probe]), seed):
        rows = bare(episode.train) + bare(episode.dev)
        prefixes = {row[:n] for row in rows for n in range(len(row))}
        for crossed in crossed_sets(episode):
            assert len(set(crossed.contexts)) == len(set(crossed.answers)) == len(crossed.answers)
            assert prefixes.isdisjoint(crossed.contexts)


@pytest.mark.parametrize("probe", [probe for probe in PROBES if probe != "combinations"])
def test_training_rows_follow_the_rule_that_is_tested(probe):
    [episode] = episodes(f"{probe}:steps=8,objective=answers")
    oracle, labels = getattr(oracles, probe.replace("-", "_")), iter(episode.train.labels)
    answers = [
        (row[:n], word)
        for row in bare(episode.train)
        for n, word in enumerate(row)
        if next(labels) >= 0
    ]
    assert len(answers) >= len(episode.train)
    assert all(word in oracle(context) for context, word in answers)


@each_probe
def test_no_shortcut_solves_a_probe(probe):
    [run] = lmbench.run("uniform", f"{probe}:steps=1").runs
    assert (run.shortcut is None) == (probe == "combinations")
    assert run.shortcut is None or run.chance <= run.shortcut.accuracy < 0.9


@settings(max_examples=10)
@given(seed=seeds, eighths=st.integers(1, 7))
def test_held_out_pairs_are_balanced_unseen_and_beyond_counting(seed, eighths):
    task = f"combinations:{eighths / 8},steps=120,controls=false"
    [episode] = episodes(task, seed)
    seen = {(row[-5], row[-3]) for row in bare(episode.train)}
    for side in zip(*seen, strict=True):
        assert {side.count(word) for word in side} == {8 - eighths}
    tested = {
        (c[-2], word) for s in crossed_sets(episode) for c in s.contexts for word in s.answers
    }
    assert seen.isdisjoint(tested)
    [run] = lmbench.run("ngram:5", task, seed=seed).runs
    assert (run.outcome("accuracy") == 0.5).all()


def test_a_trigram_solves_near_agreement_and_is_at_chance_from_three():
    [run] = lmbench.run("ngram:3", "agreement").runs
    accuracy = ladder(run, "distance")
    assert min(accuracy.pop(1), accuracy.pop(2)) >= 0.9
    assert set(accuracy.values()) == {0.5}
    assert [
        part.by["distance"] for part in run.slices if part.ladder == "distance" and part.blind
    ] == list(accuracy)
    assert run.parts["attractors matching"].metrics["accuracy"] > 0.5
    assert run.parts["attractors matching"].chance is None


def test_an_lstm_learns_agreement():
    [run] = lmbench.run("lstm", "agreement", seeds=1).runs
    assert min(part.metrics["accuracy"] for part in run.slices if part.trained) >= 0.95


def test_an_lstm_generalises_to_unseen_combinations_only_through_classes():
    ngram, lstm = lmbench.run(["ngram:5", "lstm"], "combinations:0.25", seeds=1).runs
    assert ngram.parts["control seen pairs"].metrics["accuracy"] >= 0.95
    assert lstm.parts["held out 0.25"].metrics["accuracy"] >= 0.9
    assert lstm.parts["control no classes"].metrics["accuracy"] == pytest.approx(0.5, abs=0.15)


def test_a_transformer_learns_to_copy():
    [run] = lmbench.run("transformer", "copying", seeds=1).runs
    trained = [part.metrics for part in run.slices if part.trained]
    assert min(metrics[name] for metrics in trained for name in ("accuracy", "top_word")) >= 0.95


def test_a_structured_transformer_learns_recall_and_loses_it_further_up():
    task = 'recall:"2,4,48",trained=4,steps=1000,sets=25'
    [run] = lmbench.run("transformer:init=structured", task, seeds=1).runs
    accuracy = ladder(run, "pairs")
    assert min(accuracy[2], accuracy[4]) >= 0.9 > accuracy[48]


def test_ties_share_the_credit_also_at_minus_infinity_and_after_rounding():
    scores = [[-np.inf] * 3, [0.1 + 0.2 + 0.3, 0.3 + 0.2 + 0.1, 0], [-1, -1.000001, -np.inf]]
    assert credit(np.array(scores)).tolist() == [[1 / 3] * 3, [0.5, 0.5, 0], [1, 0, 0]]
