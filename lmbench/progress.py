"""Progress bars on standard error, drawn only on a terminal."""

import sys
from collections.abc import Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress

T = TypeVar("T")

SPEED_SECONDS = 3600
"""How far back the estimate of the time left looks. One step may be a whole training run."""


def track(steps: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Yield `steps` under a bar that vanishes when they end. Bars nest."""
    from multiprocessing import parent_process

    if not sys.stderr.isatty() or parent_process():
        yield from steps
        return
    bars = _bars()
    bars.start()
    bar = bars.add_task(description, total=total)
    try:
        yield from bars.track(steps, total=total, task_id=bar)
    finally:
        bars.remove_task(bar)
        if not bars.tasks:
            bars.stop()


@cache
def _bars() -> "Progress":
    from rich import console, progress

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("so far,"),
        progress.TimeRemainingColumn(),
        progress.TextColumn("left"),
        console=console.Console(stderr=True),
        transient=True,
        speed_estimate_period=SPEED_SECONDS,
        refresh_per_second=4,
    )
