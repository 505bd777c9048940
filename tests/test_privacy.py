"""A result file holds no text from a user's file but the labels of slices."""

import base64
import json
import math
import re
import zlib
from contextlib import suppress

import numpy as np
import pytest

import lmbench
from lmbench.api import ALL, Episode, NoOptions, TaskSpec
from lmbench.kinds import Pair, Pairs
from lmbench.results.packing import pack_numbers
from test_plugins import Answering
from test_public import suite

PAIRS = "good,bad,paradigm\n" + "".join(f"a secret {n},a,label\n" for n in range(12))


def everything_in(path):
    text = path.read_text()
    unpacked = []
    for string in re.findall(r'"([A-Za-z0-9+/=]{8,})"', text):
        with suppress(ValueError, zlib.error):
            unpacked.append(zlib.decompress(base64.b64decode(string)).decode("latin-1"))
    assert unpacked or "failed" in text
    return text + "".join(unpacked)


@pytest.mark.parametrize(
    ("task", "name", "content"),
    [
        ("pairs", "p.csv", PAIRS),
        ("blimp", "p.jsonl", json.dumps({"good": "a secret", "bad": "a"})),
        ("syntaxgym", "s.json", suite("1 > 2", regions=["secret"])),
        ("analogy", "q.txt", "a b c secret\na b c d\n"),
    ],
)
def test_the_text_of_mistakes_comes_from_the_source(cli, write, tmp_path, task, name, content):
    source, train = write(name, content), write("t.txt", "a\n" * 50 + "a b c d secret")
    model = "lstm:8,steps=0" if task == "analogy" else "uniform"
    cli("run", "-m", model, "--seeds=1", "--train", train, "-t", f"{task}:{name}", "-or.json")
    assert "secret" not in everything_in(tmp_path / "r.json")
    wrong = [row["item"] for row in cli("mistakes", "r.json", "-fjson").json]
    assert wrong
    assert not any(name in item for item in wrong)
    source.unlink()
    assert all(f"{name}:" in row["item"] for row in cli("mistakes", "r.json", "-fjson").json)


def test_a_changed_source_is_named_by_file_and_line(write, tmp_path, monkeypatch):
    source = write("lab/p.csv", PAIRS)
    monkeypatch.chdir(source.parent)
    base = lmbench.run({"m": "ngram"}, "pairs:p.csv", train=write("t.txt", "a secret 1\n" * 99))
    lmbench.run({"m": "uniform"}, "pairs:p.csv", out="new.json")
    monkeypatch.chdir(tmp_path)

    def outputs():
        comparison = lmbench.format_comparison(lmbench.compare(base, "lab/new.json"))
        return [
            lmbench.mistakes("lab/new.json")[0].item,
            lmbench.report("lab/new.json"),
            comparison,
        ]

    base.runs[0].outcomes = base.runs[0].slices[0].outcomes = {
        "accuracy": pack_numbers(np.ones(12))
    }
    assert all("a secret 0 | *a" in out for out in outputs())
    for changed in PAIRS.replace("secret 5", "other"), "A title\n" + PAIRS:
        source.write_text(changed)
        assert all("p.csv:2" in out and "secret" not in out for out in outputs())


def test_a_plugins_items_need_no_places_to_stay_private(tmp_path):
    items = Pairs([Pair("a", "a b", (ALL,)), Pair("a secret", "a", (ALL,))])
    task = TaskSpec("mine", 1, "", NoOptions, lambda *_: [Episode([items])], generated=False)
    results = lmbench.run("uniform", task, out=tmp_path / "r.json")
    assert "secret" not in everything_in(tmp_path / "r.json")
    assert [mistake.item for mistake in lmbench.mistakes(results)] == ["item 2"]


def test_the_reason_for_a_failure_quotes_no_item(write, tmp_path):
    plugin = Answering(lambda request: [math.nan] * len(request.target))
    task = f"pairs:{write('p.csv', PAIRS)}"
    [run] = lmbench.run("mine", task, plugins=[plugin], out=tmp_path / "r.json").runs
    assert "secret" in run.reason
    assert "returned NaN" in everything_in(tmp_path / "r.json")
    assert "secret" not in everything_in(tmp_path / "r.json")
