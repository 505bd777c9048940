"""Sharing jobs, and the machine's cores, among workers."""

from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import ExitStack
from dataclasses import replace
from multiprocessing import current_process

import msgspec

from lmbench.building.devices import cores, count_devices
from lmbench.errors import log
from lmbench.results import Run
from lmbench.runner import workers
from lmbench.runner.jobs import Job

MAX_THREADS = 8
"""Small networks get slower with more."""
WORKERS_A_GPU, JOBS_A_GPU_WORKER = 4, 4
QUEUED = 256
"""Jobs handed over at a time. Each carries its data."""


def dispatch(
    jobs: Sequence[Job], count: int | None, threads: int | None, scheduler: str | None
) -> Generator[Run, None, None]:
    """Every run, as it finishes.

    Pretrained models run here, where their files are, and first, as they may yet prove to be bad
    input. By default only jobs that train at random are slow enough to be worth a process.
    """
    asked = bool(count or scheduler)
    away = [
        job
        for job in jobs
        if not job.model.properties.pretrained and (asked or job.model.properties.stochastic)
    ]
    gpus = count_devices("cuda") if not scheduler and any(j.device == "cuda" for j in away) else 0
    size = min(count or _usual_workers(len(away), gpus), len(away))
    away = away if size > 1 or scheduler else []
    share = threads or (1 if scheduler else min(max(cores() // max(size, 1), 1), MAX_THREADS))

    with ExitStack() as stack:
        executor = stack.enter_context(workers.cluster(scheduler)) if scheduler else None
        for job in sorted(set(jobs) - set(away), key=_in_order(jobs)):
            own = cores() if job.model.properties.pretrained else min(cores(), MAX_THREADS)
            yield from replace(job, threads=threads or own).runs()
        if away:
            executor = executor or stack.enter_context(workers.Processes(size, gpus))
            ordered = [replace(job, threads=share) for job in sorted(away, key=_in_order(jobs))]
            yield from _collect(executor, ordered, QUEUED if scheduler else 2 * size)


def _usual_workers(jobs: int, gpus: int) -> int:
    if current_process().daemon:  # Such a process may have no children.
        return 1
    if not gpus:
        return cores()
    # More workers keep a GPU fed, but each takes as long to start as a few runs do.
    return min(cores(), max(gpus, min(gpus * WORKERS_A_GPU, jobs // JOBS_A_GPU_WORKER)))


def _in_order(jobs: Sequence[Job]) -> Callable[[Job], tuple[bool, int, int]]:
    """Jobs on the same trial follow one another, so its episodes are drawn only once."""
    places = {job: number for number, job in enumerate(jobs)}
    trials = {job.pending[0][0]: places[job] for job in reversed(jobs)}
    return lambda job: (not job.model.properties.pretrained, trials[job.pending[0][0]], places[job])


def _collect(executor: Executor, jobs: list[Job], queued: int) -> Iterator[Run]:
    import cloudpickle

    waiting, running = jobs[::-1], dict[Future[list[Run]], Job]()
    while waiting or running:
        while waiting and len(running) < queued:
            job = waiting.pop()
            try:
                packed = cloudpickle.dumps(job)
            except Exception as error:
                log.warning(
                    "%s cannot be sent to a worker (%s), so it runs here", job.model.label, error
                )
                yield from job.runs()
            else:
                running[executor.submit(workers.work, packed)] = job
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            job = running.pop(future)
            try:
                yield from future.result()
            except Exception as error:
                reason = (
                    f"its worker died or could not load it: {' '.join(str(error).split()):.300}"
                )
                for _, run in job.pending:
                    yield msgspec.structs.replace(run, status="failed", reason=reason)
