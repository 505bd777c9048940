"""Generated input files for `features`. At a scale of 1 they have the sizes that users have."""

import json
import random
from itertools import islice

import openpyxl
import polars
import tokenizers
import transformers

import lmbench
from benchmarks.corpus import corpus, lines


def write_inputs(folder, scale):
    corpus(folder / "train.txt", 200_000 * scale)
    corpus(folder / "test.txt", 50_000 * scale, seed=1)
    corpus(folder / "short.txt", 1000 * scale, seed=2)
    sentences = [words[:12] for words in islice(lines(seed=3), 5000 * scale)]
    write_pairs(folder, sentences)
    write_words(folder, sentences[: 1000 * scale])
    write_suite(folder, sentences[: 500 * scale])
    analogies = (" ".join(words[:4]) for words in sentences[: 2000 * scale])
    (folder / "analogies.txt").write_text("\n".join(analogies), "utf-8")
    write_checkpoints(folder)

    lmbench.train("ngram:4", folder / "train.txt", out=folder / "model")
    models = ["uniform", *(f"ngram:{order}" for order in (2, 3, 5))]
    tasks = ["agreement:steps=20", "copying:steps=20,sets=20"]
    for name, seed in ("base", 0), ("new", 1):
        lmbench.run(models, tasks, seed=seed, seeds=2 * scale, out=folder / f"{name}.json")


def write_pairs(folder, sentences):
    rows = [
        {
            "item": number,
            "paradigm": f"paradigm {number % 20}",
            "good": " ".join(words),
            "bad": " ".join([*words[:-2], words[-1], words[-2]]),
        }
        for number, words in enumerate(sentences)
    ]
    pairs = polars.DataFrame(rows)
    pairs.write_csv(folder / "pairs.csv")
    pairs.write_ndjson(folder / "pairs.jsonl")
    pairs[: len(pairs) // 10].write_csv(folder / "few.csv")
    choices = pairs.unpivot(index="item", on=["good", "bad"], variable_name="correct")
    choices.rename({"value": "sentence"}).sort("item").write_csv(folder / "choices.csv")
    workbook = openpyxl.Workbook()
    for row in [pairs.columns, *pairs.rows()]:
        workbook.active.append(row)
    workbook.save(folder / "pairs.xlsx")


def write_words(folder, sentences):
    rng = random.Random(0)
    rows = [
        {"story": number // 50, "word": word, "rt": rng.gauss(300 + 5 * len(word), 30)}
        for number, words in enumerate(sentences)
        for word in words
    ]
    polars.DataFrame(rows).write_csv(folder / "words.csv")


def write_suite(folder, sentences):
    def condition(name, words):
        regions = [{"region_number": n, "content": word} for n, word in enumerate(words, 1)]
        return {"condition_name": name, "regions": regions}

    items = [{"conditions": [condition("a", s), condition("b", s[::-1])]} for s in sentences]
    suite = {"predictions": ["(3;%a%) < (3;%b%)"], "items": items}
    (folder / "suite.json").write_text(json.dumps(suite), "utf-8")


def write_checkpoints(folder):
    """Small random networks, so that lmbench's own work shows."""
    pieces = tokenizers.ByteLevelBPETokenizer()
    roles = {"bos_token": "<s>", "eos_token": "</s>", "mask_token": "<mask>"}
    pieces.train(
        str(folder / "test.txt"), 2000, special_tokens=[*roles.values()], show_progress=False
    )
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=pieces._tokenizer, **roles)
    size = {"vocab_size": 2000, "hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    networks = {
        "causal": transformers.GPT2LMHeadModel(transformers.GPT2Config(**size)),
        "masked": transformers.BertForMaskedLM(
            transformers.BertConfig(**size, intermediate_size=256)
        ),
    }
    for name, network in networks.items():
        network.save_pretrained(folder / name)
        tokenizer.save_pretrained(folder / name)
