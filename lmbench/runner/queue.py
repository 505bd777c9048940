"""The order of jobs. Drawing a task's rows takes time, so jobs that share them stay together."""

from collections import defaultdict, deque
from collections.abc import Iterable

from lmbench.runner.jobs import Job
from lmbench.runner.seeded import SeededTask


def by_task(jobs: Iterable[Job]) -> dict[SeededTask, deque[Job]]:
    groups: dict[SeededTask, deque[Job]] = defaultdict(deque)
    for job in jobs:
        groups[job.first_task].append(job)
    return groups


class JobQueue:
    def __init__(self, jobs: Iterable[Job], *, spread: bool = False) -> None:
        """With `spread`, each worker stays with a task of its own while there are enough."""
        self._waiting = by_task(jobs)
        self._spread = spread

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def take(self, running: Iterable[Job]) -> Job:
        """The first job or, with `spread`, the first on a task that none of these is on."""
        taken = {job.first_task for job in running} if self._spread else set()
        free = (task for task in self._waiting if task not in taken)
        task = next(free, None) or next(iter(self._waiting))
        job = self._waiting[task].popleft()
        if not self._waiting[task]:
            del self._waiting[task]
        return job
