"""The tasks on real text."""

import math

import pytest

import lmbench


def only_run(model, task, **settings):
    [run] = lmbench.run(model, task, seeds=1, **settings).runs
    assert run.status == "ok", run.reason
    return run


@pytest.mark.parametrize("row", ["the dog runs,the dog run", "the dog run,the dog runs"])
def test_a_tie_counts_half(write, row):
    path = write("p.csv", f"good,bad\n{row}")
    run = only_run("uniform", f"pairs:{path}")
    assert (run.metrics["accuracy"], run.counts["ties"]) == (0.5, 1)


def test_pairs_are_sliced_by_paradigm_and_wrong_ones_are_kept(write):
    pairs = write("p.csv", "good,bad,paradigm\na b,b a,x\nb a,a b,y\na b,a b,y\nq,r,z")
    run = only_run("lstm:16,steps=40", f"pairs:{pairs}", train=write("t.txt", "a b\n" * 20))
    assert {s.by["paradigm"]: s.metrics["accuracy"] for s in run.slices} == {
        "x": 1,
        "y": 0.25,
        "z": 0.5,
    }
    assert run.parts["paradigm y"].wrong_items() == {0: f"{pairs}:3", 1: f"{pairs}:4"}
    assert (run.counts["ties"], run.counts["unknown_words"]) == (2, 2)


def test_the_denominators_of_perplexity(write):
    path = write("t.txt", "a é c\n\nd\n")
    run = only_run("uniform:16", f"perplexity:{path}")
    assert run.metrics == pytest.approx({"perplexity": 16, "bits_per_byte": 6 * 4 / 9})
    assert [run.counts[key] for key in ("tokens", "words", "bytes")] == [6, 4, 9]


def test_a_model_that_knows_no_words_is_not_ranked(write, cli):
    write("unk.txt", "<unk> <unk> <unk>\n")
    write("t.txt", "a b c\n")
    assert cli("train", "-m", "ngram", "--train", "unk.txt", "-o", "tiny").status == 0
    out = cli(
        "run", "-m", "saved:tiny", "-m", "ngram", "--train", "t.txt", "-t", "perplexity:t.txt"
    ).out
    assert "saved:tiny: 75.0% of scored words unknown" in out
    assert "do not rank" in out


def test_perplexity_is_sliced_by_the_longest_ngram_seen(write):
    train, test = write("train.txt", "a b c\nd a"), write("test.txt", "a b d a z")
    run = only_run("ngram:2", f"perplexity:{test},orders=3", train=train)
    # a and b continue a training line from its start; `d a` is a bigram; z is unknown.
    sizes = {s.by["longest_seen"]: s.items for s in run.slices if "longest_seen" in s.by}
    assert sizes == {0: 1, 1: 2, 2: 1, 3: 2}
    unseen = [s.metrics["unseen_rate"] for s in run.slices if "order" in s.by]
    assert unseen == pytest.approx([1 / 6, 3 / 6, 4 / 6])
    total = sum(
        s.items * math.log(s.metrics["perplexity"]) for s in run.slices if "longest_seen" in s.by
    )
    assert math.exp(total / 6) == pytest.approx(run.metrics["perplexity"])


def test_one_word_gets_a_finite_negative_score(write):
    [text] = lmbench.score("ngram", "cats", train=write("t.txt", "cats sleep"))
    assert -math.inf < text.logprob == text.words[0].logprob < 0


def test_all_of_blimp(shared, wikitext):
    run = only_run("ngram:5", f"pairs:{shared}/data/blimp", train=wikitext[0])
    assert (run.items, [part.items for part in run.slices]) == (67_000, [1000] * 67)


def test_sling_whose_keys_vary_in_case(shared):
    run = only_run("uniform", f"pairs:{shared}/data/sling")
    assert [part.by["paradigm"] for part in run.slices] == [
        "cl_simple_noun",
        "blocking_effect",
        "zai_le",
    ]


@pytest.mark.parametrize("option", ["--train", "--dev"])
@pytest.mark.parametrize("test", ["books/two.txt", "copy.txt"])
def test_a_test_text_among_the_training_texts_is_refused(cli, write, option, test):
    for name, text in [("books/one.txt", "a b"), ("books/two.txt", "c d"), ("copy.txt", "c d")]:
        write(name, text)
    train = ["--train", write("other.txt", "e")] if option == "--dev" else []
    result = cli("run", "-mngram", *train, option, "books", "-t", f"perplexity:{test}")
    assert (result.status, "tested on what it has learnt" in result.err) == (2, True)


def test_the_same_text_named_twice_is_labelled(cli, write):
    write("t.txt", "a b")
    assert (
        "(on its training text)"
        in cli("run", "-mngram", "--train=./t.txt", "-tperplexity:t.txt").out
    )
