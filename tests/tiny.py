"""Tiny random checkpoints of many architectures."""

import atexit
import shutil
import tempfile
import types
from functools import cache

import tokenizers
import torch
import transformers

SIZES = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "intermediate_size": 48,
    "max_position_embeddings": 128,
}
CAUSAL = {
    "bloom": {},  # ALiBi
    "gemma": {},
    "gemma2": {"final_logit_softcapping": 2.0, "attn_logit_softcapping": 2.0, "sliding_window": 6},
    "gpt2": {},
    "gpt_neox": {},
    "granite": {"logits_scaling": 4.0},
    "llama": {},
    "mamba": {"state_size": 4},
    "mistral": {"sliding_window": 6},
    "olmo": {},
    "olmo2": {},
    "opt": {"ffn_dim": 48, "word_embed_proj_dim": 16},
    "phi": {},
    "phi3": {"sliding_window": 6},
    "qwen2": {"use_sliding_window": True, "sliding_window": 6, "max_window_layers": 1},
    "qwen3": {},
    "rwkv": {},
    "smollm3": {},
}
MASKED = {
    "albert": {},
    "bert": {},
    "distilbert": {"hidden_dim": 48},
    "roberta": {},
    "xlm-roberta": {},
}


def byte_level(adds_start=False):
    """Byte-level BPE, in which `mat` is one piece and `matrix` is several."""
    backend = tokenizers.Tokenizer(tokenizers.models.BPE())
    backend.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = tokenizers.decoders.ByteLevel()
    trainer = tokenizers.trainers.BpeTrainer(
        special_tokens=["<s>", "</s>", "<pad>", "<mask>"],
        initial_alphabet=tokenizers.pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    backend.train_from_iterator(["the mat near the old dog run"], trainer)
    if adds_start:
        backend.post_processor = tokenizers.processors.TemplateProcessing(
            "<s> $A", special_tokens=[("<s>", 0)]
        )
    marks = {"bos_token": "<s>", "eos_token": "</s>", "pad_token": "<pad>", "mask_token": "<mask>"}
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, model_max_length=120, **marks
    )


def wrap(backend, template=None, **roles):
    """A transformers tokenizer. A template is like `[CLS] $A [SEP]`."""
    if template:
        specials = [(name, backend.token_to_id(name)) for name in template.split() if name != "$A"]
        backend.post_processor = tokenizers.processors.TemplateProcessing(
            template, special_tokens=specials
        )
    marks = {f"{role}_token": name for role, name in roles.items()}
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend, **marks)


def save(kind, tokenizer, *, masked=False, **settings):
    """The folder of a new checkpoint. Token ids that `settings` leaves out keep their defaults."""
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder)
    settings = SIZES | {"vocab_size": len(tokenizer)} | settings
    given = {name: value for name, value in settings.items() if value is not None}
    config = transformers.AutoConfig.for_model(kind, **given)
    torch.manual_seed(0)
    auto = transformers.AutoModelForMaskedLM if masked else transformers.AutoModelForCausalLM
    model = auto.from_config(config)
    with torch.no_grad():  # Fresh weights are so small that a wrong mask would hardly show.
        for parameter in model.parameters():
            parameter += 0.2 * torch.randn_like(parameter)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def variant(kind, *, masked=False, adds_start=False, **settings):
    """A checkpoint with the byte-level tokenizer. A setting of None is left to the config."""
    marks = {"bos_token_id": 0, "eos_token_id": 1, "pad_token_id": 2}
    return save(kind, byte_level(adds_start), masked=masked, **marks | settings)


@cache
def checkpoint(kind, adds_start=False):
    settings = (CAUSAL | MASKED)[kind]
    return variant(kind, masked=kind in MASKED, adds_start=adds_start, **settings)


@torch.no_grad()
def forward(folder, ids, *, masked=False, **settings):
    """Log-probabilities [position, token] from transformers' own pass over one row."""
    auto = transformers.AutoModelForMaskedLM if masked else transformers.AutoModelForCausalLM
    network = auto.from_pretrained(folder, **settings).eval()
    return network(torch.tensor([ids])).logits[0].log_softmax(-1).double()


def chain(folder, ids, given=1, **settings):
    """The log-probability of all but the first `given` tokens, under a causal network."""
    rows = forward(folder, ids[:-1], **settings)
    return rows[range(given - 1, len(ids) - 1), ids[given:]].sum().item()


class Nano(torch.nn.Module):
    """As in nanoGPT, it returns a tuple, and without targets only the last position's logits."""

    def __init__(self, tokens, block_size=16):
        super().__init__()
        torch.manual_seed(0)
        self.config = types.SimpleNamespace(block_size=block_size)
        self.wte, self.wpe = torch.nn.Embedding(tokens, 16), torch.nn.Embedding(block_size, 16)
        self.block = torch.nn.TransformerEncoderLayer(16, 2, 32, dropout=0.3, batch_first=True)
        self.head = torch.nn.Linear(16, tokens)

    def forward(self, idx, targets=None):
        time = idx.shape[1]
        mask = torch.ones(time, time, dtype=torch.bool).triu(1)
        states = self.block(self.wte(idx) + self.wpe(torch.arange(time)), mask)
        if targets is None:
            return self.head(states[:, [-1]]), None
        logits = self.head(states)
        return logits, torch.nn.functional.cross_entropy(logits.flatten(0, 1), targets.flatten())
