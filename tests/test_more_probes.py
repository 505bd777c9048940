"""The probes that are not crossed sets of sentences."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import lmbench
from lmbench import InputError, hookimpl
from lmbench.api import ModelSpec, NoOptions, Properties, Setting
from lmbench_tasks import scan
from lmbench_tasks.english import KIN
from test_probes import bare, episodes, seeds


@settings(max_examples=15)
@given(seeds, st.integers(1, 6), st.integers(0, 30), st.integers(64, 300))
def test_mqar_is_solved_by_looking_up_and_never_trains_on_a_test_row(seed, pairs, spare, size):
    def look_up(prompt):
        keys, values = prompt[: 2 * pairs : 2], prompt[1 : 2 * pairs : 2]
        assert len({*keys, *values}) == 2 * pairs
        assert max(map(int, keys)) < size // 2 <= min(map(int, values))
        assert len(prompt) % 2 == 1
        return values[keys.index(prompt[-1])]

    [episode] = episodes(
        f"mqar:{pairs},length={4 * pairs + spare},vocabulary={size},rows=20,steps=9", seed
    )
    [answers], train = episode.items, episode.train
    for row in answers:
        assert [look_up(words) == label for words, label in row.questions()] == [True] * pairs
    for row, labels in zip(bare(train), train.labels.reshape(len(train), -1), strict=True):
        expected = [train.texts.bare_lexicon[label] for label in labels[labels >= 0]]
        assert [look_up(row[:at]) for at in np.flatnonzero(labels >= 0)] == expected
        assert (labels >= 0).sum() == pairs
    openings = {row[: 2 * pairs] for row in bare(train) + bare(episode.dev)}
    assert openings.isdisjoint(tuple(row.words[: 2 * pairs]) for row in answers)


def test_mqar_gaps_follow_the_power_law():
    [episode] = episodes("mqar:1,vocabulary=2000,rows=10000,steps=9")
    gaps = np.bincount([(len(row.words) - 3) // 2 for row in episode.items[0]])
    weights = np.arange(1, 32) ** -0.99
    assert gaps / 10000 == pytest.approx(weights / weights.sum(), abs=0.015)
    with pytest.raises(InputError, match="need a length of 80"):
        episodes("mqar:20")


def interpret(command):
    for joint in "and", "after":
        if joint in command:
            at = command.index(joint)
            first, second = interpret(command[:at]), interpret(command[at + 1 :])
            return first + second if joint == "and" else second + first
    if command[-1] in ("twice", "thrice"):
        return interpret(command[:-1]) * (2 + (command[-1] == "thrice"))
    act = [f"I_{command[0].upper()}"] * (command[0] != "turn")
    turn = [f"I_TURN_{command[-1].upper()}"] * (len(command) > 1)
    return (turn + act) * 4 if "around" in command else turn * (1 + ("opposite" in command)) + act


@pytest.mark.parametrize(
    ("split", "sizes"),
    [("simple", (16728, 4182)), ("length", (16990, 3920)), ("jump", (13204, 7706))],
)
@settings(max_examples=2)
@given(seed=seeds)
def test_scan_splits_are_right_and_do_not_overlap(split, sizes, seed):
    assert tuple(map(len, scan.divide(split, Setting(seed)))) == sizes
    [episode] = episodes(f"scan:{split}", seed)
    trained = {row[: row.index(":") + 1] for row in bare(episode.train) + bare(episode.dev)}
    for answer in episode.items[0]:
        assert answer.prompt not in trained
        assert answer.words == (*interpret(answer.prompt[:-1]), ".")


def test_scan_equals_the_published_commands(shared):
    lines = {
        f"IN: {' '.join(words)} OUT: {' '.join(actions)}" for words, actions in scan.commands()
    }
    assert lines == set((shared / "data/scan/tasks.txt").read_text().splitlines())


class Vectors:
    def __init__(self, table):
        self.table = table

    @hookimpl
    def lmbench_models(self):
        return [ModelSpec("vectors", "", NoOptions, lambda *_: None, Properties(pretrained=True))]

    @hookimpl
    def lmbench_score(self):
        raise AssertionError

    @hookimpl
    def lmbench_vectors(self, words):
        return [self.table.get(word, [math.nan] * 12) for word in words]


def factored(concept=1, form=1):
    one_hot = np.eye(12)
    return {
        noun: concept * one_hot[row] + form * (one_hot[8 + column // 2] + one_hot[10 + column % 2])
        for row, nouns in enumerate(KIN)
        for column, noun in enumerate(nouns)
    }


def analogy(table, task="analogy:sets=30,steps=1", seed=0):
    [run] = lmbench.run("vectors", task, plugins=[Vectors(table)], seed=seed).runs
    return run


@settings(max_examples=10)
@given(seeds)
def test_analogies_need_every_factor_and_no_shortcut_passes_all_families(seed):
    run = analogy(factored(), seed=seed)
    assert (run.metrics["accuracy"], run.shortcut.accuracy) == (1, pytest.approx(1 / 3))
    assert [part.shortcut.accuracy for part in run.slices] == [1, 1, 1]
    assert analogy(factored(concept=0), seed=seed).metrics["accuracy"] == pytest.approx(1 / 3)
    assert analogy(factored(form=0), seed=seed).metrics["accuracy"] < 0.9


def test_analogies_from_a_file_report_coverage(write):
    path = write(
        "q.txt", ": family\nBoy girl king queen\nboy boys son queen\n\n: other\nboy girl he she\n"
    )
    run = analogy(factored(), f"analogy:{path}")
    assert run.metrics == pytest.approx({"accuracy": 0.5, "coverage": 2 / 3})
    assert run.parts["section other"].metrics == {"coverage": 0}
    with pytest.raises(InputError, match=r"q\.txt:2: expected four words"):
        analogy({}, f"analogy:{write('q.txt', ': a' + chr(10) + 'b c')}")


@pytest.mark.parametrize("rho", [0.6, 1.3])
def test_a_linear_rnn_has_the_slope_log_rho(rho):
    class Linear(torch.nn.Module):
        def __init__(self, options):
            super().__init__()
            self.register_buffer(
                "turn", rho * torch.linalg.qr(torch.randn(options.width, options.width))[0]
            )

        def forward(self, x):
            states = [x[:, 0]]
            for t in range(1, x.shape[1]):
                states.append(states[-1] @ self.turn + x[:, t])
            return torch.stack(states, 1)

    [run] = lmbench.run(Linear, "gradient-flow:sets=4,steps=1", seeds=1, device="cpu").runs
    slopes = [
        run.parts[f"training {when}"].metrics["gradient_slope"] for when in ("before", "after")
    ]
    assert slopes == pytest.approx([math.log(rho)] * 2, abs=1e-4)


def test_an_nnlm_has_no_gradient_beyond_its_window():
    [run] = lmbench.run("nnlm:window=3,steps=5", "gradient-flow:sets=4,steps=5", seeds=1).runs
    lags = [part for part in run.slices if "lag" in part.by]
    assert [part.metrics["log10_gradient"] > -math.inf for part in lags] == [
        part.by["lag"] <= 3 for part in lags
    ]
    assert len(run.curves) == 1  # The model that is probed before training takes no steps.
