import math
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st

import lmbench
from lmbench.api import InputError, ModelSpec, hookimpl, option
from lmbench.api.options import build_options, option_values, parse_spec, relative_to


@dataclass(frozen=True)
class Options:
    size: int = option(1, "", 1, 9)
    rate: float | None = option(None, "", 0)
    kind: Literal["a-b", "c"] = "c"
    levels: tuple[int, ...] = option((1,), "", 1)
    flag: bool = False


def parse(text):
    return build_options(Options, parse_spec(text)[1])


def test_every_kind_of_value():
    options = parse('x:3, rate=.5,Kind=A-B,levels="1,2 4",flag=True')
    assert options == Options(3, 0.5, "a-b", (1, 2, 4), True)
    assert build_options(Options, option_values(options)) == options


@pytest.mark.parametrize("path", ["C:\\a b\\c.csv", "bob's.csv", "runs/lr=1/x.csv", "org/name"])
def test_a_path_is_a_bare_value(path):
    assert parse_spec(f"pairs:{path},good=a") == ("pairs", {"": path, "good": "a"})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x:sise=2", "Did you mean size"),
        ("x:kind=ab", "Did you mean a-b"),
        ("x:0", "at least 1"),
        ("x:10", "at most 9"),
        ("x:1.5", "whole number"),
        ("x:rate=nan", "finite"),
        ("x:rate=", "no value"),
        ("x:2,size=3", "twice"),
        ("x:levels=1,2", "quote"),
    ],
)
def test_a_wrong_option_is_named(text, message):
    with pytest.raises(InputError, match=message):
        parse(text)


@given(
    st.dictionaries(
        st.from_regex(r"[a-z_]+", fullmatch=True), st.text().filter(lambda v: '"' not in v)
    )
)
def test_quoted_values_come_back_whole(arguments):
    text = "name:" + ",".join(f'{key}="{value}"' for key, value in arguments.items())
    assert parse_spec(text) == ("name", arguments)


@given(st.lists(st.sampled_from([*":,=\"' \n1.-e", "size", "rate", "levels", "flag"])).map("".join))
def test_any_text_gives_valid_options_or_an_input_error(text):
    with suppress(InputError):
        assert 1 <= parse(f"x:{text}").size <= 9


@dataclass(frozen=True)
class Unusual:
    group: Literal["S5", "A5"] = "S5"
    order: Literal[1, 2] = 1
    axis: Literal["x", "X"] | None = None
    tag: str = ""
    clip: float = math.inf
    rule: tuple[str, int] = ("Top", 3)
    files: tuple[Path, ...] = field(default_factory=tuple)


def offering(*kinds):
    class Plugin:
        @hookimpl
        def lmbench_models(self):
            return [ModelSpec(kind.__name__, "", kind, None) for kind in kinds]

        @hookimpl
        def lmbench_score(self):
            pass

    return Plugin()


def test_choices_keep_their_case_and_type():
    options = build_options(Unusual, parse_spec('x:a5,order=2,axis=X,rule="p 7"')[1])
    assert options == Unusual("A5", 2, "X", rule=("p", 7))
    with pytest.raises(InputError, match="Valid: 1, 2"):
        build_options(Unusual, {"order": "3"})


@pytest.mark.parametrize(
    "options", [Unusual(), Unusual("A5", 2, "x", "t", 1.0, files=(Path("a"),))]
)
def test_recorded_options_load_again(options):
    assert build_options(Unusual, option_values(options)) == options


def test_unusual_options_are_listed_and_unreadable_ones_spoil_no_others():
    @dataclass
    class Broken:
        size: "Missing" = 1  # noqa: F821

    listing = lmbench.list(plugins=[offering(Unusual, Broken)])
    [options] = [entry.options for entry in listing.entries if entry.name == "unusual"]
    assert [option.default for option in options] == ["S5", "1", "auto", "", "inf", "Top 3", ""]
    assert [option.about for option in options[:3]] == ["S5, A5", "1, 2", "x, X"]
    [problem] = listing.problems
    assert "broken" in problem
    assert "Missing" in problem


@pytest.mark.parametrize(
    ("folder", "text", "expected"),
    [
        (".", "./gpt2", "./gpt2"),
        ("suites", "./gpt2", "./suites/gpt2"),
        ("suites", "../gpt2", "./suites/../gpt2"),
        ("suites", "org/gpt2", "org/gpt2"),
    ],
)
def test_a_text_that_is_a_path_stays_one(folder, text, expected):
    moved = relative_to(Path(folder), Unusual(tag=text, files=(Path("a"),)))
    assert (moved.tag, moved.files) == (expected, (Path(folder, "a"),))


def test_a_sweep_replaces_the_bare_value():
    runs = lmbench.run("uniform:8", "agreement:1,sets=2,steps=1", sweep={"size": [4, 8]}).runs
    assert [run.sweep for run in runs] == [{"size": 4}, {"size": 8}]
