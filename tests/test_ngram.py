import csv
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lmbench
import lmbench.api
from lmbench.api import Requests
from lmbench.kinds import credit
from lmbench.text import Texts
from support import NGRAMS, build, logprobs, next_words

SMOOTHINGS = [name.partition("=")[2] for name in NGRAMS]
lines = st.lists(st.sampled_from("abcde"), min_size=1, max_size=8).map(" ".join)
corpora = st.lists(lines, min_size=1, max_size=30)
contexts = st.lists(st.sampled_from(["a", "b", "c", "z", "<unk>"]), max_size=6).map(" ".join)


def zipf_lines(size=400):
    rng = np.random.default_rng(0)
    return [
        " ".join(f"w{n}" for n in rng.zipf(1.4, rng.integers(1, 15)) % 700) for _ in range(size)
    ]


@pytest.mark.parametrize("smoothing", SMOOTHINGS)
@given(corpus=corpora, order=st.integers(1, 6), context=contexts, repeats=st.sampled_from([1, 9]))
def test_next_words_sum_to_one(smoothing, corpus, order, context, repeats):
    model = build(f"ngram:{order},smoothing={smoothing}", [*corpus, context or "a"] * repeats)
    for before in context, f"{context} never", "", corpus[0]:
        probabilities, top = next_words(model, before)
        assert sum(probabilities.values()) == pytest.approx(1, abs=1e-9)
        with np.errstate(divide="ignore"):
            assert (top == credit(np.log(list(probabilities.values())))).all()
        assert smoothing == "mle" or min(probabilities.values()) > 0


@pytest.mark.parametrize("name", NGRAMS)
def test_fitted_discounts_sum_to_one_too(name):
    corpus = zipf_lines(3000)
    model = build(name, corpus)
    assert not any(model.description.details.get("substitute_discounts", [])[1:])
    for context in ["", "w1", "w1 w1", "w1 new", *corpus[:10]]:
        assert sum(next_words(model, context)[0].values()) == pytest.approx(1, abs=1e-9)


@pytest.mark.parametrize("name", NGRAMS)
def test_the_size_of_blocks_changes_no_probability(name, monkeypatch):
    corpus = zipf_lines()
    whole = logprobs(build(name, corpus[:300]), *corpus, end=True)
    monkeypatch.setattr("lmbench_models.ngram.estimation.BLOCK", 7)
    monkeypatch.setattr("lmbench_models.ngram.model.WORDS_AT_ONCE", 50)
    assert np.array_equal(logprobs(build(name, corpus[:300]), *corpus, end=True), whole)


@pytest.mark.parametrize("name", NGRAMS)
@given(corpus=corpora, texts=st.lists(contexts.filter(bool), min_size=1))
def test_torch_scores_the_same_tables_alike(name, corpus, texts):
    model = build(name, corpus).instance
    requests = Requests(Texts.split(texts, end=True), np.zeros(len(texts), int), top=True)
    arrays, tensors = model.score(requests), model.on("cpu", tensors=True).score(requests)
    assert (arrays.logprobs == tensors.logprobs).all()
    assert (arrays.top == tensors.top).all()


@pytest.mark.parametrize("name", NGRAMS)
def test_only_mle_gives_zero_probability(name):
    assert np.isfinite(logprobs(build(name, ["a b"]), "a z", end=True)).all() == ("mle" not in name)


def test_mle_gives_an_unseen_context_its_longest_seen_suffix():
    model = build("ngram:3,smoothing=mle", ["a b c", "d b e", "c"])
    assert next_words(model, "c b")[0] == pytest.approx(
        {**dict.fromkeys(model.vocabulary.words, 0), "c": 0.5, "e": 0.5}
    )


def test_kneser_ney_counts_continuations():
    corpus = ["san francisco"] * 10 + ["my glasses", "her glasses", "new glasses"]
    probabilities, _ = next_words(build("ngram:2", corpus), "reading")
    assert probabilities["glasses"] > probabilities["francisco"]


@pytest.mark.parametrize("smoothing", ["kneser-ney", "good-turing"])
@pytest.mark.parametrize(
    ("repeats", "split"), [(1, "whitespace"), (100, "whitespace"), (3, "chars")]
)
def test_degenerate_counts_get_substitute_discounts(smoothing, repeats, split):
    model = build(f"ngram:3,smoothing={smoothing}", ["a b c"] * repeats, split)
    assert model.description.details["substitute_discounts"] == [True] * 3
    assert sum(next_words(model, "a b")[0].values()) == pytest.approx(1, abs=1e-9)


def test_katz_discounts_by_the_good_turing_formula():
    counts = [1] * 100 + [2] * 30 + [3] * 12 + [4] * 6 + [5] * 3 + [6] * 2
    line = " ".join(f"w{n} " * count for n, count in enumerate(counts))
    probabilities, _ = next_words(build("ngram:1,smoothing=good-turing", [line]))
    singletons, total = 101, sum(counts) + 1  # The end word occurs once too.
    tail = 6 * 2 / singletons
    assert probabilities["<unk>"] == pytest.approx(singletons / total)
    assert probabilities["w100"] == pytest.approx((3 * 12 / 30 - 2 * tail) / (1 - tail) / total)
    assert probabilities["w152"] == pytest.approx(6 / total)


def test_interpolation_weights_follow_the_development_text():
    def bigram_weight(dev):
        rows = lmbench.api.Rows(Texts.split([dev] * 50, end=True))
        model = build("ngram:2,smoothing=interpolated", ["a b c"] * 5, dev=rows)
        return model.description.details["weights"][1]

    assert bigram_weight("a b c") > 0.98
    assert bigram_weight("c b a") < 0.02


@pytest.mark.parametrize("order", [1, 2, 3, 4])
@pytest.mark.parametrize(("smoothing", "delta"), [("mle", 1), ("laplace", 1), ("laplace", 0.1)])
def test_nltk_agrees_on_seen_contexts(order, smoothing, delta):
    lm = pytest.importorskip("nltk.lm")
    corpus = zipf_lines(40)
    padded = [["<s>"] * (order - 1) + line.split() + ["</s>"] for line in corpus]
    ngrams = [[tuple(row[i : i + order]) for i in range(len(row) - order + 1)] for row in padded]
    # NLTK's unknown word takes the place of ours, and of the start marker that we never predict.
    words = lm.Vocabulary(word for row in padded for word in row if word != "<s>")
    theirs = lm.MLE(order, words) if smoothing == "mle" else lm.Lidstone(delta, order, words)
    theirs.fit(ngrams)
    ours = build(f"ngram:{order},smoothing={smoothing},delta={delta}", corpus)
    for row in padded[:8]:
        for at in range(order - 1, len(row)):
            found, _ = next_words(ours, " ".join(row[order - 1 : at]))
            context = row[at - order + 1 : at]
            expected = {word: theirs.score(word or "</s>", context) for word in found}
            assert found == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    ("order", "expected"),
    [(2, (399.6638, 288.3144)), (3, (379.2510, 272.6275)), (5, (375.0524, 269.7430))],
)
def test_perplexity_matches_kenlm(wikitext, order, expected):
    train, test = wikitext
    [run] = lmbench.run(
        f"ngram:{order}", f"perplexity:{test}", train=train, split="whitespace"
    ).runs
    found = run.metrics["perplexity"], run.metrics["perplexity_known"]
    assert found == pytest.approx(expected, rel=1e-6)
    assert (run.counts["tokens"], run.counts["unknown_words"]) == (244_102, 11_896)


def test_every_line_matches_kenlm(shared, wikitext):
    train, test = (
        [line for line in p.read_text("utf-8").split("\n") if line.strip()] for p in wikitext
    )
    model = build("ngram:5", train)
    with (shared / "reference/wikitext_kn5_lines.tsv").open() as file:
        reference = list(csv.DictReader(file, delimiter="\t"))
    found = [logprobs(model, line, end=True).sum() / math.log(10) for line in test[:200]]
    # KenLM adds up each line in float32, which rounds once for every word.
    assert found == pytest.approx([float(row["log10_prob"]) for row in reference], rel=1e-6)
