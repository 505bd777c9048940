"""The `server` model, against a loopback stand-in."""

import logging
from dataclasses import replace

import numpy as np
import pytest

import lmbench
from lmbench import InputError
from lmbench.api import NotApplicableError, Requests
from lmbench.text import Texts
from support import build, logprobs

pytest.importorskip("transformers")
from standin import serving
from tiny import checkpoint

TEXTS = ["the old dog runs.", "dog, the matrix", "猫狗 near the café", "狗猫", "the old dog runs."]
KEY = "sk-very/secret"
TASK = "agreement:1,sets=2,steps=1"


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr("lmbench_models.server.client.BACKOFF", 0)


@pytest.fixture
def server():
    with serving() as running:
        yield running


@pytest.mark.parametrize(
    ("dialect", "adds_start", "options", "shared_options"),
    [
        ("vllm", True, "", ""),
        ("vllm", False, "/v1,start=<s>", ",leading_space=true"),
        ("llama-cpp-python", False, "/v1/completions,start=<s>", ""),
    ],
)
def test_scores_are_those_of_hf(dialect, adds_start, options, shared_options):
    requests = replace(Requests.whole(Texts.split(TEXTS)), top=True)
    expected = build(f"hf:{checkpoint('gpt2')}{shared_options}").score(requests)
    with serving(dialect, adds_start=adds_start) as server:
        model = build(f"server:{server.url}{options},model=tiny{shared_options}")
        found = model.score(replace(requests, whole_words=True))
    assert found.logprobs == pytest.approx(expected.logprobs, abs=1e-4)
    assert found.top.tolist() == expected.top.tolist()
    assert found.by_token.counts.tolist() == expected.by_token.counts.tolist()
    assert model.description.options["batch"] == (32 if dialect == "vllm" else 1)
    assert {body["model"] for _, body in server.seen} == {"tiny"}


def test_the_plain_convention_is_recorded_and_the_end_must_be_named(server, write):
    task = f"perplexity:{write('text.txt', 'the old dog')}"
    models = [f"server:{server.url}", f"server:{server.url},end=</s>", f"hf:{checkpoint('gpt2')}"]
    endless, ours, theirs = lmbench.run(models, task).runs
    assert (endless.status, "end=TOKEN" in endless.reason) == ("n/a", True)
    assert ours.metrics["perplexity"] == pytest.approx(theirs.metrics["perplexity"], rel=1e-4)
    [run] = lmbench.run(models[0], TASK).runs
    assert run.provenance.convention["whole_words"] is False
    assert "whole-word" in run.notes[0]


@pytest.mark.parametrize(
    ("dialect", "adds_start", "options", "message"),
    [
        ("llama.cpp", True, "", "does not echo"),
        ("vllm", False, "", "no probability to a text's first token"),
        ("llama-cpp-python", True, "", "no probability to a text's first token"),
        ("llama-cpp-python", False, ",start=none", "name the model's start token"),
        ("llama-cpp-python", False, ",start=.", "name the model's start token"),
    ],
)
def test_a_server_that_would_mislead_is_refused_at_the_start(dialect, adds_start, options, message):
    with (
        serving(dialect, adds_start=adds_start) as server,
        pytest.raises(InputError, match=message),
    ):
        build(f"server:{server.url}{options}")


def test_scores_that_are_one_place_out_are_refused(server):
    def shift(reply):
        for column in "token_logprobs", "top_logprobs":
            values = reply["choices"][0]["logprobs"][column]
            values[1:-1] = values[2:]

    server.tamper = shift
    with pytest.raises(InputError, match="out of step"):
        build(f"server:{server.url}")


def test_with_no_start_only_later_words_are_scored():
    later = Requests(Texts.split(TEXTS[:2]), np.array([1, 1]))
    expected = build(f"hf:{checkpoint('gpt2')},start=none").score(later).logprobs
    with serving(adds_start=False) as server:
        model = build(f"server:{server.url},start=none")
        assert model.score(later).logprobs == pytest.approx(expected, abs=1e-4)
        with pytest.raises(NotApplicableError, match="first word"):
            logprobs(model, "the dog")


def test_requests_are_batched_and_only_so_many_are_under_way(server):
    model = build(f"server:{server.url},batch=3,concurrency=2")
    server.seen.clear()
    server.delay = 0.1
    logprobs(model, *(f"the dog {n}" for n in range(18)))
    assert [len(body["prompt"]) for _, body in server.seen] == [3] * 6
    assert server.most == 2


def test_passing_faults_are_tried_again_and_lasting_ones_reported(server):
    model = build(f"server:{server.url},retries=3")
    expected = logprobs(model, "the dog")
    server.faults = [(429, "", {"Retry-After": "0"}), (503, "", {}), (None, "", {})]
    assert logprobs(model, "the dog").tolist() == expected.tolist()
    for faults, message in [
        ([(500, "on fire", {})] * 4, "answers 500: .on fire"),
        ([(400, "too long", {})], "answers 400: .too long"),
        ([(200, "hello", {})], "not as expected"),
    ]:
        server.faults = faults
        with pytest.raises(InputError, match=message):
            logprobs(model, "the dog")
        assert not server.faults
    server.delay = 0.3
    with pytest.raises(InputError, match=r"no reply.*timed out"):
        build(f"server:{server.url},timeout=0.05,retries=1")


@pytest.mark.parametrize(
    ("tamper", "message"),
    [
        (lambda reply: reply["choices"].pop(), "one completion for each prompt"),
        (lambda reply: reply["choices"][0]["logprobs"]["tokens"].pop(), "differ in length"),
        (lambda reply: reply["choices"][0]["logprobs"]["tokens"].reverse(), "do not spell"),
        (lambda reply: reply["usage"].update(completion_tokens=4), "do not spell"),
    ],
)
def test_a_damaged_reply_gives_no_score(server, tamper, message):
    model = build(f"server:{server.url}")
    server.tamper = tamper
    with pytest.raises(InputError, match=message):
        logprobs(model, "the old dog", "the mat")


def test_the_key_goes_to_the_server_and_nowhere_else(server, cli, monkeypatch, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("LMBENCH_API_KEY", KEY + "\n")

    def run(url=server.url):
        result = cli("run", "-m", f"server:{url},retries=0", "-t", TASK, "--out", "out.json")
        written = "".join(file.read_text() for file in tmp_path.glob("out.json*"))
        assert "secret" not in result.out + result.err + written + caplog.text
        return result

    assert run().status == 0
    assert {key for key, _ in server.seen} == {f"Bearer {KEY}"}
    for status in 400, 401, 500:
        server.faults = [(status, f"bad key {KEY}", {})]
        assert str(status) in run().err
    with serving() as other:
        server.faults = [(307, "", {"Location": f"{other.url}/v1/completions"})]
        assert "not followed" in run().err
    assert not other.seen
    assert "no user, password or query" in run(server.url.replace("//", "//me:secret@")).err
    monkeypatch.setenv("LMBENCH_API_KEY", "very\nsecret")
    assert "cannot carry" in run().err
