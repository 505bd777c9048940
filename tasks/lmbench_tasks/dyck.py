"""Dyck words: `a( c( b( b) a( a)` → `c)`.

A row opens a few brackets that stay open, then the target, then a balanced stretch. The model must
close the target. One ladder deepens the stretch, and the other lengthens it at a depth of at most
two. Training asks for every closing bracket.
"""

from dataclasses import dataclass
from functools import partial
from random import Random
from string import ascii_lowercase

from lmbench import probes
from lmbench.api import Episode, InputError, Setting, TaskSpec, hookimpl, option
from lmbench.kinds import Rule
from lmbench.text import Words

MOST_LEFT_OPEN, SHALLOW = 4, 2


@dataclass(frozen=True)
class Options(probes.Options):
    levels: tuple[int, ...] = probes.levels_option(
        1, 2, 4, 6, 8, 12, 16, 32, about="the ladder of depths within the target"
    )
    trained: int = probes.trained_option(8)
    distances: tuple[int, ...] = probes.levels_option(
        4, 8, 16, 24, 32, 64, 128, about="the ladder of words within the target", low=2
    )
    trained_distance: int = probes.trained_option(16, low=2)
    kinds: int = option(4, "kinds of bracket", 2, len(ascii_lowercase))

    def __post_init__(self) -> None:
        if any(distance % 2 for distance in (*self.distances, self.trained_distance)):
            raise InputError("brackets come in pairs, so a distance must be even")


def _row(rng: Random, inside: list[bool], kinds: str) -> probes.Labelled:
    """`inside` says for each word within the target whether it opens a bracket."""
    left_open = rng.randint(1, MOST_LEFT_OPEN)
    stack, words = [], []
    for opens in [*[True] * left_open, True, *inside, False]:
        if opens:
            stack.append(rng.choice(kinds))
            words.append(f"{stack[-1]}(")
        else:
            words.append(f"{stack.pop()})")
    labels = [word if word.endswith(")") else None for word in words[1:]]
    return probes.Labelled(words[:-1], labels)


def deep(kinds: str, rng: Random, depth: int) -> probes.Labelled:
    return _row(rng, [True] * depth + [False] * depth, kinds)


def long(kinds: str, rng: Random, distance: int) -> probes.Labelled:
    inside = []
    depth = 0
    for left in range(distance + distance % 2, 0, -1):
        must_close = depth in (SHALLOW, left)
        opens = depth == 0 or (not must_close and rng.random() < 0.5)
        inside.append(opens)
        depth += 1 if opens else -1
    return _row(rng, inside, kinds)


def oracle(words: Words) -> str:
    """Counts back to the first bracket that is not closed."""
    closed = 0
    for word in reversed(words):
        closed += 1 if word.endswith(")") else -1
        if closed < 0:
            return word.replace("(", ")")
    return ""


SHORTCUTS: dict[str, Rule] = {
    "last bracket": lambda words, _: words[-1].replace("(", ")"),
    "first bracket": lambda words, _: words[0].replace("(", ")"),
    "fixed position": lambda words, _: words[2].replace("(", ")"),
    "commonest kind": lambda words, _: probes.majority(word[0] + ")" for word in words),
    "unpaired kind": lambda words, closers: max(
        closers, key=lambda closer: words.count(closer[0] + "(") - words.count(closer)
    ),
}


def episodes(options: Options, setting: Setting) -> list[Episode]:
    kinds = ascii_lowercase[: options.kinds]
    by_depth = probes.Ladder(
        "depth", partial(deep, kinds), options.levels, 1, options.trained, last_only=True
    )
    farthest = options.trained_distance
    by_distance = probes.Ladder(
        "distance", partial(long, kinds), options.distances, 1, farthest, last_only=True
    )
    closers = tuple(f"{kind})" for kind in kinds)
    return [probes.ladder_episode([by_depth, by_distance], closers, SHORTCUTS, options, setting)]


@hookimpl
def lmbench_tasks() -> list[TaskSpec[Options]]:
    summary = "Close the bracket that is open"
    return [TaskSpec("dyck", 1, summary, Options, episodes, groups=["syntax"], oracle=oracle)]
