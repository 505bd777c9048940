"""Networks in memory, and third parties' token-level plugins."""

import copy
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from torch import nn

import lmbench
from lmbench import InputError, subword
from lmbench.api import Training
from lmbench.building.naming import one_model
from lmbench.registry import LoadedModel
from lmbench.testing import assert_conforms
from support import logprobs

transformers = pytest.importorskip("transformers")
from tiny import Nano, byte_level, checkpoint  # noqa: E402

TEXTS = ["the old dog runs.", "the old mat", "the matrix, 猫 near the dog"]
TOKENS = len(byte_level())


def loaded(kind):
    auto = (
        transformers.AutoModelForMaskedLM if kind == "bert" else transformers.AutoModelForCausalLM
    )
    return auto.from_pretrained(checkpoint(kind)).train()


def words(model, texts=TEXTS):
    return [word.logprob for text in lmbench.score(model, texts) for word in text.words]


def built(model):
    return LoadedModel.of(one_model(model, []), Training())


def ids_of(text):
    return [0, *byte_level()(text).input_ids]


@torch.no_grad()
def by_hand(network, ids):
    """One token at a time, from the last position's logits."""
    network = copy.deepcopy(network).eval()
    rows = [network(torch.tensor([ids[:n]]))[0][0, -1].log_softmax(0) for n in range(1, len(ids))]
    return sum(row[token].item() for row, token in zip(rows, ids[1:], strict=True))


def snapshot(network):
    modules = [(m, dict(vars(m)), dict(m._buffers), dict(m._modules)) for m in network.modules()]
    ids = [[{k: id(v) for k, v in part.items()} for part in parts] for _, *parts in modules]
    return modules, ids, network.config.to_dict(), network.config._attn_implementation


def test_importing_it_loads_neither_torch_nor_transformers():
    code = "import sys, lmbench.subword; sys.exit(bool({'torch', 'transformers'} & {*sys.modules}))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("kind", ["gpt2", "llama", "bloom", "bert"])
def test_a_wrapped_model_scores_as_its_checkpoint_before_and_after_a_step(kind, tmp_path):
    network, tokenizer = loaded(kind), byte_level()
    model = subword.wrap(network, tokenizer)
    before = words(model)
    assert before == pytest.approx(words(f"hf:{checkpoint(kind)}"), abs=1e-4)
    assert (built(model).description.details["kernels"] == "plain") == (kind == "bloom")

    ids = torch.tensor([ids_of(TEXTS[0])])
    network(ids, labels=ids).loss.backward()
    torch.optim.SGD(network.parameters(), 0.1).step()
    network.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    after = words(model)
    assert after == pytest.approx(words(f"hf:{tmp_path}"), abs=1e-4)
    assert after != pytest.approx(before, abs=0.01)


@pytest.mark.parametrize("kind", ["gpt2", "bloom"])
def test_the_network_and_the_tokenizer_are_left_as_they_were(kind):
    network, tokenizer = loaded(kind), byte_level()
    network.transformer.h[0].eval()
    tokenizer.backend_tokenizer.enable_truncation(2)
    spec, state, random = (
        tokenizer.backend_tokenizer.to_str(),
        snapshot(network),
        torch.get_rng_state(),
    )
    with torch.autocast("cpu"):
        found = words(subword.wrap(network, tokenizer))
        assert torch.is_autocast_enabled("cpu")
    assert snapshot(network)[1:] == state[1:]
    assert torch.equal(torch.get_rng_state(), random)
    assert tokenizer.backend_tokenizer.to_str() == spec
    assert all(p.requires_grad and p.grad is None for p in network.parameters())
    assert found == pytest.approx(words(f"hf:{checkpoint(kind)}"), abs=1e-4)


def test_a_users_hook_is_obeyed_and_wrappers_for_training_are_not():
    network, ids = loaded("gpt2"), ids_of(TEXTS[0])
    plain = words(subword.wrap(network, byte_level()))
    assert words(subword.wrap(nn.DataParallel(network), byte_level())) == plain

    network._original_forward = network.forward  # As Accelerate does for mixed precision.
    network.forward = torch.autocast("cpu")(network.forward)
    assert words(subword.wrap(network, byte_level())) == plain
    del network.forward, network._original_forward

    network.transformer.h[0].mlp.c_proj.register_forward_hook(lambda *call: 0 * call[-1])
    [scored] = lmbench.score(subword.wrap(network, byte_level()), TEXTS[0])
    assert scored.logprob == pytest.approx(by_hand(network, ids), abs=1e-4)


def test_a_nanogpt_is_scored_at_every_position_and_within_its_block():
    network = Nano(TOKENS)
    model = built(subword.wrap(network, byte_level()))
    expected = [by_hand(network, ids_of(text)) for text in TEXTS[:2]]
    found = np.add.reduceat(logprobs(model, *TEXTS[:2]), [0, 4])
    assert found == pytest.approx(expected, abs=1e-4)
    assert model.description.options["context"] == 16
    assert len(logprobs(model, "the dog " * 20)) == 40
    assert model.vectors(["dog"])[0].tolist() == network.wte.weight[ids_of(" dog")[1]].tolist()
    del network.config
    assert built(subword.wrap(network, byte_level())).description.options["context"] == 16


def test_a_module_in_16_bits_has_its_output_layer_in_float32():
    network, ids = Nano(TOKENS).bfloat16(), ids_of(TEXTS[1])
    model = built(subword.wrap(network, byte_level()))
    found = logprobs(model, TEXTS[1]).sum()
    assert "bfloat16" in model.description.notes[0]
    assert network(torch.tensor([ids]))[0].dtype == torch.bfloat16
    network.head.float().register_forward_pre_hook(lambda _, given: given[0].float())
    assert found == pytest.approx(by_hand(network, ids), abs=1e-4)


class Table(nn.Module):
    """Logits from one embedding, after `change` has had its way with the ids."""

    def __init__(self, change=lambda ids: ids, weights=None):
        super().__init__()
        self.change = change
        self.table = nn.Embedding(TOKENS, TOKENS, _weight=weights)

    def forward(self, ids):
        return self.table(self.change(ids))


@pytest.mark.parametrize(
    ("network", "settings", "message"),
    [
        (Table(lambda ids: ids[:, -1:]), {}, "logits of every position"),
        (Table(lambda ids: ids.T), {}, "logits of every position"),
        (Table(lambda ids: ids[:, -1]), {}, "returns no logits"),
        (Table(lambda ids: ids.flip(1)), {}, "sees the tokens that it predicts.*kind='masked'"),
        (Table(), {"kind": "masked"}, "never sees later tokens"),
        (Table(), {"contxt": 8}, "Did you mean context"),
        (Table(), {"name": "a:b"}, "no colon"),
        (Nano(TOKENS), {"context": 17}, "at most 16"),
        (len, {}, "must be a torch module"),
    ],
)
def test_what_would_be_scored_wrongly_is_refused(network, settings, message):
    with pytest.raises(InputError, match=message):
        subword.wrap(network, byte_level(), **settings)


def test_a_limit_that_is_not_declared_is_asked_for():
    network, text = (
        Table(lambda ids: ids + torch.zeros(9, dtype=int)[: ids.shape[1]]),
        "the dog " * 9,
    )
    with pytest.raises(InputError, match="say how many with context="):
        words(subword.wrap(network, byte_level()), text)
    assert len(words(subword.wrap(network, byte_level(), context=9), text)) == 18


def test_a_masked_model_that_predicts_the_next_position_must_say_so():
    network = Table(lambda ids: ids.roll(-1, 1), torch.eye(TOKENS))
    with pytest.raises(InputError, match="add shift=true"):
        subword.wrap(network, byte_level(), kind="masked")
    assert words(subword.wrap(network, byte_level(), kind="masked", shift=True))


def test_the_three_kinds_of_tokenizer_give_the_same_words():
    tiktoken = pytest.importorskip("tiktoken")
    from transformers.convert_slow_tokenizer import bytes_to_unicode

    tokenizer, network = byte_level(), Nano(TOKENS + 7, 64)
    byte = {char: value for value, char in bytes_to_unicode().items()}
    ranks = {bytes(map(byte.get, t)): n for t, n in tokenizer.get_vocab().items() if n > 3}
    pattern = r" ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
    specials = {"<s>": 0, "</s>": 1, "<pad>": 2, "<mask>": 3}
    encoding = tiktoken.Encoding(
        "tiny", pat_str=pattern, mergeable_ranks=ranks, special_tokens=specials
    )
    texts = [*TEXTS, "café </s> 猫狗"]
    expected = words(subword.wrap(network, tokenizer), texts)
    for other in tokenizer.backend_tokenizer, encoding:
        assert words(subword.wrap(network, other), texts) == pytest.approx(expected, abs=1e-5)
    assert words(subword.wrap(network, encoding, start="</s>"), texts)[0] != expected[0]
    with pytest.raises(InputError, match="not a tokenizer that reports offsets"):
        subword.wrap(network, str.split)


def test_a_wrapped_model_is_checked_run_and_gated(tmp_path):
    network = Nano(TOKENS)
    model = subword.wrap(network, byte_level(), name="Mine")
    assert_conforms(model, examples=1)
    (tmp_path / "text.txt").write_text("\n".join(f"the old dog {n} runs." for n in range(40)))
    (tmp_path / "pairs.csv").write_text("good,bad\nthe dog,dog the\n")
    tasks = [f"pairs:{tmp_path / 'pairs.csv'}", f"perplexity:{tmp_path / 'text.txt'}"]
    baseline = lmbench.run(model, tasks, out=tmp_path / "out.json")
    assert [(run.model, run.status) for run in baseline.runs] == [("Mine", "ok")] * 2
    assert lmbench.compare(baseline, lmbench.run(model, tasks, jobs=2)).passed
    with torch.no_grad():
        network.head.weight *= 5
    worse = lmbench.run(model, tasks, out=tmp_path / "out.json", resume=True)
    assert not lmbench.compare(baseline, worse).passed


def test_the_manuals_plugin_scores_as_its_network_does(cli, write):
    page = (Path(__file__).parents[1] / "docs/pretrained.md").read_text("utf-8")
    plugin = write("bigram.py", re.search(r'(?s)title="bigram.py"\n(.*?)```', page)[1])
    table, folder = torch.randn(TOKENS, TOKENS), plugin.with_name("mine")
    folder.mkdir()
    save_file({"table": table}, folder / "weights.safetensors")
    byte_level().backend_tokenizer.save(str(folder / "tokenizer.json"))

    ids = ids_of(TEXTS[0])
    [scored] = lmbench.score(f"bigram:{folder}", TEXTS[0], plugins=[plugin])
    assert scored.logprob == pytest.approx(
        table.log_softmax(1)[ids[:-1], ids[1:]].sum().item(), abs=1e-4
    )
    result = cli("run", "--plugin", plugin, "-m", "bigram:mine", "-t", "agreement:1,sets=2,steps=1")
    assert result.status == 0, result
