"""Pretrained models with tokenizers of many kinds: special tokens, unknown words, boundaries."""

import numpy as np
import pytest

import lmbench
from lmbench import InputError
from lmbench.api import NotApplicableError, Requests
from lmbench.text import Texts
from support import build, logprobs
from test_syntaxgym import suite

transformers = pytest.importorskip("transformers")
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers  # noqa: E402

from tiny import byte_level, chain, checkpoint, forward, save, wrap  # noqa: E402

WORDS = ["the", "dog", "mat", "."]
BERTS = {"pad": "[PAD]", "unk": "[UNK]", "cls": "[CLS]", "sep": "[SEP]", "mask": "[MASK]"}


def numbered(tokens):
    return {token: number for number, token in enumerate(tokens)}


def backend_of(model, specials, pre_tokenizer):
    backend = Tokenizer(model)
    backend.pre_tokenizer = pre_tokenizer
    backend.add_special_tokens(specials)
    return backend


def word_level(specials, template=None, **roles):
    model = models.WordLevel(numbered([*specials, *WORDS, "<unk>"]), "<unk>")
    return wrap(backend_of(model, specials, pre_tokenizers.Whitespace()), template, **roles)


def word_piece(pieces=(*WORDS, ",", "##s", "##rix")):
    model = models.WordPiece(numbered([*BERTS.values(), *pieces]), unk_token="[UNK]")
    backend = backend_of(model, list(BERTS.values()), pre_tokenizers.BertPreTokenizer())
    backend.normalizer = normalizers.BertNormalizer()
    backend.decoder = decoders.WordPiece()
    return wrap(backend, "[CLS] $A [SEP]", **BERTS)


def unigram(pieces):
    specials = ["<s>", "</s>", "<unk>", "<mask>"]
    model = models.Unigram([(piece, -1.0) for piece in [*specials, *pieces]], unk_id=2)
    backend = backend_of(model, specials, pre_tokenizers.Metaspace())
    return wrap(backend, "<s> $A </s>", bos="<s>", eos="</s>", mask="<mask>")


def bpe(pieces, pre_tokenizer, **settings):
    model = models.BPE(numbered(["</s>", *pieces]), [], **settings)
    return wrap(backend_of(model, ["</s>"], pre_tokenizer), eos="</s>")


def ids_of(tokenizer, spelt):
    return tokenizer.convert_tokens_to_ids(spelt.split())


def unknown_words(model, text, **settings):
    [scored] = lmbench.score(model, text, **settings)
    return [word.word.strip() for word in scored.words if word.unknown]


# Llama's config has the default ids 1 and 2, and GPT-2's has 50256.
@pytest.mark.parametrize(
    ("kind", "tokenizer", "settings", "start", "end"),
    [
        ("llama", word_level(["<e>", "<pad>"], eos="<e>", pad="<pad>"), {}, "<e>", "<e>"),
        ("llama", word_level(["<e>", "<pad>"], eos="<e>"), {}, "<e>", "<e>"),
        ("llama", word_level(["<e>", "<blank>"], eos="<e>", pad="<blank>"), {}, "<e>", "<e>"),
        ("llama", word_level(["<e>"], eos="<e>"), {}, "<e>", "<e>"),
        ("gpt2", word_level(["<e>"], eos="<e>"), {}, "<e>", "<e>"),
        ("llama", word_piece(), {}, "[CLS]", "[SEP]"),
        ("gpt2", word_piece(), {}, "[CLS]", "[SEP]"),
        ("llama", word_level(["<x>", "<s>", "</s>"]), {}, "<s>", "</s>"),
        # As in XGLM, Qwen and GLM:
        ("gpt2", word_level(["<s>", "</s>"], "</s> $A", bos="<s>", eos="</s>"), {}, "</s>", "</s>"),
        (
            "llama",
            word_level(["<t>", "<e>"], eos="<e>", pad="<t>"),
            {"bos_token_id": 0},
            "<t>",
            "<e>",
        ),
        ("gpt2", word_level(["<a>", "<b>", "<e>"], "<a> <b> $A", eos="<e>"), {}, "<a> <b>", "<e>"),
    ],
)
def test_the_start_and_end_tokens_are_the_tokenizers_own(kind, tokenizer, settings, start, end):
    path = save(kind, tokenizer, **settings)
    model = build(f"hf:{path}")
    expected = chain(path, ids_of(tokenizer, f"{start} the dog {end}"), len(start.split()))
    assert logprobs(model, "the dog", end=True).sum() == pytest.approx(expected, abs=1e-4)
    assert model.description.convention == {
        "leading_space": False,
        "boundary": "any",
        "start_token": True,
        "tokens": {"start": start.replace(" ", ""), "end": end},
    }


def test_special_tokens_can_be_named_and_must_be_where_there_are_none():
    tokenizer = word_level(["<a>", "<b>"])
    path = save("gpt2", tokenizer)
    with pytest.raises(InputError, match="start=TOKEN"):
        build(f"hf:{path}")
    with pytest.raises(InputError, match="start=<c> is not one of its tokens"):
        build(f"hf:{path},start=<c>")
    with pytest.raises(NotApplicableError, match="end=TOKEN"):
        logprobs(build(f"hf:{path},start=<b>"), "dog", end=True)
    found = logprobs(build(f"hf:{path},start=<b>,end=<a>"), "dog", end=True).sum()
    assert found == pytest.approx(chain(path, ids_of(tokenizer, "<b> dog <a>")), abs=1e-4)


def test_with_no_start_token_later_words_are_scored_and_windows_hold_only_text():
    path, words = checkpoint("gpt2"), ["the", *[" dog", " mat", " near"] * 4]
    ids = byte_level()("".join(words)).input_ids
    assert len(ids) == len(words)
    model = build(f"hf:{path},start=none,context=8")
    found = model.score(Requests(Texts.of([words, words[:3]]), np.array([1, 1]))).logprobs
    expected = [chain(path, ids[:9]), chain(path, ids[4:], 5), chain(path, ids[:3])]
    assert np.add.reduceat(found, [0, 8, 12]) == pytest.approx(expected, abs=1e-4)
    convention = model.description.convention
    assert (convention["start_token"], convention["tokens"]) == (False, {"end": "</s>"})


def test_with_no_start_token_nothing_that_needs_the_first_word_is_reported(write):
    model = f"hf:{checkpoint('gpt2')},start=none"
    tasks = {
        f"syntaxgym:{write('later.json', suite('(2;%long%) > (2;%short%)'))}": True,
        "agreement:1,sets=2,steps=1": True,
        f"syntaxgym:{write('whole.json', suite('(*;%long%) > (*;%short%)'))}": False,
        "pairs:" + str(write("pairs.csv", "good,bad\nthe dog,a dog\n")): False,
        f"perplexity:{write('text.txt', 'the dog')}": False,
    }
    runs = lmbench.run(model, list(tasks)).runs
    assert {run.task: bool(run.metrics) for run in runs} == tasks
    with pytest.raises(InputError, match="start=none the first word"):
        lmbench.score(model, "the dog")


def test_a_tokenizer_with_more_tokens_than_the_network_is_named():
    path = save("gpt2", word_level(["<e>"], eos="<e>"), vocab_size=3)
    with pytest.raises(InputError, match="gives 'mat' the id 3"):
        lmbench.score(f"hf:{path}", "the mat")


@pytest.mark.parametrize(
    ("tokenizer", "text", "unknown"),
    [
        (word_level(["<e>"], eos="<e>"), "the zebra dog.", ["zebra"]),
        (word_piece(), "the matrix \u200b zebras, dogs", ["zebras"]),
        (unigram(["▁", "▁the", "猫"]), "the 猫狗鸟 thex", ["狗", "鸟", "thex"]),
        (bpe("ab ", None), "ab abc ba", ["abc"]),  # With no unknown token, `c` is dropped.
    ],
)
def test_words_that_the_tokenizer_loses_are_unknown(write, tokenizer, text, unknown):
    model = f"hf:{save('gpt2', tokenizer)}"
    assert unknown_words(model, text) == unknown
    [run] = lmbench.run(model, f"perplexity:{write('text.txt', text)}").runs
    assert run.counts["unknown_words"] == len(unknown)


def test_a_masked_model_has_unknown_words_too_and_they_have_no_vector():
    model = f"hf:{save('bert', word_piece(), masked=True)}"
    assert unknown_words(model, "the zebra") == ["zebra"]
    assert np.isnan(build(model).vectors(["dog", "zebra"])).all(1).tolist() == [False, True]


def test_an_end_token_that_doubles_as_the_unknown_one_is_not_unknown():
    tokenizer = byte_level()
    tokenizer.unk_token = "</s>"
    requests = Requests.whole(Texts.split(["the 猫"], end=True))
    assert build(f"hf:{save('gpt2', tokenizer)}").score(requests).unknown.tolist() == [False] * 3


def test_text_cannot_spell_a_special_token_that_is_also_a_piece():
    tokenizer = unigram(["▁", "▁the"])
    path = save("gpt2", tokenizer)
    [scored] = lmbench.score(f"hf:{path}", "the </s>", split="whitespace")
    assert scored.logprob == pytest.approx(
        chain(path, ids_of(tokenizer, "<s> ▁the ▁ <unk>")), abs=1e-4
    )
    assert [word.unknown for word in scored.words] == [False, True]


@pytest.mark.parametrize(
    ("tokenizer", "text", "split", "words"),
    [
        (unigram(["▁他", "们", "学"]), "他们学", "words", ["▁他", "们", "学"]),
        (word_piece("他们学"), "他们 学", "whitespace", ["他 们", "学"]),
    ],
)
def test_masking_follows_lmbenchs_words(tokenizer, text, split, words):
    path = save("bert", tokenizer, masked=True)
    row = tokenizer(text).input_ids
    assert row[1:-1] == ids_of(tokenizer, " ".join(words))
    expected, first = [], 1
    for word in words:
        stop = first + len(word.split())
        expected.append(0)
        for at in range(first, stop):
            hidden = [*row[:at], *[tokenizer.mask_token_id] * (stop - at), *row[stop:]]
            expected[-1] += forward(path, hidden, masked=True)[at, row[at]].item()
        first = stop
    assert logprobs(build(f"hf:{path}"), text, split=split) == pytest.approx(expected, abs=1e-4)


def without_decoder(tokenizer):
    tokenizer.backend_tokenizer.decoder = None
    return tokenizer


@pytest.mark.parametrize(
    ("tokenizer", "text", "boundaries"),
    [
        (word_piece(), "mat", "the dog mat . , [UNK] [SEP]"),
        (without_decoder(word_piece()), "mat", "the dog mat . , [UNK] [SEP]"),
        (unigram(["▁mat", "▁", "rix", ".", "<0x0A>", "<0x41>"]), "mat", "▁mat ▁ <0x0A> </s>"),
        (bpe("abĠĊ.", pre_tokenizers.ByteLevel(add_prefix_space=False)), "ab", "Ġ Ċ </s>"),
    ],
)
def test_the_boundaries_are_the_tokens_that_open_a_word(tokenizer, text, boundaries):
    path = save("gpt2", tokenizer)
    model = build(f"hf:{path}")
    start = tokenizer.convert_tokens_to_ids(tokenizer.cls_token or tokenizer.bos_token or "</s>")
    row = [start, *tokenizer(text, add_special_tokens=False).input_ids]
    expected = forward(path, row)[-1, ids_of(tokenizer, boundaries)].logsumexp(0).item()
    factor = logprobs(model, text, whole_words=True) - logprobs(model, text)
    assert factor == pytest.approx([expected], abs=1e-4)


@pytest.mark.parametrize(
    "tokenizer",
    [
        bpe(["d", "o", "g", "g</w>"], pre_tokenizers.Whitespace(), end_of_word_suffix="</w>"),
        word_level(["<e>", "<pad>"], eos="<e>"),
    ],
)
def test_a_word_whose_own_tokens_end_it_needs_no_boundary(tokenizer):
    model = build(f"hf:{save('gpt2', tokenizer)}")
    whole = logprobs(model, "dog dog", whole_words=True)
    assert whole == pytest.approx(logprobs(model, "dog dog"), abs=1e-6)
