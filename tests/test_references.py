"""Real pretrained models against values computed elsewhere. These download from the hub."""

import csv
import json
from functools import cache

import pytest

import lmbench
from lmbench.api import Requests
from lmbench.text import Texts
from support import build

pytest.importorskip("transformers")
GPT2, DISTILGPT2 = "openai-community/gpt2", "distilbert/distilgpt2"


def reference(shared, name):
    with (shared / "reference" / name).open() as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("space", [False, True])
@pytest.mark.parametrize("name", [DISTILGPT2, GPT2])
def test_blimp_sentences_score_as_in_lm_eval(shared, name, space):
    pairs = cache(lambda uid: (shared / f"data/blimp/{uid}.jsonl").read_text().splitlines())
    rows = reference(shared, "blimp_logprobs.csv")
    texts = [json.loads(pairs(r["UID"])[int(r["pairID"])])[f"sentence_{r['side']}"] for r in rows]
    requests, column = (
        Requests.whole(Texts.split(texts)),
        name.split("/")[1] + "_leading_space" * space,
    )
    found = requests.totals(build(f"hf:{name},leading_space={space}").score(requests).logprobs)
    assert found == pytest.approx([float(row[column]) for row in rows], abs=0.001)


def test_gpt2_on_some_paradigms_and_suites(shared):
    tasks = [
        f"blimp:{shared}/data/blimp,paradigms=anaphor_gender_agreement inchoative",
        f"syntaxgym:{shared}/data/syntaxgym,suites=cleft center_embed fgd_hierarchy mvrr",
    ]
    blimp, gym = lmbench.run(f"hf:{GPT2}", tasks).runs
    accuracy = {row["UID"]: float(row["accuracy"]) for row in reference(shared, "blimp_gpt2.csv")}
    found = {s.by["paradigm"]: s.metrics["accuracy"] for s in blimp.slices if "paradigm" in s.by}
    assert found == pytest.approx(
        {uid: accuracy[uid] for uid in ("anaphor_gender_agreement", "inchoative")}, abs=0.003
    )
    holds = {
        r["suite"]: int(r["first_prediction_holds"])
        for r in reference(shared, "syntaxgym_gpt2.csv")
    }
    firsts = [part for part in gym.slices if part.by["prediction"] == 1]
    assert [s.metrics["accuracy"] * s.items for s in firsts] == pytest.approx(
        [holds[s.by["suite"]] for s in firsts], abs=1
    )
    assert len(firsts) == 4


def test_the_papers_mean_leaves_out_three_of_the_published_suites(shared):
    [run] = lmbench.run("uniform", f"syntaxgym:{shared}/data/syntaxgym").runs
    sizes = {row["suite"]: int(row["items"]) for row in reference(shared, "syntaxgym_gpt2.csv")}
    suites = [part.by["suite"] for part in run.slices if part.by["prediction"] == 1]
    owners = [suite for suite in suites for _ in range(sizes[suite])]
    weights = zip(owners, run.weight("accuracy"), strict=True)
    left_out = {suite for suite, weight in weights if weight == 0}
    assert left_out == {"fgd-embed3", "fgd-embed4", "nn-nv-rpl"}


SENTENCES = ["The traveler lost the souvenir", "Unbelievably, the matrix rotates around us"]


def test_whole_words_score_as_in_minicons(shared):
    theirs = pytest.importorskip("minicons.scorer").IncrementalLMScorer(DISTILGPT2, "cpu")
    texts = lmbench.score(f"hf:{DISTILGPT2},boundary=space", SENTENCES, split="whitespace")
    for text in texts:
        [[_, *tokens]] = theirs.token_score([text.text], bos_token=True, bow_correction=True)
        words = []
        for token, logprob in tokens:
            words += [0] * (token.startswith("Ġ") or not words)
            words[-1] += logprob
        assert [word.logprob for word in text.words] == pytest.approx(words, abs=0.001)


@pytest.mark.parametrize(
    ("masking", "variant"), [("word", "within_word_l2r"), ("token", "original")]
)
def test_masked_scores_are_as_in_minicons(shared, masking, variant):
    name = "distilbert/distilbert-base-uncased"
    theirs = pytest.importorskip("minicons.scorer").MaskedLMScorer(name, "cpu")
    theirs.tokenizer.batch_encode_plus = theirs.tokenizer.__call__  # Gone from transformers 5.
    expected = theirs.sequence_score(SENTENCES, lambda x: x.sum().item(), PLL_metric=variant)
    found = lmbench.score(f"hf:{name},masking={masking}", SENTENCES)
    assert [text.logprob for text in found] == pytest.approx(expected, abs=0.001)
