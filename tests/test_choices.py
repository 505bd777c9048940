"""`pairs` and `choices`: contexts, slices, scores, layouts and shortcuts."""

import math

import numpy as np
import pandas
import polars
import pytest

import lmbench
from lmbench import InputError
from lmbench.api import ModelSpec, NoOptions, Properties, Scores, TokenScores
from test_probes import episodes

TRAIN = "fire means hot\nsnow means cold\n" * 20 + "the the the\n" * 20


def only_run(model, task, **settings):
    [run] = lmbench.run(model, task, **settings).runs
    assert run.status == "ok", run.reason
    return run


def accuracies(run):
    return {part.name: part.metrics["accuracy"] for part in run.slices}


def test_a_context_is_read_but_not_scored(write):
    path = write("p.csv", "Context,good,bad\nfire means,hot,cold\nsnow means,cold,hot\n,the,hot")
    train = write("t.txt", TRAIN)
    results = lmbench.run("ngram", f"pairs:{path}", train=train)
    assert results.runs[0].metrics["accuracy"] == 1
    [whole] = lmbench.score("ngram", "fire means hot", train=train)
    first = results.item_table().row(0, named=True)
    assert (first["context"], first["tokens"]) == ("fire means", 1)
    assert first["logprob"] == pytest.approx(whole.words[-1].logprob)
    assert only_run("ngram", f"pairs:{path},context=none", train=train).metrics["accuracy"] < 1


@pytest.mark.parametrize(
    ("context", "text", "whole"),
    [("他说。", "我来", "他说。我来"), ("a", "b", "a b"), ("그는", "왔다", "그는 왔다")],
)
def test_a_context_is_joined_as_its_script_is_written(write, context, text, whole):
    path = write("p.csv", f"context,good,bad\n{context},{text},x")
    [items] = episodes(f"pairs:{path}")[0].items
    assert items.requests.texts.text(0) == whole


def test_columns_are_sliced_apart_and_crossed(write):
    rows = ["a,a b,x,near", "a b,a,x,far", "a,a b,y,near", "a,a b,y,far", "a b,a,y,far"]
    path = write("p.csv", "good,bad,Condition,Word order\n" + "\n".join(rows))
    found = accuracies(only_run("uniform", f'pairs:{path},by="condition word_order",limit=1'))
    assert found == {
        "condition x": 0.5,
        "condition y": 1,
        "word order near": 1,
        "word order far": 0.5,
        "condition x, word order near": 1,
        "condition x, word order far": 0,
        "condition y, word order near": 1,
        "condition y, word order far": 1,
    }


def test_scores_can_be_normalised(write):
    path, train = write("p.csv", "good,bad\na b a,b"), write("t.txt", "a a a b")

    def scores(kind):
        results = lmbench.run("uniform:10", f"pairs:{path},score={kind}", train=train)
        return results.item_table()["score"].to_list(), results.runs[0].metrics["accuracy"]

    assert scores("mean") == (pytest.approx([-math.log(10)] * 2), 0.5)
    a, b = math.log(4 / 7), math.log(2 / 7)  # One is added for a, b and all other words.
    assert scores("slor") == (
        pytest.approx([-math.log(10) - (2 * a + b) / 3, -math.log(10) - b]),
        0,
    )
    with pytest.raises(InputError, match="give --train"):
        lmbench.run("uniform", f"pairs:{path},score=slor")


def test_the_table_shows_what_length_and_frequency_alone_would_score(write):
    path = write("p.csv", "good,bad,paradigm\nhot,hot hot,short\nthe,rare,common")
    run = only_run("uniform", f"pairs:{path}", train=write("t.txt", TRAIN))
    assert [(part.shortcut.rule, part.shortcut.accuracy) for part in run.slices] == [
        ("fewer words", 1),
        ("frequent words", 1),
    ]


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("c.csv", "item,sentence,correct\n1,a b,no\n1,a,yes\n2,a b,1\n2,a,0\n2,a b,0", ""),
        ("c.txt", "True\ta\nFalse\ta b\n\nTrue\ta b\nFalse\ta\nFalse\ta b\n", ",header=false"),
        ("c.csv", "a,1\na b,0\na b,1\na,0\na b,0", ",header=false,sentence=1,correct=2"),
        ("c.tsv", '1\t"a"\n0\t"a b"\n1\t"a b"\n0\t"a"\n0\t"a b"', ",header=false,score=sum"),
        ("c.csv", "Item ID,sentence,correct\n1,a,1\n1,a b,0\n2,a,0\n2,a b,1\n2,a b,0", ""),
        ("c.txt", "Label\tText\nTRUE\ta\nFALSE\ta b\nTRUE\ta b\nFALSE\ta\nFALSE\ta b", ""),
    ],
)
def test_each_layout_of_choices_gives_the_same_items(write, name, content, options):
    results = lmbench.run("uniform", f"choices:{write(name, content)}{options}")
    [run] = results.runs
    assert set(results.item_table()["text"]) == {"a", "a b"}
    assert run.outcome("accuracy").tolist() == [1, 0]
    assert run.chance == pytest.approx((1 / 2 + 1 / 3) / 2)


def test_an_item_may_have_several_right_candidates(write):
    path = write("c.csv", "item,sentence,correct\n1,a,1\n1,b,0\n1,c,1\n1,d e,0")
    run = only_run("uniform", f"choices:{path}")
    assert (run.metrics["accuracy"], run.chance) == pytest.approx((2 / 3, 1 / 2))


@pytest.mark.parametrize(("first", "accuracy"), [("good", 1), ("bad", 0)])
def test_alternating_lines(write, first, accuracy):
    write("set/one.txt", "a\na b\n\nc\nc d\n")
    run = only_run(
        "uniform", f"pairs:{write('set/two.txt', 'e' + chr(10) + 'e f').parent},first={first}"
    )
    assert accuracies(run) == {"paradigm one": accuracy, "paradigm two": accuracy}


@pytest.mark.parametrize(
    ("task", "content", "message"),
    [
        (
            "choices:t.csv",
            "item,sentence,correct\n1,a,1\n1,b,0\n2,c,0\n2,d,0",
            "t.csv:4: .*no correct",
        ),
        ("choices:t.csv", "sentence,correct\na,0\nb,1\nc,0", "t.csv:2: .*no correct"),
        ("choices:t.csv", "sentence,correct\na,1\nb,1\nc,0", "t.csv:2: .*no wrong"),
        ("choices:t.csv", "item,sentence,correct\n1,a,1\n2,b,1\n1,c,0", "t.csv:4: .*with line 2"),
        ("choices:t.csv", "item,sentence,correct\n1,a,1\n,b,0", "t.csv:3: the item is empty"),
        ("choices:t.csv", "sentence,correct\na,1\nb,maybe", "t.csv:3: 'correct' is 'maybe'"),
        ("choices:t.csv", "context,sentence,correct\nx,a,1\n,b,0", "t.csv:2: only some rows"),
        ("pairs:t.csv,by=k", "good,bad\na,b", "t.csv:1: expected 'k', found"),
        ("choices:t.csv", "True,a\nFalse,b", "header=false"),
        ("choices:t.csv,by=k", "sentence,correct,k\na,1,x\nb,0,y", "t.csv:2: .*sliced by"),
        ("pairs:t.csv", "a b\nb a", "first=good"),
        ("pairs:t.csv,first=bad", "a\nb\nc", "t.csv:3: .* odd"),
        ("pairs:t.csv,by=k", "good,bad,k\na,b,x\nc,d,X", "t.csv:3: .*only in case"),
    ],
)
def test_bad_items_are_named_with_their_line(write, tmp_path, monkeypatch, task, content, message):
    monkeypatch.chdir(write("t.csv", content).parent)
    with pytest.raises(InputError, match=message):
        lmbench.run("uniform", task)


@pytest.mark.parametrize("library", [pandas, polars])
def test_a_data_frame_stands_in_for_a_file(library, tmp_path):
    frame = library.DataFrame(
        {"good": ["a", "secret b"], "bad": ["a b", "a"], "n": [1, 2], "note": [None, "x"]}
    )
    results = lmbench.run("uniform", lmbench.task("pairs:by=n", frame), out=tmp_path / "r.json")
    assert accuracies(results.runs[0]) == {"n 1": 1, "n 2": 0}
    assert results.item_table()["note"].to_list() == [None, None, "x", "x"]
    assert "secret" not in (tmp_path / "r.json").read_text()
    assert [mistake.item for mistake in lmbench.mistakes(results)] == ["data frame:2"]
    with pytest.raises(InputError, match=r"lmbench\.task"):
        lmbench.run("uniform", frame)


def test_a_token_that_begins_in_the_context_does_not_make_a_candidate_free(write):
    class Merging:
        """It has one token for 喜欢, which costs 5. Every other character costs 1."""

        def score(self, requests):
            costs = [
                {"喜欢": 5.0}.get(
                    "".join(words[n : n + 2]), float(words[n - 1 : n + 1] != ("喜", "欢"))
                )
                for words, given in zip(requests.texts, requests.context, strict=True)
                for n in range(given, len(words))
            ]
            spanned = np.array(costs) == 0
            tokens = TokenScores(1 - spanned, -np.array(costs)[~spanned], spanned)
            return Scores(-np.array(costs), by_token=tokens)

    model = ModelSpec("merging", "", NoOptions, lambda *_: Merging(), Properties(pretrained=True))
    path = write("p.csv", "context,good,bad\n他喜,欢,爱")
    assert lmbench.run(model, f"pairs:{path}").item_table()["logprob"].to_list() == [-4, -1]
