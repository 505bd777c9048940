"""Run the commands and the code that the manual shows, at small sizes."""

import json
import re
import runpy
import shlex
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields, replace
from pathlib import Path

import pytest

from lmbench.api.options import build_options
from lmbench.runner import dispatch, workers
from lmbench_tasks import scan
from lmbench_tasks.public import DataSet
from test_public import PAIR, suite

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="(.*)")?\n((?s:.*?))^```', re.MULTILINE)
TEXT = "the cat sleeps .\nthe cats sleep .\n猫在睡觉。\n" * 5


class OneThread(ThreadPoolExecutor):
    def __init__(self, address):
        super().__init__(1)

    def watch(self, finished):
        pass


@pytest.fixture
def small(monkeypatch, write):
    """The files that the pages speak of, short budgets, and no workers or downloads."""

    def shrunk(kind, arguments):
        options, most = build_options(kind, arguments), {"steps": 3, "sets": 4, "rows": 4}
        return replace(options, **{f.name: most[f.name] for f in fields(kind) if f.name in most})

    for name in "train.txt", "test.txt", "sentences.txt", "books/one.txt":
        write(name, TEXT)
    write("pairs.csv", "good,bad\nthe cat sleeps,the cat sleep\n猫在睡觉。,在猫睡觉。")
    write("stimuli.csv", "item,sentence\n1,the cat sleeps\n2,猫在睡觉。")
    files = {
        "blimp": write("b.jsonl", json.dumps(PAIR)),
        "syntaxgym": write("s.json", suite("1<2")),
    }
    monkeypatch.setattr(DataSet, "fetch", lambda self, only: [files[self.name]])
    monkeypatch.setattr("lmbench.registry.resolved.build_options", shrunk)
    monkeypatch.setattr("lmbench_tasks.scan.commands", lambda every=scan.commands(): every[::25])  # noqa: B008
    monkeypatch.setattr(dispatch, "cores", lambda: 1)
    monkeypatch.setattr(workers, "Cluster", OneThread)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if "\nlmbench " in page.read_text("utf-8")],
    ids=lambda page: page.name,
)
def test_the_page_runs(page, small, cli, write):
    pytest.importorskip("transformers")
    from tiny import checkpoint

    for language, title, code in BLOCK.findall(page.read_text("utf-8")):
        # Three steps reach no floor. The next test holds the floors to the real budget.
        code = code.replace('"distilbert/distilgpt2"', repr(str(checkpoint("gpt2"))))
        path = write(title or "snippet", re.sub(r"at_least = [\d.]+", "at_least = 0", code))
        if language == "python":
            for name, value in runpy.run_path(str(path)).items():
                if name.startswith("test_"):
                    value()
        for line in code.splitlines() if language == "sh" else []:
            program, *words = shlex.split(re.sub(r"hf:\S+", f"hf:{checkpoint('gpt2')}", line))
            if program == "lmbench":
                result = cli(*words)
                assert result.status == 0, (line, result)


def test_the_floor_of_the_ci_page_holds_and_can_fail(cli, write):
    blocks = BLOCK.findall((ROOT / "docs/ci.md").read_text("utf-8"))
    [code] = [code for _, title, code in blocks if title == "ci.toml"]
    command = ["run", "--suite", write("ci.toml", code), "--task=agreement", "--seeds=1", "-fjson"]
    [floor] = cli(*command).json["floors"]
    assert floor["found"] >= floor["at_least"]
    untrained = cli(*command, "--model=lstm:steps=0")
    assert untrained.status == 1
    assert json.loads(untrained.out)["floors"][0]["found"] < floor["at_least"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_example_suites_run(small, cli, tmp_path, capsys):
    mqar = cli("run", "--suite", ROOT / "examples/mqar.toml", "-fjson")
    results = json.loads(mqar.out)
    assert {run["status"] for run in results["runs"]} == {"ok"}
    [floor] = results["floors"]
    assert (mqar.status, floor["found"] < floor["at_least"]) == (1, True)  # After three steps.
    main = runpy.run_path(str(ROOT / "examples/claims/claims.py"))["main"]
    main(tmp_path / "train.txt", tmp_path / "test.txt")
    claims = [line.split(" | ")[0] for line in capsys.readouterr().out.splitlines()[2:]]
    page = (ROOT / "docs/claims.md").read_text("utf-8")
    assert claims
    assert [claim for claim in claims if claim not in page] == []


def test_the_references_are_current():
    for name, text in runpy.run_path(str(ROOT / "docs/generate.py"))["pages"]().items():
        assert (ROOT / f"docs/{name}.md").read_text("utf-8") == text, "run docs/generate.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_headings(page):
    def anchors(file):
        headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings}

    for file, anchor in re.findall(r"\]\(([^)#]*)#([^)]+)\)", page.read_text("utf-8")):
        assert anchor in anchors(page.parent / (file or page.name)), (file, anchor)
