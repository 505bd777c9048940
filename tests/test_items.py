"""The item table, and the other data frames."""

import json
import math

import numpy as np
import polars
import pytest

import lmbench
from lmbench import InputError, Results
from support import few_items
from test_public import PAIR, suite
from test_reading_times import reading_times

SMALL = {"scan": "length", "analogy": "sets=30"}


def every_task(write):
    files = {
        "blimp": write("b.jsonl", json.dumps(PAIR)),
        "choices": write("c.csv", "sentence,correct\na,1\nb a,0\nb,0\nb b,1\na,0"),
        "pairs": write("p.csv", "good,bad,paradigm\na b,b a,x\nb a,a b,y\na,a a,y"),
        "perplexity": write("test.txt", "a b\nb a c b"),
        "reading-times": f"{reading_times(write)},group=story",
        "syntaxgym": write("s/one.json", suite("(3;%long%) > (3;%short%)", "1 > 2")).parent,
    }
    write("s/two.json", suite("1 > 2"))
    names = [entry.name for entry in lmbench.list().entries if entry.kind == "task"]
    tasks = [
        f"{name}:{files[name]}"
        if name in files
        else f"{name}:{SMALL.get(name) or few_items(name, 3)},steps=3"
        for name in names
    ]
    return [
        *tasks,
        f"analogy:{write('q.txt', 'a b c w1' + chr(10) + 'a b c z' + chr(10) + 'a c b w2')}",
    ]


def test_the_rows_give_every_tasks_first_metric_back(cli, write):
    train = write("train.txt", "a b c\n" * 9 + " ".join(f"w{n}" for n in range(30)))
    tasks = [f"-t{task}" for task in every_task(write)]
    model = "-mtransformer:8,steps=3,context=40", "--seeds=1", "--train", train
    document = cli("run", *model, *tasks, "--items", "rows.csv", "-fjson").json
    table = polars.read_csv("rows.csv", infer_schema_length=None)
    assert len(document["runs"]) == len(tasks)
    for run in document["runs"]:
        name, value = next(iter(run["metrics"].items()))
        rows = (
            table.filter(task=run["task"], metric=name)
            .unique("item")
            .filter(polars.col("weight") > 0)
        )
        mean = np.average(rows["outcome"], weights=rows["weight"])
        assert (math.exp(-mean) if name == "perplexity" else mean) == pytest.approx(value), run[
            "task"
        ]


def test_slices_are_groups_of_the_rows_also_from_workers():
    results = lmbench.run("lstm:8", 'agreement:"1,4",steps=9,sets=9', seeds=2, jobs=2)
    rows = results.item_table().filter(correct=1)
    for run in results.runs:
        for part in run.slices:
            assert rows.filter(seed=run.seed, **part.by)["outcome"].mean() == pytest.approx(
                part.metrics["accuracy"]
            )
    assert ((rows["margin"] > 0) == (rows["outcome"] == 1)).all()


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "parquet"])
def test_the_users_columns_stand_beside_the_scores(cli, write, suffix):
    write("p.csv", "item,good,bad,note\n007,a,a b,=1+1")
    for _ in range(2):
        assert cli("run", "-muniform:4", "-tpairs:p.csv", "--items", f"rows.{suffix}").status == 0
    read = {
        "csv": lambda path: polars.read_csv(path, schema_overrides={"item": str}),
        "tsv": lambda path: polars.read_csv(path, separator="\t", schema_overrides={"item": str}),
        "jsonl": polars.read_ndjson,
        "parquet": polars.read_parquet,
    }
    good, bad = read[suffix](f"rows.{suffix}").rows(named=True)
    assert good == {
        "model": "uniform:4",
        "task": "pairs:p.csv",
        "seed": 0,
        "lmbench_item": 1,
        "text": "a",
        "correct": 1,
        "paradigm": "p",
        "logprob": pytest.approx(-math.log(4)),
        "tokens": 1,
        "unknown": 0,
        "margin": pytest.approx(math.log(4)),
        "metric": "accuracy",
        "outcome": 1,
        "weight": 1,
        "item": "007",
        "note": "'=1+1" if "sv" in suffix else "=1+1",
    }
    assert (bad["text"], bad["correct"], bad["tokens"]) == ("a b", 0, 2)


def test_items_replace_no_other_file_and_are_never_partial(cli, write):
    write("p.csv", "good,bad\na,b")
    run = "run", "-muniform", "-tpairs:p.csv"
    assert "not such a table" in cli(*run, "--items", "p.csv").err
    assert "must end in" in cli(*run, "--items", "rows.xlsx").err
    assert "the same file" in cli(*run, "--items=r.jsonl", "-or.jsonl").err
    cli(*run, "--items=coded.csv")
    polars.read_csv("coded.csv").with_columns(by_hand=1).write_csv("coded.csv")
    cli(*run, "--items=coded.csv")
    assert "by_hand" in polars.read_csv("coded.csv.previous").columns
    cli(*run, "-or.json")
    assert "leave out --items" in cli(*run, "-or.json", "--resume", "--items=rows.csv").err
    with pytest.raises(InputError, match="holds no item's scores"):
        Results.load("r.json").item_table()


@pytest.mark.parametrize(
    ("metric", "value"),
    [("sum", 12), ("mean", 4), ("median", 4), ("range", 0), ("max", 4), ("min", 4)],
)
def test_each_region_metric_of_syntaxgym(write, metric, value):
    content = json.loads(suite(f"(3;%long%) = {value}", regions=("the", "", "very old dog")))
    path = write("s.json", json.dumps(content | {"meta": {"metric": metric}}))
    results = lmbench.run("uniform:16", f"syntaxgym:{path}")
    assert results.runs[0].metrics["accuracy"] == 1
    assert results.item_table().filter(condition="long")["tokens"].to_list() == [1, 0, 3]


def test_region_metrics_go_by_a_subword_models_tokens(write):
    pytest.importorskip("transformers")
    from test_hf import distributions, tokens
    from tiny import checkpoint

    path = checkpoint("gpt2")
    ids, first = [0, *tokens(path, "the matrix runs")], len(tokens(path, "the"))
    bits = -distributions(path, ids)[range(len(ids) - 1), ids[1:]].numpy()[first:] / math.log(2)
    content = json.loads(suite("1 < 2", regions=("the", "matrix runs")))
    for metric, expected in (
        ("median", np.median(bits)),
        ("range", np.ptp(bits)),
        ("min", bits.min()),
    ):
        file = write("s.json", json.dumps(content | {"meta": {"metric": metric}}))
        table = lmbench.run(f"hf:{path}", f"syntaxgym:{file}").item_table()
        assert table["region_bits"][1] == pytest.approx(expected, abs=1e-3)


def test_results_are_a_data_frame_and_a_table_in_a_notebook():
    results = lmbench.run({"<b>": "ngram"}, 'agreement:"1,8",sets=9', seeds=2)
    row = results.summary_table().row(by_predicate=polars.col("distance") == 1, named=True)
    values = [run.parts["distance 1"].metrics["accuracy"] for run in results.runs]
    assert (row["value"], row["seeds"], row["chance"]) == (pytest.approx(np.mean(values)), 2, 0.5)
    assert row["low"] <= row["value"] <= row["high"]
    page = results._repr_html_()
    assert ("&lt;b&gt;" in page, "distance 8" in page) == (True, True)
