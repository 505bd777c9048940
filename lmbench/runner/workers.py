"""Doing jobs elsewhere: in local processes or on a Dask cluster. Both are plain executors."""

import gc
import importlib.util
import os
import pickle
import signal
import threading
import time
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from queue import SimpleQueue
from typing import Any

from lmbench.errors import InputError
from lmbench.results import Run

_ONE_AT_A_TIME = threading.Lock()


def work(packed: bytes, gpu: int | None = None) -> list[Run]:
    """Do a pickled job. Torch's seed and thread count belong to the process, hence the lock."""
    job = pickle.loads(packed)
    if gpu is not None and job.device == "cuda":
        job = replace(job, device=f"cuda:{gpu}")
    with _ONE_AT_A_TIME:
        return list(job.runs())


class Processes(ThreadPoolExecutor):
    """Worker processes that stand alone, so one that dies takes only its own job with it."""

    def __init__(self, size: int, gpus: int) -> None:
        super().__init__(size)
        self._workers = [self._start() for _ in range(size)]
        self._gpus, self._closed = gpus, False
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
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    gc.set_threshold(100_000)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def cluster(address: str) -> Iterator[Executor]:
    if importlib.util.find_spec("distributed") is None:
        raise InputError(
            "--scheduler needs Dask: pip install distributed (lmbench's extra `cluster`)"
        )
    import distributed

    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler {address}: no Dask scheduler answers ({error})") from None
    with client:
        yield client.get_executor(pure=False)
