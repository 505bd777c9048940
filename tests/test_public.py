"""BLiMP and SyntaxGym: their files, their formulas, and downloading them."""

import hashlib
import json
import operator
import threading
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lmbench
from lmbench import InputError
from lmbench_tasks.public import BLIMP, SYNTAXGYM
from lmbench_tasks.syntaxgym.formulas import Formula

PAIR = {
    "sentence_good": "a b",
    "sentence_bad": "a b",
    "UID": "causative",
    "linguistics_term": "s-selection",
    "pairID": "0",
}


def suite(*formulas, regions=(" the  ", "", "old dog ")):
    conditions = [
        {
            "condition_name": name,
            "regions": [{"region_number": n, "content": text} for n, text in enumerate(texts, 1)],
        }
        for name, texts in [("long", regions), ("short", ["the", " ", "dog"])]
    ]
    predictions = [{"type": "formula", "formula": formula} for formula in formulas]
    return json.dumps({"predictions": predictions, "items": [{"conditions": conditions}]})


def holds(text):
    return bool(Formula(text).holds(lambda region, condition: np.float64(region)))


@pytest.fixture
def mirror(tmp_path, write, monkeypatch):
    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            requested.append(self.path)
            mishap = mishaps.pop(0) if mishaps else None
            if mishap is None:
                super().do_GET()
            elif mishap == "cut":
                self.send_response(200)
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                self.wfile.write(content[:5])
            else:
                self.send_error(mishap)

        def log_message(self, *_):
            pass

    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda seconds: None))
    requested, mishaps, content = [], [], json.dumps(PAIR).encode()
    served = write(f"site/{BLIMP.repository}/{BLIMP.commit}/data/causative.jsonl", content)
    monkeypatch.setitem(BLIMP.checksums, served.name, hashlib.sha256(content).hexdigest())
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(Handler, directory=tmp_path / "site")
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("LMBENCH_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("LMBENCH_CACHE", str(tmp_path / "cache"))
        yield served, requested, mishaps
        server.shutdown()


def test_blimp_is_downloaded_once(mirror):
    for _ in range(2):
        [run] = lmbench.run("uniform", "blimp:paradigms=causative").runs
    assert len(mirror[1]) == 1
    assert [part.by for part in run.slices] == [
        {"phenomenon": "argument_structure"},
        {"paradigm": "causative"},
    ]
    assert (run.metrics["accuracy"], run.counts["ties"]) == (0.5, 1)


def test_a_bad_download_says_how_to_pass_a_folder(mirror, cli):
    mirror[0].write_text("tampered")
    for task, cause in [("blimp:paradigms=causative", "checksum"), ("syntaxgym", "HTTP 404")]:
        result = cli("run", "-m", "uniform", "-t", task)
        assert result.status == 2
        assert cause in result.err
        assert ":FOLDER" in result.err
    assert (
        "Did you mean causative"
        in cli("run", "-m", "uniform", "-t", "blimp:paradigms=causativ").err
    )


def test_a_download_is_tried_again(mirror):
    served, requested, mishaps = mirror
    mishaps += [429, "cut", 503]
    [path] = BLIMP.fetch(["causative"])
    assert (path.read_bytes(), len(requested)) == (served.read_bytes(), 4)


@pytest.mark.parametrize(
    ("mishap", "cause"), [(429, "HTTP 429 Too Many Requests"), ("cut", "IncompleteRead")]
)
def test_a_download_that_keeps_failing_gives_the_cause(mirror, mishap, cause):
    mirror[2].extend([mishap] * 9)
    with pytest.raises(InputError, match=cause):
        BLIMP.fetch(["causative"])


def test_the_checksums_are_those_of_the_public_files(shared):
    for data in BLIMP, SYNTAXGYM:
        files = (shared / "data" / data.name).glob("*.json*")
        assert data.checksums == {
            f.name: f"sha256:{hashlib.sha256(f.read_bytes()).hexdigest()}" for f in files
        }


def test_the_public_files_are_read_whole(shared):
    blimp, gym = lmbench.run(
        "uniform", [f"blimp:{shared}/data/blimp", f"syntaxgym:{shared}/data/syntaxgym"]
    ).runs
    assert sum("phenomenon" in part.by for part in blimp.slices) == 12
    assert [p.by["prediction"] for p in gym.slices if p.by["suite"] == "fgd_hierarchy"] == [1, 2]
    assert len({part.by["suite"] for part in gym.slices}) == 34


def test_regions_may_be_empty_or_padded_and_each_prediction_is_reported(write):
    formulas = ["(3;%long%) = 8 & (2;%long%) = 0 & (*;%short%) = 8", "(1;%long%) > (1;%short%)"]
    [run] = lmbench.run("uniform:16", f"syntaxgym:{write('mine.json', suite(*formulas))}").runs
    assert {part.name: part.metrics["accuracy"] for part in run.slices} == {
        "suite mine, prediction 1": 1,
        "suite mine, prediction 2": 0,
    }


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[(1;%a%) + (2;%a%)] < ((4;%a%) - 0.5)", True),
        ("5 - 2 - 1 = 2", True),
        ("1 < 2 < 1.5", False),
        ("1 < 2 < 3", True),
        ("1 = 1.001", True),
        ("1 = 1.0011", False),
        ("1000 = 1000.01", True),
        ("1 < 2 | 1 < 2 & 2 < 1", False),
        ("2 < 1 & 2 < 1 | 1 < 2", True),
        ("-1 < 0", True),
        ("0.1 + 0.2 > 0.3", False),
    ],
)
def test_formulas(text, expected):
    assert holds(text) == expected


def _combine(left, mark, right, brackets):
    apply = {"+": operator.add, "-": operator.sub}[mark]
    return f"{left[0]} {mark}{brackets[0]}{right[0]}{brackets[1]}", apply(left[1], right[1])


sums = st.recursive(
    st.integers(0, 9).flatmap(lambda n: st.sampled_from([(str(n), n), (f"({n};%a-b%)", n)])),
    lambda inner: st.builds(
        _combine, inner, st.sampled_from("+-"), inner, st.sampled_from(["()", "[]"])
    ),
    max_leaves=12,
)


@given(sums, sums)
def test_formulas_agree_with_arithmetic(a, b):
    assert [holds(f"{a[0]}{mark}{b[0]}") for mark in "<=>"] == [
        a[1] < b[1],
        a[1] == b[1],
        a[1] > b[1],
    ]


@given(st.lists(st.sampled_from([*"()[]<=&|+-1; ", "(1;%a%)", "1<2"])).map("".join))
def test_any_text_is_a_formula_or_an_input_error(text):
    with suppress(InputError):
        assert holds(text) == holds(f"[{text}]")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (suite("1 < < 2"), "at character 5"),
        (suite("1 + 2"), "expected a comparison"),
        (suite("(9;%long%) > 0"), "item 1 has no region 9 in 'long'"),
        (suite("[" * 40 + "1 < 2" + "]" * 40), "nest 32 deep"),
        (suite("__import__('os')"), "cannot read"),
        ('{"items": []}', "missing required field `predictions`"),
        ('{\n"items"', "s.json:2: not JSON"),
    ],
)
def test_a_bad_suite_is_named(write, content, message):
    with pytest.raises(InputError, match=r"s\.json") as error:
        lmbench.run("uniform", f"syntaxgym:{write('s.json', content)}")
    assert message in str(error.value)


def test_a_large_suite_may_stand_on_one_line(write):
    large = json.loads(suite("(3;%long%) > (3;%short%)")) | {"comment": "x" * 2_000_000}
    [run] = lmbench.run("uniform", f"syntaxgym:{write('s.json', json.dumps(large))}").runs
    assert run.metrics["accuracy"] == 1
