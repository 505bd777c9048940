"""Doing jobs elsewhere: in local processes or on a Dask cluster. Both are plain executors."""

import gc
import importlib.util
import logging
import multiprocessing
import os
import pickle
import signal
import threading
import time
from collections.abc import Collection
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    Executor,
    Future,
    ThreadPoolExecutor,
    wait,
)
from dataclasses import replace
from queue import SimpleQueue
from typing import Any

from lmbench.errors import InputError, log

WATCH_SECONDS = 2
"""How long to wait for a result before looking at the state of a cluster."""
ONE_AT_A_TIME = threading.Lock()


def work(packed: bytes, gpu: int | None = None) -> list[Any]:
    """Do a pickled job. Torch's seed and thread count belong to the process, hence the lock."""
    job = pickle.loads(packed)
    with ONE_AT_A_TIME:
        return list(replace(job, device=on_gpu(job.device, gpu)).runs())


def on_gpu(device: str, gpu: int | None) -> str:
    return f"cuda:{gpu}" if gpu is not None and device == "cuda" else device


def wait_for(running: Collection[Future[Any]], executor: Executor) -> set[Future[Any]]:
    """Those that have finished within a short while. A lost cluster raises `LostClusterError`."""
    finished = wait(running, WATCH_SECONDS, FIRST_COMPLETED).done
    answered = {future for future in finished if not future.cancelled()}
    if isinstance(executor, Cluster) and not answered:
        executor.watch(finished)
    return answered


class LostClusterError(InputError):
    pass


class Processes(ThreadPoolExecutor):
    """Worker processes that stand alone, so one that dies takes only its own job with it."""

    def __init__(self, size: int, gpus: int) -> None:
        super().__init__(size)
        self._workers = [self._start() for _ in range(size)]
        self._gpus = gpus
        self._closed = False
        self._idle: SimpleQueue[int] = SimpleQueue()
        for number in range(size):
            self._idle.put(number)

    def submit(self, function: Any, /, *arguments: Any, **_: Any) -> Future[Any]:
        return super().submit(self._do, function, *arguments)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._closed = True
        super().shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.shutdown(kill_workers=True)

    @staticmethod
    def _start() -> Any:
        import loky

        # Runs differ in size, which loky would take for a leak and answer with a restart.
        patient = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}
        return loky.ProcessPoolExecutor(
            1, initializer=_follow, initargs=(os.getpid(),), env=patient
        )

    def _do(self, function: Any, *arguments: Any) -> Any:
        number = self._idle.get()
        gpu = number % self._gpus if self._gpus else None
        try:
            return self._workers[number].submit(function, *arguments, gpu).result()
        except BrokenExecutor:
            if not self._closed:
                self._workers[number] = self._start()
            raise
        finally:
            self._idle.put(number)


def _follow(parent: int) -> None:
    """A worker leaves Ctrl-C to its parent, and does not outlive it."""

    def watch() -> None:
        _wait_for_exit(parent)
        os._exit(1)

    gc.set_threshold(100_000)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _wait_for_exit(parent: int) -> None:
    """On Windows an orphan keeps its parent's id. There, and only there, loky gives a sentinel."""
    process = multiprocessing.parent_process()
    if process is not None and process.sentinel is not None:
        process.join()
        return
    while os.getppid() == parent:
        time.sleep(0.5)


class Cluster(Executor):
    """The workers of a Dask scheduler. They may come and go, but the scheduler must stay."""

    def __init__(self, address: str) -> None:
        if importlib.util.find_spec("distributed") is None:
            raise InputError(
                "--scheduler needs Dask: pip install distributed (lmbench's extra `cluster`)"
            )
        import distributed

        try:
            self._client = distributed.Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            message = f"--scheduler {address}: no Dask scheduler answers ({error})"
            raise InputError(message) from None
        self._address = address
        self._had_workers = True
        self._executor: Executor = self._client.get_executor(pure=False)

    def submit(self, function: Any, /, *arguments: Any, **_: Any) -> Future[Any]:
        self._require_scheduler()
        return self._executor.submit(function, *arguments)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        # A client that is closed while it tries to reconnect logs a traceback of its own.
        logger = logging.getLogger("distributed.client")
        was_disabled = logger.disabled
        logger.disabled = True
        try:
            self._client.close()
        finally:
            logger.disabled = was_disabled

    @property
    def size(self) -> int:
        """The workers that it has now."""
        return len(self._client.nthreads())

    def watch(self, finished: Collection[Future[Any]]) -> None:
        """Stop if the scheduler is gone. While nothing finishes, say if it has no workers."""
        if any(future.cancelled() for future in finished):  # Dask's answer to a lost connection.
            raise self._lost()
        if finished:
            return
        self._require_scheduler()
        try:
            has_workers = bool(self._client.nthreads())
        except OSError:
            raise self._lost() from None
        if self._had_workers and not has_workers:
            log.warning("the Dask scheduler %s has no workers; waiting for one", self._address)
        self._had_workers = has_workers

    def _require_scheduler(self) -> None:
        if self._client.status != "running":
            raise self._lost()

    def _lost(self) -> InputError:
        return LostClusterError(
            f"--scheduler {self._address}: the connection to the Dask scheduler was lost. "
            "With --out, the finished runs are kept, and --resume does the rest"
        )
