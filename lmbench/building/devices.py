"""Where a model runs."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version

from lmbench.errors import InputError, log, unknown
from lmbench.registry import Model
from lmbench.threads import usual_threads


def count_devices(kind: str) -> int:
    if kind == "cpu":
        return 1
    if "torch" not in sys.modules and _torch_is_cpu_only():
        return 0
    import torch

    return torch.cuda.device_count() if kind == "cuda" else int(torch.backends.mps.is_available())


@cache
def _torch_is_cpu_only() -> bool:
    """Its version says so without an import, which takes a second that only workers need spend."""
    return version("torch").endswith("+cpu")


def choose_device(asked: str, model: Model) -> str:
    """`auto` is the model's best device that is present. Any other must be present."""
    if asked == "auto":
        for kind in model.spec.devices:
            if count_devices(kind):
                return kind
        raise InputError(f"{model.label} needs {' or '.join(model.spec.devices)}, which is absent")
    if not re.fullmatch(r"cpu|mps|cuda(:\d+)?", asked):
        raise unknown("device", asked, ["auto", "cpu", "cuda", "cuda:0", "mps"])
    kind, _, index = asked.partition(":")
    present = count_devices(kind)
    if present <= int(index or 0):
        found = f"only {present} such GPU" if present else "no such GPU"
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
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(before)
