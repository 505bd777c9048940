"""Pretrained models, on tiny random checkpoints that are built here."""

import math
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import lmbench
from lmbench.api import Requests
from lmbench.testing import assert_conforms
from lmbench.text import Ragged, Texts, split_words
from support import build, logprobs

transformers = pytest.importorskip("transformers")
from lmbench.subword import architectures  # noqa: E402
from lmbench.subword.packing import Packed  # noqa: E402
from lmbench.subword.trees import ancestry  # noqa: E402
from tiny import CAUSAL, MASKED, checkpoint  # noqa: E402

TEXTS = [
    "the mat",
    "the matrix runs.",
    "the mat runs near the dog",
    "the mat runs near the dogs",
    "dog",
    "the dog runs near the old mat, the dogs run near the old matrix.",
    "the mat",
]


@cache
def plain(path):
    masked = transformers.AutoConfig.from_pretrained(path).model_type in MASKED
    kind = transformers.AutoModelForMaskedLM if masked else transformers.AutoModelForCausalLM
    return kind.from_pretrained(path).eval(), transformers.AutoTokenizer.from_pretrained(path)


@torch.no_grad()
def distributions(path, ids):
    return plain(path)[0](torch.tensor([ids])).logits[0].log_softmax(-1).double()


def tokens(path, text):
    return plain(path)[1](text, add_special_tokens=False, split_special_tokens=True).input_ids


def expected(path, text):
    ids = [0, *tokens(path, text)]
    return distributions(path, ids)[range(len(ids) - 1), ids[1:]].sum().item()


def totals(model, texts):
    requests = Requests.whole(Texts.split(texts))
    return requests.totals(model.score(requests).logprobs)


def test_every_architecture_with_a_fast_path_is_tested_here():
    assert CAUSAL.keys() >= architectures.TREE_TYPES
    assert MASKED.keys() >= architectures.ENCODER_TYPES


@pytest.mark.parametrize("kind", CAUSAL)
def test_scores_equal_the_plain_forward_pass(kind):
    path = checkpoint(kind)
    model = build(f"hf:{path}")
    assert (model.description.details["kernels"] != "plain") == (kind in architectures.TREE_TYPES)
    # The short ones fit within a sliding window, and the many ones are attended to in blocks.
    many = [f"the {a}{b}" for a in "abcdefghijklmnopqrst" for b in ("x dog", "y mat", "yz")]
    for texts in (
        TEXTS,
        TEXTS[:2],
        TEXTS[::-1],
        [*many, *(f"a{text}" for text in many), *map(str.upper, many)],
    ):
        assert totals(model, texts) == pytest.approx([expected(path, t) for t in texts], abs=1e-4)


@pytest.mark.parametrize("masking", ["word", "token"])
@pytest.mark.parametrize("kind", MASKED)
def test_masked_scores_hide_the_later_pieces_of_a_word(kind, masking):
    path = checkpoint(kind)
    model, tokenizer = build(f"hf:{path},masking={masking}"), plain(path)[1]

    def pseudo(text):
        encoded = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
        owners = [n for n, word in enumerate(split_words(text)) for _ in word]
        ids, words = encoded.input_ids, [owners[start] for start, _ in encoded.offset_mapping]
        for at, token in enumerate(ids):
            hidden = [
                n == at or (masking == "word" and n > at and words[n] == words[at])
                for n in range(len(ids))
            ]
            row = [
                tokenizer.mask_token_id if hide else i for hide, i in zip(hidden, ids, strict=True)
            ]
            yield distributions(path, [0, *row, 1])[at + 1, token].item()

    assert totals(model, TEXTS) == pytest.approx([sum(pseudo(text)) for text in TEXTS], abs=1e-4)
    assert model.description.convention["masking"] == masking


@pytest.mark.parametrize("kind", ["gpt2", "mamba", "bert"])
def test_the_conformance_kit_passes(kind):
    assert_conforms(f"hf:{checkpoint(kind)}", examples=8)


@pytest.mark.parametrize("adds_start", [False, True])
def test_there_is_exactly_one_start_token_and_no_hidden_space(adds_start):
    path = checkpoint("llama", adds_start=adds_start)
    assert (plain(path)[1]("dog").input_ids[0] == 0) == adds_start
    assert totals(build(f"hf:{path}"), ["dog"]) == pytest.approx([expected(path, "dog")], abs=1e-4)
    spaced = totals(build(f"hf:{path},leading_space=true"), ["dog"])
    assert spaced == pytest.approx([expected(path, " dog")], abs=1e-4)


def test_text_that_spells_a_special_token_stays_text():
    path, text = checkpoint("gpt2"), "a <s> b </s>"
    assert min(tokens(path, text)) > 2
    assert totals(build(f"hf:{path}"), [text]) == pytest.approx([expected(path, text)], abs=1e-4)


def test_a_token_that_spans_two_words_counts_toward_the_first():
    path = checkpoint("gpt2")
    model, texts = build(f"hf:{path}"), Texts.of([["the", " do", "g"]])
    assert len(tokens(path, "the dog")) == 2
    whole = model.score(Requests.whole(texts)).logprobs
    assert (whole[2], whole.sum()) == (0, pytest.approx(expected(path, "the dog"), abs=1e-4))
    assert model.score(Requests(texts, np.array([2]))).logprobs.tolist() == [0]


@pytest.mark.parametrize(
    ("text", "closed"),
    [
        ("the mat", [1, 1]),
        ("the matrix", [1, 1]),
        ("the dog.", [1, 0, 0]),
        ("dog, the", [0, 1, 1]),
        ("猫狗", [0, 0]),
    ],
)
def test_whole_words_pay_for_the_boundary_after_them(text, closed):
    path = checkpoint("gpt2")
    model, tokenizer = build(f"hf:{path}"), plain(path)[1]
    marks = [n for n in range(len(tokenizer)) if tokenizer.decode([n])[0].isspace() or n == 1]
    [words] = Texts.split([text])
    after = [
        flag
        * distributions(path, [0, *tokens(path, "".join(words[: n + 1]))])[-1, marks]
        .logsumexp(0)
        .item()
        for n, flag in enumerate(closed)
    ]
    found = logprobs(model, text, split="words", whole_words=True) - logprobs(
        model, text, split="words"
    )
    assert found == pytest.approx(np.diff(after, prepend=0), abs=1e-4)
    [scored] = lmbench.score(f"hf:{path}", text, device="cpu")
    assert scored.logprob == pytest.approx(expected(path, text), abs=1e-4)


def test_top_choices_are_those_of_greedy_decoding():
    path = checkpoint("gpt2")
    tokenizer = plain(path)[1]
    model, usable = build(f"hf:{path}"), {}
    for context in map("the {}".format, "abcdefghijklmnopqrstuvwxyz"):
        ids = [0, *tokens(path, context)]
        ranked = distributions(path, ids)[-1].topk(2).indices.tolist()
        words = [tokenizer.decode([token]) for token in ranked]
        if [tokens(path, context + word)[len(ids) - 1 :] for word in words] == [
            [t] for t in ranked
        ]:
            usable[context] = words  # Random bytes need not be text.
    texts = Texts.of([context, word] for context, words in usable.items() for word in words)
    assert usable
    assert model.score(Requests(texts, np.ones(len(texts), int), top=True)).top.tolist() == [
        1,
        0,
    ] * len(usable)


@pytest.mark.parametrize("kind", ["gpt2", "bloom"])
def test_tokens_and_distributions_are_those_of_the_plain_pass(kind, monkeypatch):
    monkeypatch.setattr("lmbench.subword.speed.CPU_COLUMNS", 50)
    path, words = checkpoint(kind), ["the", " matrix", " do", "g", " run"]
    requests = Requests(Texts.of([words]), np.array([1]), whole_words=True, distribution=True)
    scores = build(f"hf:{path}").score(requests)
    ids = [0, *tokens(path, "".join(words))]
    rows = distributions(path, ids)[1:-1]
    own = rows[range(len(rows)), ids[2:]]
    assert scores.by_token.counts.tolist() == [4, 1, 0, 1]
    assert scores.by_token.spanned.tolist() == [False, False, True, False]
    assert scores.by_token.logprobs == pytest.approx(own.numpy(), abs=1e-4)

    found, firsts, words_with_tokens = scores.distribution, [0, 4, 5], [0, 1, 3]
    entropy = -(rows.exp() * rows).sum(1)
    assert found.entropy[words_with_tokens] == pytest.approx(entropy[firsts].numpy(), abs=1e-4)
    ranks = 1 + (rows > own[:, None]).sum(1)
    assert found.rank[words_with_tokens].tolist() == ranks[firsts].tolist()
    spelt = [plain(path)[1].decode([token]).strip() for token in rows.argmax(1)[firsts]]
    assert found.likeliest == [*spelt[:2], "", spelt[2]]
    assert np.isnan([found.entropy[2], found.rank[2]]).all()


def test_a_masked_model_hides_joined_words_together():
    model = build(f"hf:{checkpoint('bert')}")
    apart = Requests.whole(Texts.of([["the", " old", " dog"]]))
    joined = model.score(replace(apart, joined=np.array([False, False, True]))).logprobs
    as_one = model.score(Requests.whole(Texts.of([["the", " old dog"]]))).logprobs
    assert [joined[0], joined[1:].sum()] == pytest.approx(as_one, abs=1e-5)
    assert abs(joined[1] - model.score(apart).logprobs[1]) > 1e-3


def test_a_window_slides_over_long_text_and_scores_each_token_once(write):
    path, text = checkpoint("gpt2"), " ".join(TEXTS)
    ids = [0, *tokens(path, text), 1]
    firsts = [0 if at < 8 else (at - 4) // 4 * 4 for at in range(len(ids) - 1)]
    total = sum(
        distributions(path, [0, *ids[first + 1 : at + 1]])[-1, ids[at + 1]].item()
        for at, first in enumerate(firsts)
    )
    [run] = lmbench.run(f"hf:{path},context=8", f"perplexity:{write('t.txt', text)}").runs
    assert (run.counts["windowed"], run.counts["tokens"]) == (1, len(ids) - 1)
    assert run.metrics["perplexity_token"] == pytest.approx(
        math.exp(-total / (len(ids) - 1)), rel=1e-4
    )


def test_probes_are_taken_zero_shot_and_long_items_counted_apart(cli):
    models = [f"-mhf:{checkpoint(kind)},context=64" for kind in ("gpt2", "bert")]
    out = cli(
        "run", *models, "-t", 'agreement:"1,64",sets=2,steps=1', "-t", "copying:1,sets=2,steps=1"
    ).out
    assert "(zero-shot)" in out
    assert [line.count("too long") for line in out.splitlines() if "distance 64" in line] == [2]


def test_batches_shrink_when_memory_runs_out():
    model = build(f"hf:{checkpoint('bloom')}")
    roomy, sizes = totals(model, TEXTS), []

    def scarce(module, arguments, keywords):
        sizes.append(len(keywords["input_ids"]))
        if sizes[-1] > 2:
            raise torch.OutOfMemoryError("CUDA out of memory")

    model.instance.scorer.engine.network.module.register_forward_pre_hook(scarce, with_kwargs=True)
    assert totals(model, TEXTS) == pytest.approx(roomy, abs=1e-4)
    assert sizes[0] > 2


@given(
    st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=9), min_size=1, max_size=20),
    st.integers(0, 20),
)
def test_each_packed_token_sees_exactly_its_own_prefix(rows, room):
    packed = Packed.of(Ragged.of(rows), room)
    sees, matrix = ancestry(torch.as_tensor(packed.depths.padded())).numpy(), packed.rows.padded()
    at = zip(packed.rows.rows[packed.places], packed.rows.positions[packed.places], strict=True)
    assert [matrix[row][sees[row, column]].tolist() for row, column in at] == [
        row[: n + 1] for row in rows for n in range(len(row))
    ]


def test_unsafe_or_unsuitable_checkpoints_are_refused(cli, tmp_path):
    def error(folder):
        result = cli("run", "-m", f"hf:{folder}", "-t", "agreement:1,steps=1")
        assert result.status == 2
        return result.err

    model, tokenizer = plain(checkpoint("bert"))
    for name in "headless", "pickled", "custom":
        model.bert.save_pretrained(tmp_path / name)
        tokenizer.save_pretrained(tmp_path / name)
    (tmp_path / "pickled/model.safetensors").rename(tmp_path / "pickled/pytorch_model.bin")
    (tmp_path / "custom/config.json").write_text(
        '{"model_type": "x", "auto_map": {"AutoConfig": "x.X"}}'
    )
    (tmp_path / "custom/x.py").write_text("open('ran', 'w')")
    assert "not a language model" in error("headless")
    assert "never unpickles" in error("pickled")
    assert "trust_remote_code=true" in error("custom")
    assert "cannot be loaded" in error(tmp_path / "gone")
    assert not (tmp_path / "ran").exists()
