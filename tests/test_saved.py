import gzip
import json
from dataclasses import dataclass

import pytest

import lmbench
from lmbench import InputError
from lmbench.api import ModelSpec, State, hookimpl


@pytest.fixture
def text(write):
    return write("train.txt", "the cat sleeps .\nthe cats sleep .\n" * 20)


@pytest.mark.parametrize(
    "name", ["ngram:3", "lstm:16,steps=9", "transformer:16,positions=learned,steps=9"]
)
def test_a_saved_model_scores_as_when_it_was_trained(tmp_path, text, name):
    lmbench.train(name, text, out=tmp_path / "m", split="chars", device="cpu")
    expected = lmbench.score(name, "the dog sleeps .", train=text, split="chars", device="cpu")
    assert lmbench.score(f"saved:{tmp_path}/m", "the dog sleeps .", device="cpu") == expected
    with pytest.raises(InputError, match="trained with --split chars"):
        lmbench.score(f"saved:{tmp_path}/m", "a", split="words")


def test_an_encoder_decoder_is_saved_from_a_task(cli, text):
    task = "copying:2,steps=30,sets=20"
    assert "--task" in cli("train", "-m", "seq2seq", "--train", text, "-o", "m").err
    assert cli("train", "-m", "seq2seq", "--task", task, "-o", "m", "--device=cpu").status == 0
    saved, fresh = cli(
        "run", "-m", "saved:m", "-m", "seq2seq", "-t", task, "--seeds=1", "--device=cpu", "-fjson"
    ).json["runs"]
    assert saved["slices"] == fresh["slices"]
    [run] = cli("run", "-m", "saved:m", "-t", f"perplexity:{text}", "-fjson").json["runs"]
    assert run["status"] == "n/a"


def test_saving_overwrites_only_a_model_and_only_when_asked(cli, text, write):
    def train(out, order, *flags):
        return cli("train", "-m", f"ngram:{order}", "--train", text, "-o", out, *flags).status

    assert (train("m", 2), train("m", 3), train("m", 4, "--overwrite")) == (0, 2, 0)
    assert json.loads((text.parent / "m/model.json").read_text())["options"]["order"] == 4
    notes = write("m/notes.txt", "mine")
    assert (train("m", 2, "--overwrite"), train("train.txt", 2, "--overwrite")) == (2, 2)
    assert (train("m.arpa.gz", 2), train("m.arpa.gz", 2), train("m.arpa.gz", 3, "--overwrite")) == (
        0,
        2,
        0,
    )
    assert cli("score", "-m", "arpa:m.arpa.gz", text).status == 0
    assert notes.read_text() == "mine"


@dataclass(frozen=True)
class NoOptions:
    pass


class Exporter:
    """A family that is written as `.vec`, and counts how often it is trained."""

    def __init__(self, **declared):
        self.declared, self.trainings = declared, []

    @hookimpl
    def lmbench_models(self):
        def build(options, training):
            self.trainings.append(training)
            return "model"

        return [ModelSpec("mine", "", NoOptions, build, **self.declared)]

    @hookimpl
    def lmbench_score(self, requests):
        return [[-1.0] * len(request.target) for request in requests]

    @hookimpl
    def lmbench_export(self, suffix):
        return ["cat 1 0\n"] if suffix == ".vec" else None


class Saver(Exporter):
    @hookimpl
    def lmbench_save(self):
        return State({}, {})


def test_the_plugin_decides_what_it_exports(tmp_path, text):
    def train(name, plugin):
        lmbench.train("mine", text, out=tmp_path / name, plugins=[plugin])
        return tmp_path / name

    assert train("m.vec", Exporter()).read_text() == "cat 1 0\n"
    assert gzip.decompress(train("m.vec.gz", Saver()).read_bytes()) == b"cat 1 0\n"
    for folder in "mine-0.5", "mine.best":
        assert (train(folder, Saver()) / "model.json").is_file()
    with pytest.raises(InputError, match=r"cannot be written as \.onnx"):
        train("m.onnx", Exporter())


@pytest.mark.parametrize(
    ("name", "declared", "message"),
    [
        ("m.onnx", {"exports": (".vec",)}, "cannot be written as .onnx"),
        ("mine-0.5", {}, "cannot be saved"),
        ("train.txt", {}, "give --overwrite"),
    ],
)
def test_a_destination_is_refused_before_training(tmp_path, text, name, declared, message):
    plugin = Exporter(**declared)
    with pytest.raises(InputError, match=message):
        lmbench.train("mine", text, out=tmp_path / name, plugins=[plugin])
    assert plugin.trainings == []


def test_a_full_disk_leaves_the_earlier_model(tmp_path, text, monkeypatch):
    lmbench.train("ngram:2", text, out=tmp_path / "m")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(InputError, match="No space left"):
        lmbench.train("ngram:3", text, out=tmp_path / "m", overwrite=True)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("model.safetensors", lambda data: data[:-1] + b"x", "model.safetensors: damaged"),
        ("model.json", lambda data: data[:99], "model.json: damaged"),
        ("model.json", lambda data: data.replace(b'"format": 1', b'"format": 2'), "newer lmbench"),
        ("model.json", lambda data: data.replace(b'"lstm"', b'"lost"'), "m: unknown model 'lost'"),
        (
            "model.json",
            lambda data: data.replace(b'"width": 8', b'"width": 9'),
            "m: the weights do not fit",
        ),
        (
            "model.json",
            lambda data: data.replace(b'"words": [', b'"wards": ['),
            "m: model.json lacks 'words'",
        ),
    ],
)
def test_damage_is_named(cli, text, file, damage, message):
    cli("train", "-m", "lstm:8,steps=1", "--train", text, "-o", "m")
    path = text.parent / "m" / file
    path.write_bytes(damage(path.read_bytes()))
    result = cli("run", "-m", "saved:m", "-t", f"perplexity:{text}")
    assert result.status == 2
    assert message in result.err


def test_a_saved_model_is_not_tested_on_its_training_rows(tmp_path):
    task = "copying:1,trained=1,sets=20,steps=100"
    lmbench.train("ngram", task=task, out=tmp_path / "m")
    own, other = lmbench.run(f"saved:{tmp_path}/m", task, seeds=2).runs
    [farther] = lmbench.run(f"saved:{tmp_path}/m", "parity:rows=2,steps=1", seed=1).runs
    assert (own.status, other.status, farther.status) == ("ok", "n/a", "ok")
    assert "among its training rows" in other.reason
