"""A task under one seed, whose episodes every model shares."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from uuid import uuid4

from lmbench.api import Episode, Setting
from lmbench.registry import Task
from lmbench.registry.locating import items_hash, layout_hash


@dataclass(frozen=True)
class SeededTask:
    """Episodes from files are held here, so they travel to workers. Generated ones are redrawn."""

    task: Task = field(compare=False)
    setting: Setting = field(compare=False)
    read: Sequence[Episode] | None = field(compare=False)
    identity: str = field(default_factory=lambda: uuid4().hex)

    @classmethod
    def of(cls, task: Task, setting: Setting) -> "SeededTask":
        read = None if task.generated else task.spec.episodes(task.options, setting)
        return cls(task, setting, read)

    @property
    def episodes(self) -> Sequence[Episode]:
        return _drawn(self) if self.read is None else self.read

    def redraw(self) -> Sequence[Episode]:
        """The episodes, with nothing kept of generated ones."""
        if self.read is not None:
            return self.read
        return self.task.spec.episodes(self.task.options, self.setting)

    @property
    def items_hash(self) -> str:
        return _items_hash(self)

    @cached_property
    def layout_hash(self) -> str:
        return layout_hash(self.episodes)


# A worker unpickles a new copy of a task with each job, so what it has drawn is kept by identity.
@lru_cache(maxsize=8)
def _drawn(seeded: SeededTask) -> Sequence[Episode]:
    return seeded.redraw()


@lru_cache(maxsize=8)
def _items_hash(seeded: SeededTask) -> str:
    return items_hash(seeded.episodes)


def forget_episodes() -> None:
    _drawn.cache_clear()
    _items_hash.cache_clear()
