"""Finding plugins, routing hooks, and holding plugins to the contract."""

import math
import os
import subprocess
import sys

import numpy as np
import pytest
from torch import nn

import lmbench
import lmbench.api
from lmbench import hookimpl
from lmbench.api import (
    ALL,
    Budget,
    InputError,
    ModelSpec,
    NoOptions,
    Properties,
    Rows,
    Scores,
    Slice,
    Training,
)
from lmbench.kinds import CrossedSet, CrossedSets
from lmbench.registry import LoadedModel, Model
from lmbench.text import Texts
from support import REGISTRY, logprobs

PLUGIN = """
from lmbench.api import ModelSpec, NoOptions, Properties, hookimpl

@hookimpl
def lmbench_models():
    return [ModelSpec("short", "", NoOptions, lambda *_: None, Properties(needs_text=False))]

@hookimpl
def lmbench_score(model, requests):
    return [[-len(word) for word in request.target] for request in requests]
"""


class Answering:
    def __init__(self, answer):
        self.answer, self.log = answer, []

    @hookimpl
    def lmbench_models(self):
        def build(options, training):
            self.log.append(training)

        return [ModelSpec("mine", "", NoOptions, build, Properties(needs_text=False))]

    @hookimpl
    def lmbench_score(self, requests):
        self.log.append(requests)
        return [self.answer(request) for request in requests]


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ([math.nan], "NaN"),
        ([], "0 scores instead of 1"),
        ([0.5], "a positive log-probability, 0.5,"),
    ],
)
def test_a_bad_score_names_the_plugin_and_the_item(write, answer, message):
    plugin = Answering(lambda request: answer if request.target == ("b",) else [-1])
    path = write("p.csv", "good,bad\na,b")
    mine, uniform = lmbench.run(["mine", "uniform"], f"pairs:{path}", plugins=[plugin]).runs
    assert (mine.status, uniform.status) == ("failed", "ok")
    assert mine.reason == f"the plugin of mine returned {message} for 'b'"


def test_build_never_sees_test_items():
    plugin = Answering(lambda request: [-1])
    lmbench.run("mine", "agreement:steps=20", plugins=[plugin])
    training, requests = plugin.log
    given = {
        row[:n]
        for rows in (training.train, training.dev)
        for row in rows.texts
        for n in range(len(row))
    }
    assert given.isdisjoint(request.context for request in requests)


def test_one_build_serves_all_tasks_on_real_text(write):
    plugin = Answering(lambda request: [-1] * len(request.target))
    text, pairs = write("t.txt", "a b"), write("p.csv", "good,bad\na,b")
    lmbench.run(
        "mine", [f"perplexity:{text}", f"pairs:{pairs}"], train=text, seeds=3, plugins=[plugin]
    )
    assert [type(entry).__name__ for entry in plugin.log] == ["Training", "Requests", "Requests"]
    assert [requests.end for requests in plugin.log[1:]] == [True, False]


def test_only_the_familys_plugin_and_wrappers_are_called():
    class Halving:
        @hookimpl(wrapper=True)
        def lmbench_score(self):
            return lmbench.api.Scores((yield).logprobs - math.log(2))

    other = Answering(None)
    [text] = lmbench.score("uniform:4", "a", plugins=[other, Halving()])
    assert text.logprob == pytest.approx(-math.log(8))
    assert not other.log


def test_a_module_factory_is_a_model():
    [run] = lmbench.run(
        {"mine": lambda options: nn.Tanh()}, "agreement:1,trained=1,steps=60", seeds=1
    ).runs
    assert (run.model, run.metrics["accuracy"]) == ("mine", 1)


def test_functions_of_one_name_are_different_models():
    spec = ModelSpec("flat", "", NoOptions, lambda *_: Knowing({}), Properties(normalised=False))
    models = {"a": lambda o: nn.Tanh(), "b": lambda o: nn.Linear(o.width, o.width)}
    task = "agreement:1,steps=1,sets=2"
    runs = lmbench.run(models | {"c": spec, "d": spec}, task, seeds=1, jobs=1).runs
    assert [(run.model, run.status) for run in runs] == [(label, "ok") for label in "abcd"]
    assert runs[1].parameters - runs[0].parameters == 64 * 65


def test_labels_that_never_occur_as_input_are_learnt():
    texts = Texts.of([["0", "?"], ["1", "?"]] * 8)
    even, odd = len(texts.lexicon), len(texts.lexicon) + 1
    labels = np.array([-1, even, -1, odd] * 8)
    rows = Rows(Texts([*texts.lexicon, "even", "odd", "unused"], texts.ids), labels)
    uniform, lstm = (
        LoadedModel.of(Model.resolve(REGISTRY, name), Training(rows, rows, Budget(60)))
        for name in ("uniform", "lstm:16")
    )
    assert uniform.vocabulary.words[2:] == lstm.vocabulary.words[2:] == [*"01?", "even", "odd"]
    right, wrong = logprobs(lstm, "0 even", "1 odd", "0 odd", "1 even")[1::2].reshape(2, 2)
    assert (right > wrong + 1).all()


class Knowing:
    """It prefers the word that it has for the last word of the context."""

    def __init__(self, answers):
        self.answers = answers

    def score(self, requests):
        known = [self.answers.get(c[-1].strip()) == word.strip() for c, (word,), _ in requests]
        return Scores(np.array(known) - 1.0)


def crossed(size, **more):
    return CrossedSet(tuple((c,) for c in "abcd"[:size]), tuple("ABCD"[:size]), (ALL,), **more)


def test_crossed_sets_may_differ_in_size():
    sets = CrossedSets([crossed(size) for size in (2, 4, 2, 2, 2)], {"first": lambda _, w: w[0]})
    [perfect], [half] = (
        sets.measure(Knowing({c: c.upper() for c in n})).tallies for n in ("abcd", "ab")
    )
    assert perfect.values.tolist() == [1] * 5
    assert half.values.tolist() == [1, 0.625, 1, 1, 1]
    assert perfect.shortcuts["first"].tolist() == [0.5, 0.25, 0.5, 0.5, 0.5]
    assert perfect.chance == 0.45


def test_contexts_of_one_set_may_share_a_slice():
    early, late = Slice.of(part="early"), Slice.of(part="late")
    sets = CrossedSets([crossed(4, row_slices=(early, early, late, late))])
    _, *by_row = sets.measure(Knowing({"a": "A", "b": "A", "d": "D"})).tallies
    assert [tally.values.tolist() for tally in by_row] == [[1, 0], [0.25, 1]]


def test_a_crossed_set_needs_an_answer_for_each_context():
    with pytest.raises(InputError, match="4 for 1"):
        CrossedSet((("a",),), tuple("ABCD"), (ALL,))


def test_a_plugin_file(cli, write):
    write("short.py", PLUGIN)
    write("t.txt", "a bcd")
    [text] = cli("score", "-m", "short", "t.txt", "--plugin", "short.py", "-f", "json").json
    assert [(word["word"], word["logprob"]) for word in text["words"]] == [("a", -1), (" bcd", -4)]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("lmbench_score", "lmbench_scores", "unknown hook 'lmbench_scores'"),
        ("model, requests)", "model, requests=None)", "must not give requests a default"),
        ("@hookimpl\ndef lmbench_score", "def lmbench_score", "does not implement lmbench_score"),
        ("@hookimpl", "", "implements no lmbench hook"),
        ("import ModelSpec", "import Nothing, ModelSpec", "short.py, line 2"),
        ('"short"', '"lstm"', "'lstm' is taken by recurrent"),
    ],
)
def test_a_mistake_in_a_plugin_file_is_named(cli, write, old, new, message):
    write("short.py", PLUGIN.replace(old, new))
    result = cli("run", "-m", "lstm", "-t", "agreement", "--plugin", "short.py")
    assert result.status == 2
    assert message in result.err


def test_a_broken_entry_point_is_named_and_the_rest_work(write, tmp_path):
    write("broken.py", "raise RuntimeError('no licence')")
    write("broken-1.dist-info/METADATA", "Name: broken\nVersion: 1")
    write("broken-1.dist-info/entry_points.txt", "[lmbench]\nbroken = broken")
    paths = os.pathsep.join([str(tmp_path), *sys.path])
    out = subprocess.check_output(
        [sys.executable, "-m", "lmbench", "list"], env=os.environ | {"PYTHONPATH": paths}, text=True
    )
    assert "the plugin broken did not load: RuntimeError: no licence" in out
    assert "lstm" in out
