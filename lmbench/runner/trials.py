"""A task under one seed, whose episodes every model shares."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from uuid import uuid4

from lmbench.api import Episode, Setting
from lmbench.registry import Task
from lmbench.registry.locating import items_hash, layout_hash


@dataclass(frozen=True)
class Trial:
    """Episodes from files are held here, so they travel to workers. Generated ones are redrawn."""

    task: Task = field(compare=False)
    setting: Setting = field(compare=False)
    read: Sequence[Episode] | None = field(compare=False)
    identity: str = field(default_factory=lambda: uuid4().hex)

    @classmethod
    def of(cls, task: Task, setting: Setting) -> "Trial":
        return cls(
            task, setting, None if task.generated else task.spec.episodes(task.options, setting)
        )

    @property
    def episodes(self) -> Sequence[Episode]:
        return _drawn(self) if self.read is None else self.read

    def redraw(self) -> Sequence[Episode]:
        """The episodes, with nothing kept of generated ones."""
        return (
            self.task.spec.episodes(self.task.options, self.setting)
            if self.read is None
            else self.read
        )

    @property
    def items_hash(self) -> str:
        return _items_hash(self)

    @cached_property
    def layout_hash(self) -> str:
        return layout_hash(self.episodes)


@lru_cache(maxsize=8)
def _drawn(trial: Trial) -> Sequence[Episode]:
    return trial.redraw()


@lru_cache(maxsize=8)
def _items_hash(trial: Trial) -> str:
    return items_hash(trial.episodes)


def forget_trials() -> None:
    _drawn.cache_clear()
    _items_hash.cache_clear()
