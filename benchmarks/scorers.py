"""Other pretrained models and inputs, against lm-eval and minicons. Loading is not timed."""

import sys
from functools import partial

import numpy as np

from benchmarks.common import data, require_packages, seconds, show
from benchmarks.pretrained import GPT2, REGISTRY, best_rate, blimp, lm_eval, load, rate
from lmbench.api import Requests, Setting
from lmbench.registry import Task
from lmbench.text import Texts


def running_text():
    words = (data() / "data/wikitext-2/test.txt").read_text().replace("<unk>", "UNK").split()
    return Requests.whole(Texts.split(" ".join(words[n : n + 750]) for n in range(0, 3000, 750)))


def probe():
    task = Task.resolve(REGISTRY, "agreement:sets=4,steps=1")
    return task.spec.episodes(task.options, Setting())[0].items[0].requests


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


def main(folder):
    require_packages("lm_eval", "minicons")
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
