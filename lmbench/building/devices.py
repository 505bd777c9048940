"""Where a model runs."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from lmbench.errors import InputError, log, unknown
from lmbench.registry import Model


def cores() -> int:
    """Those that this process may use: a container's quota counts, not its host's cores."""
    import loky

    return int(loky.cpu_count())


def usual_threads(processes: int = 1) -> int:
    """For each of so many processes: its share of the cores, but no more than `OMP_NUM_THREADS`."""
    share = max(cores() // processes, 1)
    asked = re.match(r"\s*([1-9]\d*)", os.environ.get("OMP_NUM_THREADS", ""))
    return min(share, int(asked[1])) if asked else share


def count_devices(kind: str) -> int:
    if kind == "cpu":
        return 1
    import torch

    return torch.cuda.device_count() if kind == "cuda" else int(torch.backends.mps.is_available())


def choose_device(asked: str, model: Model) -> str:
    """`auto` is the model's best device that is present. Any other must be present."""
    if asked == "auto":
        if present := next((kind for kind in model.spec.devices if count_devices(kind)), None):
            return present
        raise InputError(f"{model.label} needs {' or '.join(model.spec.devices)}, which is absent")
    if not re.fullmatch(r"cpu|mps|cuda(:\d+)?", asked):
        raise unknown("device", asked, ["auto", "cpu", "cuda", "cuda:0", "mps"])
    kind, _, index = asked.partition(":")
    if (present_count := count_devices(kind)) <= int(index or 0):
        found = f"only {present_count} such GPU" if present_count else "no such GPU"
        raise InputError(f"--device {asked}: PyTorch finds {found} here; use --device cpu or auto")
    if kind in model.spec.devices:
        return asked
    fallback = choose_device("auto", model)
    log.warning("%s has no %s backend, so it runs on %s", model.label, kind, fallback)
    return fallback


@contextmanager
def limited_to(threads: int) -> Iterator[None]:
    """Hold torch to this many threads, without importing it for a model that does not."""
    names = ("OMP_NUM_THREADS", "MKL_NUM_THREADS")
    environment = {name: os.environ.get(name) for name in names}
    before = usual_threads()
    os.environ.update(dict.fromkeys(names, str(threads)))
    if torch := sys.modules.get("torch"):
        before = torch.get_num_threads()
        torch.set_num_threads(threads)
    try:
        yield
    finally:
        for name, value in environment.items():
            os.environ.pop(name) if value is None else os.environ.update({name: value})
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(before)
