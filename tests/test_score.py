"""`lmbench score`: rows in and rows out."""

import io
import math
from pathlib import Path

import numpy as np
import pandas
import polars
import pytest

import lmbench
from lmbench import InputError
from support import NGRAMS, build, next_words
from test_ngram import zipf_lines

WORDS = "story\tzone\tword\n1\t1\tThe\n1\t2\tdoors,\n1\t3\t\n1\t4\twe said\n2\t1\tWe\n2\t2\tleft.\n"
TRAIN = "The doors, we said\nWe left.\nwe left"


def test_a_groups_rows_are_scored_as_one_text(cli, write):
    write("w.tsv", WORDS)
    model = "-mngram", "--train", write("t.txt", TRAIN)
    out = cli("score", "w.tsv", *model, "--group=story", "-fcsv").out
    table = polars.read_csv(io.StringIO(out))
    assert table.select("story", "zone", "word").equals(polars.read_csv("w.tsv", separator="\t"))
    first, second = lmbench.score("ngram", ["The doors, we said", "We left."], train="t.txt")
    each = [-word.logprob for word in first.words + second.words]
    expected = [each[0], sum(each[1:3]), 0, sum(each[3:5]), each[5], sum(each[6:])]
    assert table["surprisal_nats"].to_list() == pytest.approx(expected)
    assert table["tokens"].to_list() == [1, 2, 0, 2, 1, 2]
    texts = cli("score", "w.tsv", *model, "--group=story", "-fjson").json
    assert [text["columns"] for text in texts] == [{"story": "1"}, {"story": "2"}]
    spans = [text["text"][word["start"] : word["end"]] for text in texts for word in text["words"]]
    assert spans == ["The", "doors,", "", "we said", "We", "left."]


def test_rows_keep_their_order_when_a_column_gives_the_reading_order(write):
    train, clean = write("t.txt", TRAIN), polars.read_csv(write("w.tsv", WORDS), separator="\t")
    order = [5, 3, 0, 4, 1, 2]
    expected = (
        lmbench.score("ngram", clean, group="story", train=train).table()[order].drop("text_id")
    )
    found = lmbench.score("ngram", clean[order], group="story", order="zone", train=train).table()
    assert found.drop("text_id").equals(expected)
    with pytest.raises(InputError, match=r"data frame:4: .*--order"):
        lmbench.score("ngram", clean[order], group="story", train=train)


def test_rows_can_be_joined_without_spaces():
    frame = pandas.DataFrame({"s": [1, 1], "word": ["他们", "来了"]})
    [text] = lmbench.score("uniform", frame, group="s", join="")
    assert (text.text, [word.tokens for word in text.words]) == ("他们来了", [2, 2])


def test_single_words_need_a_group_or_alone(cli, write):
    write("w.tsv", WORDS.replace("1\t3\t\n1\t4\twe said\n", ""))
    result = cli("score", "w.tsv", "-muniform")
    assert (result.status, "--group" in result.err, "--alone" in result.err) == (2, True, True)
    assert len(cli("score", "w.tsv", "-muniform", "--alone", "-fjson").json) == 4
    assert cli("score", write("zh.csv", "text\n他们在学习。\n猫在睡觉。"), "-muniform").status == 0
    assert (
        "--column" in cli("score", write("w.tok", WORDS.replace("\t\n", "\tx\n")), "-muniform").err
    )


@pytest.mark.parametrize("library", [pandas, polars])
def test_a_frames_rows_are_scored_not_its_names(library):
    frame = library.DataFrame({"id": [7], "sentence": ["a b"]})
    [text] = lmbench.score("uniform", frame)
    assert (text.text, text.columns) == ("a b", {"id": "7"})


def test_a_files_name_is_not_scored(write):
    path = str(write("s.csv", "text\na b"))
    for settings in {}, {"column": "text"}:
        with pytest.raises(InputError, match="Path"):
            lmbench.score("uniform", path, **settings)


def test_several_models_give_long_form_and_out_replaces_only_its_own_kind(cli, write):
    write("s.csv", "text\na b")
    command = "score", "s.csv", "-muniform:4", "-muniform:8", "--unit=bits", "--out"
    assert [cli(*command, name).status for name in ("o.csv", "o.csv", "s.csv")] == [0, 0, 2]
    table = polars.read_csv("o.csv")
    assert table["model"].to_list() == ["uniform:4"] * 2 + ["uniform:8"] * 2
    assert table["surprisal_plain_bits"].to_list() == pytest.approx([2, 2, 3, 3])
    assert Path("s.csv").read_text() == "text\na b"


@pytest.mark.parametrize("name", NGRAMS)
def test_entropy_rank_and_top_of_ngrams_follow_from_the_whole_vocabulary(write, name):
    lines = zipf_lines(80)
    train, model = write("t.txt", "\n".join(lines)), build(name, lines)
    for text in lmbench.score(
        name, [*lines[:3], "w2 new w1"], train=train, also="entropy,rank,top"
    ):
        for word in text.words:
            probabilities, _ = next_words(model, text.text[: word.start])
            p = np.array(list(probabilities.values()))
            own = probabilities.get(word.word.strip(), probabilities["<unk>"])
            assert word.entropy == pytest.approx(-(p[p > 0] @ np.log(p[p > 0])))
            assert word.rank == 1 + (p > own * (1 + 1e-6)).sum()
            assert probabilities[word.top] == p.max()


def test_a_measure_that_a_model_cannot_give_is_an_error(write):
    with pytest.raises(InputError, match="uniform: it cannot give entropy"):
        lmbench.score("uniform", "a", also="entropy")
    with pytest.raises(InputError, match="Did you mean entropy"):
        lmbench.score("uniform", "a", also="entropie")


def test_a_selection_of_texts_prints_as_the_whole_does(write):
    texts = lmbench.score(
        "ngram", ["We left.", "we said"], train=write("t.txt", TRAIN), also=["rank", "top"]
    )
    assert lmbench.format_scores(list(texts), "csv") == lmbench.format_scores(texts, "csv")


def test_garden_paths_score_as_their_authors_found(shared):
    pytest.importorskip("transformers")
    path, model = (
        shared / "data/sap/items_ClassicGP.gpt2.csv",
        "hf:openai-community/gpt2,leading_space=true",
    )
    table = lmbench.score(model, path, column="word", group="Sentence").table()
    ours = table["surprisal_plain_nats"]
    assert (ours - table["sum_surprisal"].cast(float)).abs().max() < 0.001
    critical = table.filter(polars.col("word_pos") == polars.col("disambPosition_0idx"))
    bits = dict(
        critical.group_by("condition").agg(polars.mean("surprisal_plain_nats") / math.log(2)).rows()
    )
    effects = [bits[f"{kind}_AMB"] - bits[f"{kind}_UAMB"] for kind in ("MVRR", "NPS", "NPZ")]
    assert effects == pytest.approx([2.83, 2.35, 6.91], abs=0.006)


def test_natural_stories_comes_out_as_it_went_in(shared, wikitext, cli):
    path = shared / "data/natural-stories/all_stories.tok"
    cli(
        "score",
        path,
        "-mngram",
        "--train",
        wikitext[0],
        "--column=word",
        "--group=item",
        "-oo.parquet",
    )
    rows = [tuple(line.split("\t")) for line in path.read_text("utf-8").splitlines()[1:]]
    assert polars.read_parquet("o.parquet").select("word", "zone", "item").rows() == rows
    assert len(rows) == 10_256
