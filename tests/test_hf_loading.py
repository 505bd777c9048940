"""Loading pretrained models: their kind, their length limits, and where their files are."""

import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

import lmbench
from lmbench import InputError
from lmbench.api import Requests
from lmbench.subword import wrap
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
    from lmbench.subword.causality import look_ahead, rounding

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


TEXT = "the old dog"


def total(model):
    return logprobs(build(model), TEXT).sum()


def test_a_subfolder_and_a_separate_tokenizer_are_read(snapshot, tmp_path):
    other = checkpoint("llama")
    expected = pytest.approx(chain(other, ids_of(TEXT)), abs=1e-4)
    shutil.copytree(other, snapshot / "runs/step_20")
    for name in "some/model", snapshot:
        model = build(f"hf:{name},subfolder=runs/step_20")
        assert (logprobs(model, TEXT).sum(), model.description.step) == (expected, 20)
    assert build("hf:some/model,subfolder=runs/step_20").description.details["commit"] == COMMIT

    bare = shutil.copytree(other, tmp_path / "bare", ignore=shutil.ignore_patterns("tokenizer*"))
    with pytest.raises(InputError, match="tokenizer=NAME"):
        build(f"hf:{bare}")
    assert total(f"hf:{bare},tokenizer=some/model") == expected
    with pytest.raises(InputError, match=r"there is no .*nowhere"):
        build(f"hf:{bare},subfolder=nowhere")


def test_the_step_is_the_trainers_or_the_revisions(snapshot):
    assert build("hf:some/model").description.step is None
    (snapshot / "trainer_state.json").write_text('{"global_step": 7}')
    assert build(f"hf:{snapshot}").description.step == 7
    (snapshot.parents[1] / "refs/step1000-tokens4B").write_text(COMMIT)
    assert build("hf:some/model,revision=step1000-tokens4B").description.step == 1000


@pytest.mark.parametrize(("target", "merged"), [("q_proj", True), ("embed_tokens", False)])
def test_an_adapter_scores_as_peft_runs_it(tmp_path, target, merged):
    peft = pytest.importorskip("peft")
    base = shutil.copytree(variant("llama", tie_word_embeddings=True), tmp_path / "base")
    config = peft.LoraConfig(
        target_modules=[target], init_lora_weights=False, task_type="CAUSAL_LM"
    )
    adapted = peft.get_peft_model(transformers.AutoModelForCausalLM.from_pretrained(base), config)
    adapted.save_pretrained(tmp_path / "adapter", save_embedding_layers=False)
    ids = ids_of(TEXT)
    rows = adapted.eval()(torch.tensor([ids])).logits[0].log_softmax(-1)
    expected = pytest.approx(rows[range(len(ids) - 1), ids[1:]].sum().item(), abs=1e-4)
    assert total(f"hf:{base}") != expected

    name = f"hf:{tmp_path / 'adapter'}"
    model = build(name)
    assert logprobs(model, TEXT).sum() == expected
    assert (model.description.details["kernels"] != "plain") == merged
    assert lmbench.score(wrap(adapted, byte_level()), TEXT)[0].logprob == expected
    (base / "config.json").touch()
    assert build(name).properties.weights != model.properties.weights

    base.rename(tmp_path / "moved")
    with pytest.raises(InputError, match="base=NAME"):
        build(name)
    assert total(f"{name},base={tmp_path / 'moved'}") == expected
    if merged:
        with pytest.raises(InputError, match="missing adapter keys"):
            build(f"{name},base={variant('llama', num_hidden_layers=3)}")
    (tmp_path / "adapter/adapter_model.safetensors").rename(tmp_path / "adapter/adapter_model.bin")
    with pytest.raises(InputError, match="never unpickles"):
        build(f"{name},base={tmp_path / 'moved'}")


def test_a_gguf_file_scores_as_the_checkpoint_it_was_made_from(tmp_path):
    gguf = pytest.importorskip("gguf")
    path = variant("qwen2", tie_word_embeddings=False)
    network = transformers.AutoModelForCausalLM.from_pretrained(path)
    writer = gguf.GGUFWriter(tmp_path / "tiny.gguf", "qwen2")
    writer.add_block_count(2)
    writer.add_context_length(128)
    writer.add_embedding_length(32)
    writer.add_feed_forward_length(48)
    writer.add_head_count(4)
    writer.add_head_count_kv(2)
    writer.add_layer_norm_rms_eps(network.config.rms_norm_eps)
    writer.add_rope_freq_base(10_000)
    writer.add_vocab_size(network.config.vocab_size)
    writer.add_tokenizer_model("gpt2")
    writer.add_token_list(byte_level().convert_ids_to_tokens(range(network.config.vocab_size)))
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.QWEN2, 2)
    for name, weights in network.state_dict().items():
        writer.add_tensor(names.get_name(name, (".weight", ".bias")), weights.numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()

    expected = pytest.approx(total(f"hf:{path}"), abs=1e-4)
    for name in tmp_path / "tiny.gguf", f"{tmp_path},gguf=tiny.gguf":
        model = build(f"hf:{name},tokenizer={path}")
        assert logprobs(model, TEXT).sum() == expected
    assert "GGUF" in model.description.notes[0]


def test_the_line_that_converts_pickled_weights_works(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = checkpoint("gpt2")
    folder = shutil.copytree(path, "pickled", ignore=shutil.ignore_patterns("*.safetensors"))
    network = transformers.AutoModelForCausalLM.from_pretrained(path)
    torch.save(network.state_dict(), "pickled/pytorch_model.bin")
    with pytest.raises(InputError, match="never unpickles") as refusal:
        build(f"hf:{folder}")
    _, _, code = shlex.split(str(refusal.value).splitlines()[-1])
    exec(code, {})
    assert total("hf:./converted") == pytest.approx(chain(path, ids_of(TEXT)), abs=1e-4)


@pytest.mark.parametrize("fast", [False, True])
def test_the_output_layer_of_16_bit_weights_works_in_float32(fast):
    path, ids = checkpoint("llama"), ids_of(TEXT)
    model = build(f"hf:{path},dtype=bfloat16,fast={fast}")
    network = transformers.AutoModelForCausalLM.from_pretrained(path, dtype=torch.bfloat16)
    states = network.model(torch.tensor([ids[:-1]])).last_hidden_state[0]
    exact = states.float() @ network.lm_head.weight.float().T
    wide, narrow = (
        logits.float().log_softmax(1)[range(len(ids) - 1), ids[1:]].tolist()
        for logits in (exact, network.lm_head(states))
    )
    assert logprobs(model, TEXT) == pytest.approx(wide, abs=1e-4)
    assert narrow != pytest.approx(wide, abs=1e-4)
    assert "reduced precision" in model.description.notes[0]
    assert not build(f"hf:{path}").description.notes


def test_a_shifted_masked_model_is_read_at_the_position_before():
    path, row = checkpoint("bert"), [*ids_of(TEXT), 1]
    expected = [
        forward(path, [*row[:at], 3, *row[at + 1 :]], masked=True)[at - 1, row[at]].item()
        for at in range(1, len(row) - 1)
    ]
    model = build(f"hf:{path},shift=true")
    assert logprobs(model, TEXT) == pytest.approx(expected, abs=1e-4)
    assert model.description.convention["shift"]
    with pytest.raises(InputError, match="is for a masked model"):
        build(f"hf:{checkpoint('gpt2')},shift=true")
