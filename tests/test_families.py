"""What holds for every family."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import lmbench
from lmbench.api import Requests, Rows, Training
from lmbench.testing import assert_conforms
from lmbench.text import END, Texts
from support import NEURAL, NGRAMS, build, logprobs, next_words
from test_ngram import zipf_lines


@pytest.mark.parametrize("name", ["uniform", "ngram:1", "ngram:6", *NGRAMS, *NEURAL])
def test_the_conformance_kit_passes(name):
    verdicts = assert_conforms(name, device="cpu")
    skipped = {verdict.check for verdict in verdicts if verdict.status == "skipped"}
    assert all(verdict.status != "partial" for verdict in verdicts)
    assert not skipped & {"normalisation", "no look-ahead", "batch, order and padding"}
    assert name not in NEURAL or skipped <= {"window", "step-by-step reference", "CPU and GPU"}
    assert not name.startswith("transformer") or "step-by-step reference" not in skipped


@pytest.mark.parametrize(
    "name", [*NGRAMS, *(f"{n}:32" for n in ("nnlm", "rnn", "lstm", "gru", "transformer"))]
)
def test_the_end_is_likeliest_after_a_full_stop(name):
    probabilities, top = next_words(build(name, ["a b ."] * 50), "a b .")
    assert max(probabilities, key=probabilities.get) == END
    assert top.tolist() == [word == END for word in probabilities]


@pytest.mark.parametrize("name", ["lstm:16,steps=5", "transformer:16,steps=5", "nnlm:16,steps=5"])
def test_scores_equal_a_plain_forward_pass(name):
    lines = zipf_lines(60)
    model = build(name, lines)
    network, expected = model.instance.network.train(), []  # Scoring must turn dropout off itself.
    found = logprobs(model, *lines, *lines[:5])
    for line in lines + lines[:5]:
        ids = torch.tensor([0, *model.vocabulary.ids(line.split())])
        logits = network.eval().logits(network.body(network.embed(ids[None, :-1]))[0])
        expected += logits.log_softmax(-1).gather(1, ids[1:, None]).flatten().tolist()
    assert found == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("name", ["lstm:16,steps=20", "nnlm:16,steps=20"])
def test_the_distribution_equals_a_sum_over_the_vocabulary(name):
    lines = zipf_lines(60)
    model = build(name, lines)
    requests = Requests.whole(Texts.split(lines[:4] * 2, "whitespace"))
    assert model.score(requests).distribution is None
    found = model.score(replace(requests, distribution=True)).distribution
    places = [(words[:n], words[n]) for words in requests.texts for n in range(len(words))]
    assert len(found.entropy) == len(places)
    for number, (before, word) in enumerate(places):
        chances, _ = next_words(model, " ".join(before))
        entropy = -sum(chance * np.log(chance) for chance in chances.values())
        likelier = sum(chance > chances[word.strip()] for chance in chances.values())
        assert found.entropy[number] == pytest.approx(entropy, abs=1e-4)
        assert found.rank[number] == 1 + likelier
        assert found.likeliest[number] == max(chances, key=chances.get)


def test_running_text_slides_a_window_and_says_so(write):
    path = write("t.txt", "a b c d " * 5 + "\na b\n")
    [run] = lmbench.run(
        "transformer:16,context=8,steps=3", f"perplexity:{path}", train=path, seeds=1
    ).runs
    assert (run.counts["windowed"], run.counts["tokens"]) == (1, 24)


def test_a_probe_item_beyond_the_context_is_counted_apart():
    [run] = lmbench.run(
        "transformer:16,context=12", 'agreement:"1,20",steps=2,sets=5', seeds=1
    ).runs
    near, far = run.parts["distance 1"], run.parts["distance 20"]
    assert (near.items, near.too_long, far.items, far.too_long) == (5, 0, 0, 5)
    assert not far.metrics


def test_the_unknown_word_gets_about_the_share_of_new_words():
    rng = np.random.default_rng(0)
    lines = [" ".join(f"w{n}" for n in rng.zipf(1.25, 10)) for _ in range(4000)]
    model = build("lstm:16,steps=300", lines[:3500])
    assert model.description.details["softmax"] == "sampled"
    test = model.vocabulary.encode(Texts.split(lines[3500:], end=True)).values
    probabilities, _ = next_words(model, "w1 w2")
    assert sum(probabilities.values()) == pytest.approx(1, abs=1e-4)
    assert probabilities["<unk>"] == pytest.approx((test == 1).mean(), rel=0.35)
    assert probabilities["w1"] == pytest.approx(
        (test == model.vocabulary.ids(["w1"])).mean(), rel=0.2
    )


def test_training_keeps_the_weights_that_suit_the_development_text():
    dev = Rows(Texts.split(["a c b"], end=True))
    model = build("lstm:16", ["a b c"] * 40, dev=dev)
    losses = [loss for _, loss in model.description.curve]
    assert min(losses) < losses[-1]
    assert -logprobs(model, "a c b", end=True).mean() == pytest.approx(min(losses), abs=1e-4)


@given(st.integers(5, 500))
def test_any_text_of_five_lines_spares_some_for_development(size):
    fit, dev = Training(Rows(Texts.split(map(str, range(size)), end=True))).held_out()
    assert sorted([*fit.texts, *dev.texts]) == sorted((str(n), END) for n in range(size))
    assert 1 <= len(dev) <= size / 10 + 1


def test_chinese_is_learnt_character_by_character(write):
    path = write("zh.txt", "我喜欢猫。\n他不喝茶。\n" * 40)
    good, bad = lmbench.score("lstm:32", ["我喜欢猫。", "我喝欢茶。"], train=path)
    assert [word.word for word in good.words] == list("我喜欢猫。")
    assert good.logprob > bad.logprob + 3


def test_training_leaves_torch_as_it_found_it():
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    assert not lmbench.run("lstm:8", "agreement:1,steps=2", seeds=1, threads=1).failed
    assert torch.equal(state, torch.get_rng_state())
    assert torch.get_num_threads() == threads
