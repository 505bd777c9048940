"""Loading pretrained models: their kind, their length limits, and where their files are."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import lmbench
from lmbench import InputError
from lmbench.api import Requests
from lmbench.text import Texts
from support import build, logprobs

transformers = pytest.importorskip("transformers")
import huggingface_hub  # noqa: E402
import torch  # noqa: E402

from lmbench_models import hf  # noqa: E402
from tiny import byte_level, chain, checkpoint, forward, save, variant  # noqa: E402

COMMIT = "0123456789abcdef" * 2 + "01234567"
NO_LIMIT = {"max_position_embeddings": None}


def ids_of(text):
    return [0, *byte_level()(text).input_ids]


def pseudo(path, text):
    """The pseudo-log-likelihood of a text whose words are one token each."""
    row = [*ids_of(text), 1]
    return sum(
        forward(path, [*row[:at], 3, *row[at + 1 :]], masked=True)[at, row[at]].item()
        for at in range(1, len(row) - 1)
    )


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("xlnet", {"d_head": 8, "d_inner": 48, **NO_LIMIT}),
        ("gemma", {"use_bidirectional_attention": True}),
        ("llama", {"is_causal": False}),
    ],
)
def test_a_model_that_sees_what_it_predicts_is_refused(kind, settings):
    path = variant(kind, **settings)
    with pytest.raises(InputError, match="sees the tokens that it predicts"):
        build(f"hf:{path}")
    with pytest.raises(InputError, match="has no masked language model"):
        build(f"hf:{path},kind=masked")


def test_kind_settles_a_model_whose_class_and_config_disagree():
    path, text = variant("roberta", is_decoder=False), "the old dog"
    with pytest.raises(InputError, match="kind=causal or kind=masked"):
        build(f"hf:{path}")
    with pytest.raises(InputError, match="never sees later tokens"):
        build(f"hf:{variant('bert', masked=True, is_decoder=True)}")
    causal, masked = (build(f"hf:{path},kind={kind}") for kind in ("causal", "masked"))
    assert (causal.properties.causal, masked.properties.causal) == (True, False)
    expected = chain(path, ids_of(text), is_decoder=True)
    assert logprobs(causal, text).sum() == pytest.approx(expected, abs=1e-4)
    assert logprobs(masked, text).sum() == pytest.approx(pseudo(path, text), abs=1e-4)


@pytest.mark.parametrize("causal", [False, True])
def test_xlm_is_of_the_kind_that_its_config_says(causal):
    path, text = variant("xlm", causal=causal), "the old dog"
    model = build(f"hf:{path}")
    expected = chain(path, ids_of(text)) if causal else pseudo(path, text)
    assert model.properties.causal == causal
    assert logprobs(model, text, "dog")[:3].sum() == pytest.approx(expected, abs=1e-4)


def test_the_trial_finds_a_slight_leak_in_any_module():
    from lmbench_models.hf.causality import look_ahead, rounding

    table = torch.randn(10, 10, generator=torch.Generator().manual_seed(0))

    def network(leak):
        return lambda ids: table[ids].cumsum(1) + leak * table[ids.roll(-1, 1)]

    assert look_ahead(network(0), np.arange(10)) == 0
    assert look_ahead(network(0.01), np.arange(10)) > rounding(torch.float32)


@pytest.mark.parametrize(
    ("kind", "settings", "limit"),
    [
        ("roberta", {"masked": True, "max_position_embeddings": 19}, 16),
        ("roberta", {"is_decoder": True, "max_position_embeddings": 19}, 16),
        ("mpt", {"max_seq_len": 16, **NO_LIMIT}, 16),
    ],
)
def test_a_window_slides_at_the_true_limit_of_positions(kind, settings, limit):
    path = variant(kind, **settings)
    model = build(f"hf:{path}")
    scores = model.score(Requests.whole(Texts.split(["the old dog " * 12, "the dog"])))
    assert scores.windowed.tolist() == [True, False]
    assert model.description.options["context"] == limit
    with pytest.raises(InputError, match=f"at most {limit}"):
        build(f"hf:{path},context={limit + 1}")


def test_a_text_is_windowed_if_the_boundary_after_it_is_beyond_the_context():
    model, texts = build(f"hf:{checkpoint('gpt2')},context=8"), Texts.split(["the" + " dog" * 7])
    assert not model.score(Requests.whole(texts)).windowed[0]
    assert model.score(Requests.whole(texts, whole_words=True)).windowed[0]


@pytest.mark.parametrize("fast", [False, True])
def test_long_rope_scores_each_text_as_if_alone(fast):
    rope = {"rope_type": "longrope", "short_factor": [1.0] * 4, "long_factor": [8.0] * 4}
    path = variant("phi3", rope_parameters=rope, original_max_position_embeddings=16)
    texts = ["the" + " old dog" * 12, "the old dog", "the" + " mat" * 15, "the" + " mat" * 16]
    requests = Requests.whole(Texts.split(texts))
    found = requests.totals(build(f"hf:{path},fast={fast}").score(requests).logprobs)
    assert found == pytest.approx([chain(path, ids_of(text)) for text in texts], abs=1e-4)


def test_padding_never_reaches_a_masked_model_that_ignores_its_mask():
    path = save("convbert", byte_level(), masked=True, embedding_size=32, pad_token_id=2)
    found = logprobs(build(f"hf:{path}"), "the dog", "the old dog near the mat")[:2].sum()
    assert found == pytest.approx(pseudo(path, "the dog"), abs=1e-4)


@pytest.fixture
def snapshot(tmp_path, monkeypatch):
    """The files of `some/model` in the hub's cache, with the hub switched off."""
    repository = tmp_path / "hub/models--some--model"
    folder = shutil.copytree(checkpoint("gpt2"), repository / "snapshots" / COMMIT)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(COMMIT)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    return Path(folder)


def test_a_hub_models_commit_is_recorded_and_its_runs_are_kept_until_it_changes(
    snapshot, tmp_path, monkeypatch, write
):
    task = "pairs:" + str(write("pairs.csv", "good,bad\nthe dog,dog the\n"))
    out = tmp_path / "out.json"

    def run():
        [done] = lmbench.run("hf:some/model", task, out=out, resume=True).runs
        return done

    first = run()
    assert first.details["commit"] == COMMIT
    with monkeypatch.context() as patch:
        patch.setattr("lmbench_models.hf.loading.load", pytest.fail)
        assert run().metrics == first.metrics
    newer = COMMIT[::-1]
    shutil.copytree(snapshot, snapshot.with_name(newer))
    (snapshot.parents[1] / "refs/main").write_text(newer)
    assert run().details["commit"] == newer


@pytest.mark.parametrize("pattern", ["model.safetensors", "tokenizer*"])
def test_offline_a_file_that_is_not_downloaded_is_not_said_to_be_absent(snapshot, pattern):
    for file in snapshot.glob(pattern):
        file.unlink()
    with pytest.raises(InputError, match="is not downloaded yet, and the hub cannot be reached"):
        build("hf:some/model")


@pytest.mark.parametrize("name", ["./gpt2", "../no/gpt2", "/no/gpt2", "~/no/gpt2"])
def test_a_missing_folder_is_an_error(snapshot, monkeypatch, name):
    monkeypatch.chdir(snapshot)
    [spec] = hf.lmbench_models()
    with pytest.raises(InputError, match="there is no such folder"):
        spec.properties(hf.Options(name))
