"""Scoring with pretrained models in float32, against lm-eval and minicons. Loading is not timed."""

import importlib.util
import json
import sys
from functools import partial

import numpy as np

from benchmarks.common import data, seconds, show
from lmbench.api import Requests, Setting, Training
from lmbench.registry import Built, Model, Registry, Task
from lmbench.text import Texts

GPT2 = "openai-community/gpt2"
REGISTRY = Registry()


def load(name):
    model = Model.resolve(REGISTRY, f"hf:{name}")
    return Built.of(model, Training())


def blimp(pairs, every=1):
    """The first so many pairs of every so-manyth paradigm."""
    files = sorted((data() / "data/blimp").glob("*.jsonl"))[::every]
    rows = [json.loads(line) for file in files for line in file.read_text().splitlines()[:pairs]]
    sentences = [row[side] for row in rows for side in ("sentence_good", "sentence_bad")]
    return Requests.whole(Texts.split(sentences))


def running_text():
    words = (data() / "data/wikitext-2/test.txt").read_text().replace("<unk>", "UNK").split()
    return Requests.whole(Texts.split(" ".join(words[n : n + 750]) for n in range(0, 3000, 750)))


def probe():
    task = Task.resolve(REGISTRY, "agreement:sets=4,steps=1")
    return task.spec.episodes(task.options, Setting())[0].items[0].requests


def lm_eval(name):
    from lm_eval.api.instance import Instance
    from lm_eval.models.huggingface import HFLM

    model = HFLM(name, device="cpu", dtype="float32")

    def score(pairs, size):
        model.batch_size_per_gpu = size
        model.loglikelihood([Instance("loglikelihood", {}, pair, 0) for pair in pairs], True)

    return score


def minicons(name, masked):
    from minicons import scorer

    if masked:
        model = scorer.MaskedLMScorer(name, "cpu")
        model.tokenizer.batch_encode_plus = model.tokenizer.__call__  # Gone from transformers 5.
        whole = partial(model.sequence_score, PLL_metric="within_word_l2r")
    else:
        model = scorer.IncrementalLMScorer(name, "cpu")
        whole = partial(model.sequence_score, bos_token=True)
    model.model.float()

    def score(pairs, size):
        ordered = sorted(pairs, key=lambda pair: len("".join(pair)))  # This spares it padding.
        for first in range(0, len(ordered), size):
            contexts, targets = map(list, zip(*ordered[first : first + size], strict=True))
            if contexts[0]:
                model.conditional_score(contexts, targets, separator="", bos_token=True)
            else:
                whole(targets)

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


def main(folder):
    if not all(map(importlib.util.find_spec, ["lm_eval", "minicons"])):
        print("pretrained: skipped, as lm-eval and minicons are not installed")
        return
    rows = []
    for name, what, requests, sizes in [
        (GPT2, "BLiMP, 7 whole paradigms", blimp(1000, every=11), [16, 64, 256]),
        (GPT2, "BLiMP, 2,010 sentences", blimp(15), [16, 64, 256]),
        ("HuggingFaceTB/SmolLM2-135M", "BLiMP, 536 sentences", blimp(4), [16, 64]),
        ("distilbert/distilbert-base-uncased", "BLiMP, 268 sentences", blimp(2), [4, 16]),
        (GPT2, "4 texts of 750 words", running_text(), [1, 2]),
        (GPT2, "agreement, 320 requests", probe(), [4, 16]),
    ]:
        masked, ours = "bert" in name.split("/")[1], rate(load(name), requests)
        theirs = [
            None if masked else best_rate(lm_eval(name), requests, sizes),
            best_rate(minicons(name, masked), requests, sizes),
        ]
        rows.append([name.split("/")[1], what, *theirs, ours, ours / max(filter(None, theirs))])
        print(*rows[-1], file=sys.stderr)
    header = ["model", "input", "lm-eval", "minicons", "lmbench", "ratio to the better"]
    show("Pretrained models, texts a second", header, rows)

    requests, rows, verdicts = blimp(30), [], []
    for dtype in "float32", "bfloat16":
        model, scores = load(f"{GPT2},dtype={dtype}"), []
        spent = seconds(lambda model=model, scores=scores: scores.append(model.score(requests)))
        verdicts.append(np.diff(requests.totals(scores[0].logprobs).reshape(-1, 2))[:, 0] < 0)
        rows.append([dtype, len(requests) / spent, int((verdicts[-1] != verdicts[0]).sum())])
    show("gpt2 on 2,010 BLiMP pairs", ["dtype", "texts a second", "verdicts flipped"], rows)
