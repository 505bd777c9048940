"""Sharing jobs, and the machine's cores, among workers."""

import faulthandler
import sys
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Executor, Future
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from multiprocessing import current_process

import msgspec

from lmbench.building.devices import count_devices
from lmbench.errors import InputError, log
from lmbench.registry import Model
from lmbench.runner import workers
from lmbench.runner.jobs import Finished, Job
from lmbench.runner.provenance import named_files
from lmbench.runner.queue import JobQueue, by_task
from lmbench.runner.remote import InWorkers
from lmbench.threads import MAX_THREADS, cores, usual_threads

WORKERS_A_GPU, JOBS_A_GPU_WORKER = 4, 4
QUEUED = 256
"""Jobs handed over at a time. Each carries its data."""
PROCESS_BYTES, BYTES_A_FILE_BYTE = 2**30, 2.5
"""A worker's memory besides its model, and what weights take once loaded, in 32 bits."""


def dispatch(
    jobs: Sequence[Job], count: int | None, threads: int | None, scheduler: str | None
) -> Generator[Finished, None, None]:
    """Every run, as it finishes. Pretrained models go first, as they may yet be bad input."""
    ordered = [job for group in by_task(jobs).values() for job in group]
    pretrained = [job for job in ordered if job.model.properties.pretrained]
    trained = [job for job in ordered if not job.model.properties.pretrained]
    if current_process().daemon:  # Such a process may have no children.
        count = 1
    with ExitStack() as stack:
        stack.enter_context(_crashes_reported())
        cluster = stack.enter_context(workers.Cluster(scheduler)) if scheduler else None
        yield from _pretrained(pretrained, count, threads, cluster)
        yield from _trained(trained, count, threads, cluster)


def _trained(
    jobs: Sequence[Job], count: int | None, threads: int | None, cluster: workers.Cluster | None
) -> Iterator[Finished]:
    """By default only jobs that train at random are slow enough to be worth a process."""
    if cluster:
        yield from _collect(cluster, JobQueue(jobs), QUEUED, threads or 1)
        return
    away = [job for job in jobs if count or job.model.properties.stochastic]
    gpus = _gpus(away)
    size = min(count or _usual_workers(len(away), gpus), len(away))
    # Who asks for several workers gets one even for a single job, which may then crash alone.
    if (count or size) <= 1:
        away = []
    yield from _here(jobs, away, threads or min(usual_threads(), MAX_THREADS))
    if away:
        share = threads or min(usual_threads(size), MAX_THREADS)
        with workers.Processes(size, gpus) as processes:
            yield from _collect(processes, JobQueue(away, spread=True), size, share)


def _here(jobs: Sequence[Job], away: Sequence[Job], threads: int) -> Iterator[Finished]:
    """Do the jobs that do not go to workers."""
    sent = set(away)
    for job in jobs:
        if job not in sent:
            yield from replace(job, threads=threads).runs()


def _pretrained(
    jobs: Sequence[Job], count: int | None, threads: int | None, cluster: workers.Cluster | None
) -> Iterator[Finished]:
    """One process keeps a CPU or a GPU busy, so by default there is a worker only for each GPU.

    With enough checkpoints each worker takes whole ones. Otherwise all share the shards of each.
    """
    gpus = 0 if cluster else _gpus(jobs)
    wanted = count or gpus
    away = [job for job in jobs if (cluster or wanted > 1) and _has_source(job.model)]
    yield from _here(jobs, away, threads or usual_threads())
    if cluster:
        for job in away:
            yield from _in_shards(replace(job, threads=threads or 1), cluster, max(cluster.size, 1))
    elif away:
        size = min(wanted, gpus or wanted, _fitting_in_memory(away))
        share = threads or usual_threads(size)
        with workers.Processes(size, gpus) as processes:
            if len(away) >= size:
                yield from _collect(processes, JobQueue(away), size, share)
            else:
                for job in away:
                    yield from _in_shards(replace(job, threads=share), processes, size)


def _in_shards(job: Job, executor: Executor, size: int) -> Iterator[Finished]:
    host = InWorkers(job.model, job.device, job.threads, executor, size)
    try:
        log.debug("%s is loaded on %s", job.model.label, host.device)
    except workers.LostClusterError:
        raise
    except InputError as error:
        if not isinstance(executor, workers.Cluster):
            raise
        log.warning("the workers cannot load %s (%s), so it runs here", job.model.label, error)
        return replace(job, threads=usual_threads()).runs()
    except Exception as error:
        return _lost(job, error)
    return job.runs(host)


def _gpus(jobs: Sequence[Job]) -> int:
    return count_devices("cuda") if any(job.device == "cuda" for job in jobs) else 0


def _has_source(model: Model) -> bool:
    """One that was given as an object lives in this process, and is not copied."""
    return None not in model.registry.sources("model", model.spec.name)


def _fitting_in_memory(jobs: Sequence[Job]) -> int:
    import psutil

    def needed(model: Model) -> float:
        on_disk = sum(file.stat().st_size for file in named_files(model))
        return PROCESS_BYTES + (model.properties.memory or BYTES_A_FILE_BYTE * on_disk)

    largest = max(needed(job.model) for job in jobs)
    return max(int(psutil.virtual_memory().available // largest), 1)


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
    if not gpus:
        return cores()
    # More workers keep a GPU fed, but each takes as long to start as a few runs do.
    worthwhile = min(gpus * WORKERS_A_GPU, jobs // JOBS_A_GPU_WORKER)
    return min(cores(), max(gpus, worthwhile))


def _collect(executor: Executor, queue: JobQueue, at_once: int, threads: int) -> Iterator[Finished]:
    import cloudpickle

    running: dict[Future[list[Finished]], Job] = {}
    while queue or running:
        while queue and len(running) < at_once:
            job = replace(queue.take(running.values()), threads=threads)
            try:
                packed = cloudpickle.dumps(job)
            except Exception as error:
                log.warning(
                    "%s cannot be sent to a worker (%s), so it runs here", job.model.label, error
                )
                yield from job.runs()
            else:
                running[executor.submit(workers.work, packed)] = job
        if not running:
            break
        for future in workers.wait_for(running, executor):
            job = running.pop(future)
            try:
                yield from future.result()
            except InputError:  # A pretrained model's files are the user's input.
                raise
            except Exception as error:
                yield from _lost(job, error)


def _lost(job: Job, error: Exception) -> Iterator[Finished]:
    reason = f"its worker died or could not load it: {' '.join(str(error).split()):.300}"
    for _, run in job.pending:
        yield Finished(msgspec.structs.replace(run, status="failed", reason=reason))
