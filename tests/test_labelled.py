"""The probes with labels, the kit that they are made with, and the checks of a task."""

import random
import tracemalloc
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lmbench
from lmbench import InputError, probes
from lmbench.api import ALL, Budget, Episode, NoOptions, RowStream, Slice, TaskSpec, Training
from lmbench.errors import PluginError
from lmbench.kinds import Labelled, LabelledRows, labelled_rows
from lmbench.probes import training
from lmbench.registry import LoadedModel, Model, Task
from lmbench.registry.labels import by_requests, needs_whole_words
from support import REGISTRY, ladder
from test_probes import bare, episodes, levels, reader, seeds


def spec(name, values, **options):
    options |= {"levels": levels(values), "trained": values, "rows": st.integers(1, 6)}
    return st.fixed_dictionaries(options).map(
        lambda drawn: f"{name}:steps=4," + ",".join(f'{k}="{v}"' for k, v in drawn.items())
    )


even = st.integers(2, 12).map(lambda n: 2 * n)
PROBES = {
    "parity": spec("parity", st.integers(1, 40)),
    "permutations": spec(
        "permutations",
        st.integers(1, 30),
        group=st.sampled_from(["S3", "A5", "S5"]),
        moves=st.sampled_from(["auto", "all"]),
    ),
    "swaps": spec("swaps", st.integers(1, 12), people=st.integers(3, 7)),
    "modular-arithmetic": spec("modular-arithmetic", st.integers(1, 20)),
    "dyck": spec("dyck", st.integers(1, 12), distances=levels(even), kinds=st.integers(2, 9)),
    "reversal": spec("reversal", st.integers(1, 12)),
    "selective-copying": spec("selective-copying", st.integers(8, 30), words=st.integers(1, 8)),
    "noisy-recall": spec("noisy-recall", st.integers(0, 85), pairs=st.integers(2, 8)),
    "fuzzy-recall": spec("fuzzy-recall", even),
    "overwrite": spec("overwrite", st.integers(1, 5), people=st.integers(2, 4)),
}
each_probe = pytest.mark.parametrize("probe", PROBES)


def labels_of(rows):
    """Each label with the words before it."""
    labels = iter(rows.labels.tolist())
    for row in bare(rows):
        for place in range(len(row)):
            if (label := next(labels)) >= 0:
                yield row[:place], rows.texts.bare_lexicon[label]


@each_probe
@settings(max_examples=8)
@given(data=st.data(), seed=seeds)
def test_the_controls_hold(probe, data, seed):
    text = data.draw(PROBES[probe])
    oracle = Task.resolve(REGISTRY, text).spec.oracle
    [episode] = episodes(text, seed)
    [items] = episode.items
    questions = [question for item in items for question in item.questions()]
    assert all(oracle(words) == label for words, label in [*questions, *labels_of(episode.train)])

    rows = bare(episode.train) + bare(episode.dev)
    openings = {row[:length] for row in rows for length in range(len(row))}
    held_out = [item for item in items if not item.slices[-1].seen]
    assert openings.isdisjoint(prompt for item in held_out for prompt in item.prompts)

    uniform = LoadedModel.of(Model.resolve(REGISTRY, "uniform"), Training(episode.train))
    for tally in items.measure(uniform).tallies:
        assert tally.values == pytest.approx(tally.chance)


@pytest.mark.parametrize("probe", [*PROBES, "mqar"])
def test_the_defaults_pass_the_checks_and_no_shortcut_solves_them(probe):
    text = f"{probe}:steps=8,rows=40"
    assert {verdict.status for verdict in lmbench.check(text)} == {"passed"}
    [run] = lmbench.run("uniform", text).runs
    assert run.shortcut.accuracy < 0.7
    assert any(part.trained and not part.seen for part in run.slices)
    assert any(part.trained is False for part in run.slices)


@pytest.mark.parametrize("probe", ["parity", "permutations", "modular-arithmetic", "swaps"])
def test_a_window_that_misses_the_start_scores_chance(probe):
    def arbitrary(context, word):
        return -(zlib.crc32(repr((context, word)).encode()) % 97)

    text = f"{probe}:levels=32,rows=2000,steps=1"
    [run] = lmbench.run(reader(arbitrary, window=6), text).runs
    assert run.metrics["accuracy"] == pytest.approx(run.chance, abs=0.04)


def test_levels_with_few_inputs_are_marked_as_seen_and_left_out_of_the_whole():
    results = lmbench.run("uniform", "parity:steps=1")
    [run] = results.runs
    assert [part.level for part in run.slices if part.seen] == [4, 8, 12]
    assert run.items == 200 * 5
    assert "length 8 (seen)" in lmbench.format_results(results)


@pytest.mark.parametrize(
    "model", ["lstm:16", "nnlm:16", "seq2seq:width=16", "transformer:16,context=12"]
)
@pytest.mark.parametrize("task", ["reversal:2 9,rows=5,steps=5", "mqar:2,length=20,rows=9,steps=5"])
def test_one_pass_a_row_gives_the_scores_of_one_request_a_label(model, task):
    [episode] = episodes(task)
    [items] = episode.items
    training = Training(episode.train, episode.dev, episode.budget)
    built = LoadedModel.of(Model.resolve(REGISTRY, model), training)
    rows = labelled_rows(items.items)
    fast = built.score_labels(rows, items.candidates)
    plain = by_requests(rows, items.candidates, built.checked_scores, built.properties.window)
    assert fast.logprobs == pytest.approx(plain.logprobs, abs=1e-5)
    assert fast.top.tolist() == plain.top.tolist()


def test_an_lstm_learns_parity_and_an_ngram_says_why_it_cannot():
    lstm, ngram = lmbench.run(["lstm", "ngram"], "parity", seeds=1, jobs=1).runs
    assert min(ladder(lstm, "length").values()) >= 0.95
    assert (ngram.status, "labels never occur" in ngram.reason) == ("n/a", True)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(training, "BLOCK_WORDS", 20_000)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("task", ["parity:rows=9", "mqar:rows=9", "copying:sets=2"])
def test_a_stream_has_fresh_rows_in_each_block_and_can_be_read_whole(task):
    [episode] = episodes(f"{task},steps=100")
    stream, blocks = episode.train, list(episode.train.blocks())
    assert isinstance(stream, RowStream)
    assert len({block.texts.fingerprint for block in blocks}) == len(blocks) > 2
    assert bare(stream) == [row for block in blocks for row in bare(block)]
    assert list(labels_of(stream)) == [each for block in blocks for each in labels_of(block)]
    assert len(stream) == len(stream.texts)


@pytest.mark.usefixtures("small_blocks")
def test_a_network_trains_on_each_block_once_and_holds_one(monkeypatch):
    drawn = []
    in_blocks = training.in_blocks

    def spying(draw, budget, length):
        return in_blocks(lambda n, size: drawn.append(n) or draw(n, size), budget, length)

    monkeypatch.setattr(training, "in_blocks", spying)
    monkeypatch.setattr(RowStream, "_whole", property(pytest.fail))
    [run] = lmbench.run("lstm:8", "parity:rows=9,steps=100", seeds=1, jobs=1).runs
    assert (run.status, run.steps, drawn) == ("ok", 100, [0, 1, 2])


@pytest.mark.usefixtures("small_blocks")
def test_memory_does_not_grow_with_the_steps():
    def peak(steps):
        tracemalloc.start()
        [episode] = episodes(f"mqar:4,rows=9,steps={steps}")
        assert sum(map(len, episode.train.blocks())) == 32 * steps
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(1000) < 1.5 * peak(50)


@pytest.mark.usefixtures("small_blocks")
def test_a_model_that_reads_a_huge_stream_whole_is_told_so():
    [run] = lmbench.run("ngram", "mqar:4,rows=9,steps=100000").runs
    assert (run.status, "the limit is 50,000,000" in run.reason) == ("n/a", True)


def by_hand(*, leak=False, chance=None, unseeded=False, oracle=lambda words: words[0]):
    def draw(rng):
        words = rng.choices("abcd", k=12)
        return Labelled(words, [None] * 11 + [words[0]], slices=(ALL, Slice.of(length=12)))

    def make(options, setting):
        rng = random.Random() if unseeded else setting.random()
        test = [draw(rng) for _ in range(20)]
        train = [draw(rng) for _ in range(50)] + test[:1] * leak
        items = LabelledRows(test, tuple("abcd"), chance=chance)
        return [Episode([items], labelled_rows(train), None, Budget(2))]

    return TaskSpec("first", 1, "", NoOptions, make, oracle=oracle)


@pytest.mark.parametrize(
    ("fault", "failing"),
    [
        ({}, []),
        ({"leak": True}, ["no test item in training"]),
        ({"chance": 0.5}, ["uniform scores chance"]),
        ({"unseeded": True}, ["same seed, same items"]),
        ({"oracle": lambda words: words[1]}, ["the oracle scores 1"]),
    ],
)
def test_check_names_each_planted_fault(fault, failing):
    verdicts = lmbench.check(by_hand(**fault))
    assert [verdict.check for verdict in verdicts if verdict.status != "passed"] == failing


def test_check_sees_that_the_order_of_a_set_differs_between_processes(write):
    source = """
from lmbench import probes
WORDS = list(set("abcdefghijklmnop"))
def draw(rng, length, options):
    return probes.Labelled.continued(rng.choices(WORDS, k=length), ["a"])
task = probes.Probe("unordered", "", draw, "ab")
"""
    first, *_ = lmbench.check("unordered:rows=2,steps=1", plugins=[write("p.py", source)])
    assert (first.status, "another process" in first.detail) == ("failed", True)


def test_a_default_that_a_dataclass_would_ignore_is_refused():
    class Undecorated(probes.Options):
        steps: int = 7

    with pytest.raises(PluginError, match="default of steps"):
        probes.Probe("p", "", print, "ab", options=Undecorated)


@pytest.mark.parametrize(("candidates", "whole"), [("Rome Oslo", False), ("an the a", True)])
def test_labels_are_whole_words_only_if_one_begins_another(candidates, whole):
    assert needs_whole_words(tuple(candidates.split())) == whole


def test_check_fails_a_probe_that_can_hold_nothing_out():
    def draw(rng, level, options):
        return Labelled([rng.choice("ab")], ["a"])

    probe = probes.Probe("tiny", "", draw, "ab")
    [verdict] = [
        v for v in lmbench.check("tiny:4,steps=2", plugins=[probe]) if v.status == "failed"
    ]
    assert "too few distinct items" in verdict.detail


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (lambda: Labelled(["a", "b"], ["a"]), "it has 1 for 2"),
        (lambda: Labelled(["a"], [None]), "at least one label"),
        (lambda: Labelled([str(random.random())], ["c"]), "'c' is not among the candidates"),
        (lambda: Labelled(["a"], [0]), "must be text"),
        (lambda: Labelled(["a b"], ["a"]), "without spaces"),
        (lambda: (["a"], ["a"]), "not a tuple"),
        (lambda: Labelled(["a"], ["a"]), "give last_only=True"),
    ],
)
def test_a_bad_row_is_named(row, message):
    with pytest.raises(InputError, match=message):
        lmbench.run("uniform", probes.Probe("bad", "", lambda *_: row(), ["a", "b"]))


def test_a_new_task_works_as_it_is(cli):
    assert cli("new", "walk", "--task").status == 0
    plugin = "--plugin=walk/lmbench_walk/__init__.py"
    assert cli("check", "walk:steps=5", plugin).out.count("passed") == 4
    [run] = cli("run", "-mgru", "-twalk:steps=300", "--seeds=1", plugin, "-fjson").json["runs"]
    assert run["metrics"]["accuracy"] > 2 * run["chance"]


def test_a_group_stands_for_its_tasks_and_the_report_maps_them(cli):
    command = "run", "-muniform", "-mlstm:8", "-tstate-tracking:steps=2,rows=5", "--seeds=1"
    runs = cli(*command, "-j1", "-or.json", "-fjson").json["runs"]
    names = ["modular-arithmetic", "parity", "permutations", "swaps"]
    assert [run["task"] for run in runs[:4]] == [f"{name}:steps=2,rows=5" for name in names]
    assert ", ".join(names) in cli("list").out
    page = lmbench.report("r.json")
    the_map = page[page.index("models by probes") : page.index("</figure>")]
    assert "<image" not in the_map  # The page's policy would block it.
    assert the_map.count(">0.17<") >= 2  # Chance in S3, within the trained range and beyond.


def test_training_rows_are_not_drawn_until_they_are_read():
    drawn = []

    def draw(number, size):
        drawn.append((number, size))
        return labelled_rows([Labelled(["a"], ["b"])] * size)

    rows = probes.in_blocks(draw, Budget(steps=3, batch=2), length=2)
    assert drawn == []
    assert (len(rows.texts), len(rows), drawn) == (6, 6, [(0, 6)])
