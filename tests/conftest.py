import json
import os
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from lmbench.cli import log, main
from rigged import PLUGIN

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


class Finished(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=pytest.fail)


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Run the command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["lmbench", *map(str, arguments)])
        capsys.readouterr()
        for name in "handlers", "propagate":  # The command takes over its logger.
            monkeypatch.setattr(log, name, getattr(log, name))
        with pytest.raises(SystemExit) as stop:
            main()
        return Finished(stop.value.code or 0, *capsys.readouterr())

    return call


@pytest.fixture
def write(tmp_path):
    def to(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return to


@pytest.fixture
def plugin(write, tmp_path):
    """A model whose second seed hangs, once, if the file `trap` exists."""
    return write("mine.py", f"TRAP = {str(tmp_path / 'trap')!r}\n{PLUGIN}")


@pytest.fixture(scope="session")
def shared():
    if not (folder := os.environ.get("LMBENCH_TEST_DATA")):
        pytest.skip("LMBENCH_TEST_DATA does not name the folder of public data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def wikitext(shared, tmp_path_factory):
    """The training and test files behind the KenLM reference values."""
    paths = [tmp_path_factory.mktemp("wikitext") / name for name in ("valid.txt", "test.txt")]
    for path in paths:
        text = (shared / "data/wikitext-2" / path.name).read_text("utf-8")
        path.write_text(text.replace("<unk>", "UNK"), "utf-8")
    return paths
