"""BLiMP in float32 against lm-eval: one model, loaded or wrapped, and ten checkpoints."""

import json
import sys
from functools import partial

import numpy as np
import torch
import transformers

from benchmarks.common import LMBENCH, command, data, require_packages, seconds, show
from lmbench import Results, subword
from lmbench.api import Requests, Training
from lmbench.building.naming import one_model
from lmbench.registry import LoadedModel, Model, Registry
from lmbench.text import Texts

GPT2 = "openai-community/gpt2"
REGISTRY = Registry()
OFFLINE = ["env", "HF_HUB_OFFLINE=1", "HF_DATASETS_OFFLINE=1"]
LM_EVAL_TASK = {
    "task": "local_blimp",
    "dataset_path": "json",
    "validation_split": "train",
    "output_type": "multiple_choice",
    "doc_to_text": "",
    "doc_to_target": 0,
    "doc_to_choice": "{{[sentence_good, sentence_bad]}}",
    "metric_list": [{"metric": "acc", "aggregation": "mean", "higher_is_better": True}],
}
"""As lm-eval's own BLiMP tasks, but all files are one task, which is quicker for it."""


def load(name):
    model = Model.resolve(REGISTRY, f"hf:{name}")
    return LoadedModel.of(model, Training())


def blimp(pairs, every=1):
    """The first so many pairs of every so-manyth paradigm."""
    files = sorted((data() / "data/blimp").glob("*.jsonl"))[::every]
    rows = [json.loads(line) for file in files for line in file.read_text().splitlines()[:pairs]]
    sentences = [row[side] for row in rows for side in ("sentence_good", "sentence_bad")]
    return Requests.whole(Texts.split(sentences))


def lm_eval(name):
    from lm_eval.api.instance import Instance
    from lm_eval.models.huggingface import HFLM

    model = HFLM(name, device="cpu", dtype="float32")

    def score(pairs, size):
        model.batch_size_per_gpu = size
        model.loglikelihood([Instance("loglikelihood", {}, pair, 0) for pair in pairs], True)

    return score


def best_rate(score, requests, sizes):
    """Texts a second at the batch size that is fastest on the first sixth of them.

    The peers score each sentence on its own, so an even sample of a large input gives their rate.
    """
    requests = requests.take(np.arange(0, len(requests), max(len(requests) // 2000, 1)))
    pairs = [("".join(request.context), "".join(request.target)) for request in requests]
    score(pairs[:1], 1)
    size = min(sizes, key=partial(seconds, score, pairs[: max(len(pairs) // 6, max(sizes))]))
    return len(pairs) / seconds(score, pairs, size)


def rate(model, requests):
    model.score(requests.take(np.arange(2)))
    return len(requests) / seconds(model.score, requests)


def wrapped_rate(name, requests):
    """Each use of a wrapped model prepares its weights anew, so that is timed too."""
    network = transformers.AutoModelForCausalLM.from_pretrained(name).train()
    model = one_model(subword.wrap(network, transformers.AutoTokenizer.from_pretrained(name)), [])
    return len(requests) / seconds(lambda: LoadedModel.of(model, Training()).score(requests))


def save_checkpoints(folder, count):
    """Random GPT-2s of 4 layers and 16 million parameters."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(GPT2)
    config = transformers.GPT2Config(n_layer=4, n_embd=256, n_head=4)
    paths = [folder / f"checkpoint-{100 * number}" for number in range(1, count + 1)]
    for seed, path in enumerate(paths):
        torch.manual_seed(seed)
        transformers.GPT2LMHeadModel(config).save_pretrained(path)
        tokenizer.save_pretrained(path)
    return paths


def over_checkpoints(folder, count, pairs):
    """The seconds of lm-eval's commands and of lmbench's one, and how far accuracies differ."""
    checkpoints, files, tasks = save_checkpoints(folder, count), folder / "blimp", folder / "tasks"
    files.mkdir()
    tasks.mkdir()
    for file in (data() / "data/blimp").glob("*.jsonl"):
        rows = [json.loads(line) for line in file.read_text().splitlines()[:pairs]]
        columns = ("sentence_good", "sentence_bad", "UID", "linguistics_term")
        lines = [json.dumps({name: row[name] for name in columns}) for row in rows]
        (files / file.name).write_text("\n".join(lines))
    source = {"data_files": str(files / "*.jsonl"), "cache_dir": str(folder / "cache")}
    (tasks / "blimp.yaml").write_text(json.dumps(LM_EVAL_TASK | {"dataset_kwargs": source}))

    theirs, accuracies = 0, []
    for checkpoint in checkpoints:
        out = folder / f"lm-eval-{checkpoint.name}"
        theirs += command(
            *[*OFFLINE, sys.executable, "-m", "lm_eval", "--device", "cpu", "--batch_size", 64],
            *["--model", "hf", "--model_args", f"pretrained={checkpoint},dtype=float32"],
            *["--include_path", tasks, "--tasks", "local_blimp", "--output_path", out],
        ).seconds
        [file] = out.rglob("results*.json")
        accuracies.append(json.loads(file.read_text())["results"]["local_blimp"]["acc,none"])
    ours = command(
        *[*OFFLINE, *LMBENCH, "run", "-m", "hf:leading_space=true", "-t", f"blimp:{files}"],
        *["--vary", f"name={folder}/checkpoint-*", "--device", "cpu", "--out", folder / "out.json"],
    ).seconds
    found = [run.metrics["accuracy"] for run in Results.load(folder / "out.json").runs]
    return theirs, ours, float(np.abs(np.subtract(found, accuracies)).max())


def main(folder, pairs=15, checkpoints=10):
    require_packages("lm_eval")
    requests = blimp(pairs)
    peer = best_rate(lm_eval(GPT2), requests, [16, 64, 256])
    loaded, wrapped = rate(load(GPT2), requests), wrapped_rate(GPT2, requests)
    theirs, ours, gap = over_checkpoints(folder, checkpoints, pairs)
    rows = [
        ["gpt2 through hf, texts a second", peer, loaded, loaded / peer, 5],
        ["gpt2 wrapped, texts a second", peer, wrapped, wrapped / peer, 4],
        [f"{checkpoints} small checkpoints, seconds", theirs, ours, theirs / ours, 8],
    ]
    show(f"BLiMP, {len(requests):,} sentences", ["", "lm-eval", "lmbench", "ratio", "target"], rows)
    print(f"The checkpoints' accuracies differ from lm-eval's by at most {gap:.4f}.")
    return [
        f"{row[0]}: {row[3]:.2f} times lm-eval, not {row[4]}" for row in rows if row[3] < row[4]
    ]
