"""A probe: a function that draws one labelled row, made into a whole plugin."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, MISSING, dataclass, field, fields
from random import Random
from typing import Generic, TypeVar, cast

from lmbench.api import Episode, Oracle, Setting, TaskSpec, hookimpl
from lmbench.errors import PluginError
from lmbench.kinds import Labelled, Rule
from lmbench.probes.ladders import Ladder, ladder_episode
from lmbench.probes.options import Options

O = TypeVar("O", bound=Options)  # noqa: E741


@dataclass(frozen=True, eq=False)
class Probe(Generic[O]):
    """The plugin of a task. The ladder, training rows, leak guard and chance level are supplied."""

    name: str
    summary: str
    draw: Callable[[Random, int, O], Labelled]
    """From a generator, a level and the options to a row. It must use no other randomness."""
    candidates: Sequence[str] | Callable[[O], Sequence[str]]
    """Every word that can be a label."""
    _: KW_ONLY
    options: type[O] = cast("type[O]", Options)  # noqa: RUF009
    ladder: str = "length"
    """What a level counts."""
    lowest: int | None = 1
    """The lowest level in training. With None, every training row is of the highest."""
    last_only: bool = False
    """Whether a test row keeps only its last label, as the earlier ones are of lower levels."""
    shortcuts: Mapping[str, Rule] = field(default_factory=dict)
    oracle: Oracle | None = None
    groups: Sequence[str] = ()
    version: int = 1

    def __post_init__(self) -> None:
        if not issubclass(self.options, Options):
            raise PluginError(f"the options of {self.name} must extend probes.Options")
        for each in fields(self.options):
            if each.default not in (MISSING, getattr(self.options, each.name, MISSING)):
                raise PluginError(
                    f"the default of {each.name} in the options of {self.name} would be ignored: "
                    "give it a type, and mark the class @dataclass(frozen=True)"
                )

    def episodes(self, options: O, setting: Setting) -> list[Episode]:
        ladder = Ladder(
            self.ladder,
            lambda rng, level: self.draw(rng, level, options),
            options.levels,
            options.trained if self.lowest is None else self.lowest,
            options.trained,
            self.last_only,
        )
        candidates = self.candidates(options) if callable(self.candidates) else self.candidates
        return [ladder_episode([ladder], tuple(candidates), self.shortcuts, options, setting)]

    @hookimpl
    def lmbench_tasks(self) -> list[TaskSpec[O]]:
        return [
            TaskSpec(
                self.name,
                self.version,
                self.summary,
                self.options,
                self.episodes,
                groups=self.groups,
                oracle=self.oracle,
            )
        ]
