"""SyntaxGym's overall accuracy, its items' places, and the words that it asks for."""

import json

import pytest

import lmbench
from lmbench.api import ALL, Setting
from lmbench.kinds import fingerprint
from lmbench.text import Place
from lmbench_tasks import syntaxgym
from lmbench_tasks.syntaxgym import judging
from lmbench_tasks.syntaxgym.suites import Suite
from support import build

HOLDS, FAILS = "(2;%long%) > (2;%short%)", "(2;%long%) < (2;%short%)"


def suite(formula, size=1, opening="the"):
    conditions = [
        {
            "condition_name": name,
            "regions": [{"region_number": n, "content": text} for n, text in enumerate(texts, 1)],
        }
        for name, texts in [("long", [opening, "old dog"]), ("short", [opening, "dog"])]
    ]
    return json.dumps({"predictions": [formula], "items": [{"conditions": conditions}] * size})


def suites_in(path):
    [episode] = syntaxgym.episodes(syntaxgym.Options(path), Setting())
    return episode.items[0]


@pytest.fixture
def folder(write, monkeypatch):
    """Three suites, of which `b` stands in for one that the paper leaves out."""
    write("suites/a.json", suite(HOLDS, 1))
    left_out = write("suites/b.json", suite(HOLDS, 2))
    write("suites/c.json", suite(FAILS, 3))
    monkeypatch.setitem(judging.LEFT_OUT, fingerprint(Suite.read(left_out))[:16], "b")
    return left_out.parent


def test_a_left_out_suite_is_a_slice_whose_items_weigh_nothing_overall(folder):
    [run] = lmbench.run("uniform:16", f"syntaxgym:{folder}").runs
    assert run.metrics["accuracy"] == pytest.approx(0.5)
    assert [part.metrics["accuracy"] for part in run.slices] == [1, 1, 0]
    assert run.outcome("accuracy").tolist() == [1, 1, 1, 0, 0, 0]
    assert run.weight("accuracy") == pytest.approx([2, 0, 0, 2 / 3, 2 / 3, 2 / 3])


def test_left_out_suites_count_when_no_others_are_chosen(folder):
    [run] = lmbench.run("uniform:16", f"syntaxgym:{folder},suites=b").runs
    assert (run.metrics["accuracy"], run.items) == (1, 2)


def test_a_suite_of_ones_own_counts_whatever_its_name(write):
    write("suites/a.json", suite(HOLDS))
    folder = write("suites/nn-nv-rpl.json", suite(FAILS)).parent
    [run] = lmbench.run("uniform:16", f"syntaxgym:{folder}").runs
    assert run.metrics["accuracy"] == 0.5


def test_items_know_their_place(write):
    path = write("s.json", suite(HOLDS, 2))
    suites = suites_in(path)
    overall, part = suites.measure(build("uniform:16")).tallies
    assert overall.slice == ALL
    for items in suites, overall.items, part.items:
        assert [item.place for item in items] == [Place(path, "item 1"), Place(path, "item 2")]
        assert {str(item) for item in items} == {"long: the old dog | short: the dog"}


@pytest.mark.parametrize(
    ("formula", "opening", "contexts"),
    [
        (HOLDS, "the", [1, 1]),
        (HOLDS, "", [0, 0]),
        ("(1;%long%) > (2;%short%)", "the", [0, 1]),
        ("(2;%long%) > (*;%short%)", "the", [1, 0]),
    ],
)
def test_a_first_word_is_asked_for_only_if_a_formula_reads_it(write, formula, opening, contexts):
    suites = suites_in(write("s.json", suite(formula, opening=opening)))
    assert suites.requests.context.tolist() == contexts
