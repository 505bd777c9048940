"""Sharing jobs, and the machine's cores, among workers."""

import faulthandler
import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import ExitStack, contextmanager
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
WATCH_SECONDS = 2
"""How long to wait for a run before looking at the state of a cluster."""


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
    # Who asks for several workers gets one even for a single job, which may then crash alone.
    isolated = (count or size) > 1 and not current_process().daemon
    away = away if isolated or scheduler else []
    share = threads or (1 if scheduler else min(max(cores() // max(size, 1), 1), MAX_THREADS))

    with ExitStack() as stack:
        stack.enter_context(_crashes_reported())
        executor: Executor | None
        executor = stack.enter_context(workers.Cluster(scheduler)) if scheduler else None
        for job in sorted(set(jobs) - set(away), key=_in_order(jobs)):
            own = cores() if job.model.properties.pretrained else min(cores(), MAX_THREADS)
            yield from replace(job, threads=threads or own).runs()
        if away:
            executor = executor or stack.enter_context(workers.Processes(size, gpus))
            ordered = [replace(job, threads=share) for job in sorted(away, key=_in_order(jobs))]
            yield from _collect(executor, ordered, QUEUED if scheduler else 2 * size)


@contextmanager
def _crashes_reported() -> Iterator[None]:
    """A hard crash in this process cannot be recorded, but it can say where it happened."""
    if faulthandler.is_enabled() or sys.__stderr__ is None:
        yield
        return
    faulthandler.enable(sys.__stderr__)
    try:
        yield
    finally:
        faulthandler.disable()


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
        finished = wait(running, WATCH_SECONDS, FIRST_COMPLETED).done
        for future in finished:
            job = running.pop(future)
            if future.cancelled():  # Its scheduler is lost, and its runs stay pending.
                continue
            try:
                yield from future.result()
            except Exception as error:
                reason = (
                    f"its worker died or could not load it: {' '.join(str(error).split()):.300}"
                )
                for _, run in job.pending:
                    yield msgspec.structs.replace(run, status="failed", reason=reason)
        if isinstance(executor, workers.Cluster):
            executor.watch(finished)
