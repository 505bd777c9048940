"""How many threads to use, and sharing array work among them."""

import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

MAX_THREADS = 8
"""Small networks and arrays get slower with more."""


def cores() -> int:
    """The cores that this process may use. A container's quota counts, not its host's cores."""
    import loky

    return int(loky.cpu_count())


def usual_threads(processes: int = 1) -> int:
    """For each of so many processes: its share of the cores, but no more than `OMP_NUM_THREADS`."""
    share = max(cores() // processes, 1)
    asked = re.match(r"\s*([1-9]\d*)", os.environ.get("OMP_NUM_THREADS", ""))
    return min(share, int(asked[1])) if asked else share


def in_threads(function: Callable[[T], R], parts: Iterable[T]) -> Iterator[R]:
    """As `map`, for a function that spends its time in NumPy or Polars.

    Only a few parts are under way at once, so memory does not grow with their number.
    """
    if isinstance(parts, Sized) and len(parts) < 2:
        yield from map(function, parts)
        return
    threads = min(usual_threads(), MAX_THREADS)
    running: deque[Future[R]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for part in parts:
            running.append(pool.submit(function, part))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
