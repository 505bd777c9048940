from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lmbench.api import InputError, option
from lmbench.api.options import build_options, option_values, parse_spec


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
